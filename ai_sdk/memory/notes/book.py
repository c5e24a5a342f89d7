"""One agent's notes in a store. Everything here blocks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import EllipsisType

import numpy as np

from ai_sdk.memory.catalog import key_of
from ai_sdk.memory.embedding import Embedder, Vectors, packed, unpacked
from ai_sdk.memory.episode import Episode
from ai_sdk.memory.notes.note import Note, new_note
from ai_sdk.memory.notes.reading import holds_always, is_rule, subject_of
from ai_sdk.memory.notes.relevance import RELEVANT, relevance
from ai_sdk.memory.storable import MAX_TEXT, storable
from ai_sdk.memory.store import VectorStore, digest, document
from ai_sdk.memory.wording import without_ids

_VECTOR = "vector:"
_CACHED = 20_000
_MOST_RELEVANT = 12


@dataclass(frozen=True)
class _Page:
    """A note, and its vector for each embedder that has needed one."""

    note: Note
    vectors: dict[str, Vectors]


class Notebook:
    """`generation` gives the number of the index in use, once the embedder is known to fit it."""

    def __init__(
        self, store: VectorStore, agent_id: str, embedder: Embedder, generation: Callable[[], int]
    ) -> None:
        self._store = store
        self._name = f"notes-{digest(agent_id)}"
        self._embedder = embedder
        self._generation = generation
        self._pages: dict[str, _Page] = {}  # a note never changes, so this cannot go stale

    def notes(self, scope: str | EllipsisType | None) -> list[Note]:
        """A scope's notes, or with `...` all of them, oldest first."""
        is_all = isinstance(scope, EllipsisType)
        ids = self._store.ids(self._name) if is_all else self._ids("scope", digest(scope))
        return [page.note for page in self._read(ids)]

    def scopes(self) -> set[str | None]:
        return {note.scope for note in self.notes(...)}

    def add(self, note: Note) -> Note:
        """Store a note in place of those that it repeats or outdates."""
        # A tool's note cannot push out a person's, as the two have different topics.
        topic = digest(note.scope, note.is_trusted, subject_of(note.text) or note.text.casefold())
        earlier = [page.note for page in self._read(self._ids("topic", topic))]
        if note.origin != "application":  # nor can a user's word undo the application's rule
            earlier = [old for old in earlier if not old.always]
        note = note.model_copy(update={"always": any(old.always for old in (*earlier, note))})
        for old in earlier:
            if (old.text, old.always) == (note.text, note.always):
                return old
        embedder = self._embedder.suited_to(note.text)
        self._put(note, topic=topic, **{self._field(embedder): packed(embedder.one(note.text))})
        self._delete([old.id for old in earlier])
        return note

    def follow_feedback(self, episode: Episode) -> None:
        """Keep a note for as long as the episode's feedback states a rule."""
        text = episode.feedback.note.strip()[:MAX_TEXT] if episode.feedback else ""
        key = key_of(episode.id, episode.scope)
        earlier = [page.note for page in self._read(self._ids("episode", key))]
        if [note.text for note in earlier] != [text]:
            if is_rule(text):
                self._put(
                    new_note(text, episode.scope, holds_always(text), "feedback"), episode=key
                )
            self._delete([note.id for note in earlier])

    def relevant(self, task: str, scopes: Iterable[str | None]) -> list[Note]:
        """The notes that always hold, newest first, and then those nearest to the task."""
        ids = [id for scope in scopes for id in self._ids("scope", digest(scope))]
        pages = self._read(ids)
        standing = [page.note for page in reversed(pages) if page.note.always]
        scored = self._score(task, [page for page in pages if not page.note.always])
        scored.sort(key=lambda pair: -pair[0])
        return standing + [note for score, note in scored[:_MOST_RELEVANT] if score >= RELEVANT]

    def forget(self, id: str, scope: str | EllipsisType | None) -> int:
        entries = self._store._get_without_vectors(self._name, [id])
        is_any = isinstance(scope, EllipsisType)
        return self._delete([e.id for e in entries if is_any or e.fields["scope"] == digest(scope)])

    def forget_scope(self, scope: str | None) -> int:
        return self._delete(self._ids("scope", digest(scope)))

    def forget_rule_of(self, episode: Episode) -> None:
        self._delete(self._ids("episode", key_of(episode.id, episode.scope)))

    def _score(self, task: str, pages: Sequence[_Page]) -> list[tuple[float, Note]]:
        """A note and a task are compared by an embedder that understands both."""
        if not pages:
            return []
        task = storable(task)
        groups: dict[Embedder, list[_Page]] = {}
        for_task = self._embedder.suited_to(task)
        for page in pages:
            is_default = for_task is self._embedder
            embedder = self._embedder.suited_to(page.note.text) if is_default else for_task
            groups.setdefault(embedder, []).append(page)
        scored: list[tuple[float, Note]] = []
        for embedder, group in groups.items():
            asked = embedder.one(without_ids(task)[0])
            scores = relevance(embedder, self._vectors(group, embedder), asked)
            scored += zip(scores, (page.note for page in group), strict=True)
        return scored

    def _vectors(self, pages: Sequence[_Page], embedder: Embedder) -> Vectors:
        field = self._field(embedder)
        if missing := [page for page in pages if field not in page.vectors]:
            vectors = embedder([page.note.text for page in missing])
            for page, vector in zip(missing, vectors, strict=True):
                page.vectors[field] = vector
            entries = [document(p.note.id, {field: packed(p.vectors[field])}) for p in missing]
            self._store.put(self._name, entries)
        return np.stack([page.vectors[field] for page in pages])

    def _field(self, embedder: Embedder) -> str:
        return (
            f"{_VECTOR}{self._generation()}{'' if embedder is self._embedder else '-multilingual'}"
        )

    def _ids(self, field: str, value: str) -> Sequence[str]:
        return self._store.ids(self._name, (field, value))

    def _read(self, ids: Sequence[str]) -> list[_Page]:
        if len(self._pages) > _CACHED:
            self._pages = {}
        pages = self._pages
        unread = [id for id in ids if id not in pages]
        for entry in self._store._get_without_vectors(self._name, unread):
            if text := entry.fields.get("note"):  # a vector may have been added after `forget`
                vectors = {
                    name: unpacked(value)
                    for name, value in entry.fields.items()
                    if name.startswith(_VECTOR) and value
                }
                pages[entry.id] = _Page(Note.model_validate_json(text), vectors)
        return [page for page in map(pages.get, ids) if page]

    def _put(self, note: Note, **fields: str) -> None:
        fields |= {"scope": digest(note.scope), "note": note.model_dump_json()}
        self._store.put(self._name, [document(note.id, fields)])

    def _delete(self, ids: Sequence[str]) -> int:
        if ids:
            self._store.delete(self._name, ids)
        for id in ids:
            self._pages.pop(id, None)
        return len(ids)
