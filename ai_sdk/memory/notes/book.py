"""One agent's notes in a store. Everything here blocks."""

import functools
import json
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ai_sdk.core.errors import AgentError
from ai_sdk.core.ids import new_id
from ai_sdk.memory.catalog import collection_of
from ai_sdk.memory.embedding import Embedder, Vectors, cosines, packed, unpacked
from ai_sdk.memory.episode import Episode, Scopes
from ai_sdk.memory.models import DEFAULT_MODEL, MULTILINGUAL_MODEL
from ai_sdk.memory.notes.note import Note, new_note
from ai_sdk.memory.rules import holds_always
from ai_sdk.memory.storable import MAX_TEXT, storable
from ai_sdk.memory.store import Entry, VectorStore, digest, document

_VECTOR = "vector:"
_CACHED = 20_000
_MOST_RELEVANT = 12
_SAME_SUBJECT = 0.5  # the cosine from which a later note may outdate an earlier one
RELEVANT = 0.045
_SAME_FIELD = 0.1
_IN_FIELD = 0.15  # a cosine of the two default models; others have their own scales
_FIELDS = (
    "food, cooking and meals", "health, illness and medicine", "travel, flights and hotels",
    "meetings and the calendar", "emails and letters", "money, payments and invoices",
    "shopping, orders and returns", "family and children", "home and where one lives",
    "cars and driving", "sport and exercise", "programming and databases", "servers and networks",
    "films, music and books", "school and studying", "job and colleagues", "pets and animals",
    "clothes and sizes", "weather", "law and contracts", "science and mathematics",
    "history and geography", "languages and translation", "images and files",
    "gifts and celebrations",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class _Page:
    """A note as it is stored under one key, with its vector for each embedder that needed one."""

    key: str
    note: Note
    episode_key: str | None
    vectors: dict[str, Vectors]


class Notebook:
    """`generation` gives the number of the index in use, once the embedder is known to fit it."""

    def __init__(
        self, store: VectorStore, agent_id: str, embedder: Embedder, generation: Callable[[], int]
    ) -> None:
        self._store = store
        self._name, self._episodes = f"notes-{digest(agent_id)}", collection_of(agent_id)
        self._embedder = embedder
        self._generation = generation
        self._cache: dict[str, _Page] = {}  # a key's note never changes, so this cannot go stale

    def notes(self, scope: Scopes) -> list[Note]:
        """A scope's notes, or with `...` all of them, oldest first."""
        return [page.note for page in self._pages(scope)]

    def add(self, note: Note) -> Note:
        """Store a note. One that is stated again keeps its id, and becomes the latest."""
        with self._store.transaction():
            for page in self._pages(note.scope):
                old = page.note
                is_same = old.text == note.text and old.is_trusted == note.is_trusted
                if is_same and not old.episode_id:
                    kept = {"id": old.id, "always": old.always or note.always}
                    origin = old.origin if old.origin == "application" else note.origin
                    note = note.model_copy(update=kept | {"origin": origin})
                    self._put(note, key=f"{note.id}/{new_id(5)}")
                    self._delete([page])
                    return note
            self._put(note, key=note.id)
        return note

    def embed(self, note: Note) -> None:
        """Make a note's vector now, so that no run waits for it."""
        self._vectors(self._with_id(note.id), self._embedder.suited_to(note.text))

    def follow_feedback(self, episode: Episode, shared_scope: str | None) -> None:
        """Keep a rule for as long as the episode's feedback states one."""
        key, feedback = episode.key, episode.feedback
        is_rule = feedback is not None and feedback.reaches != "run"
        text = feedback.note.strip()[:MAX_TEXT] if feedback and is_rule else ""
        is_shared = feedback and feedback.reach == "shared" and shared_scope is not None
        scope = shared_scope if is_shared else episode.scope
        earlier = self._where("episode", key)
        if [(page.note.text, page.note.scope) for page in earlier] != [(text, scope)]:
            if feedback and text:
                note = new_note(text, scope, bool(feedback.reach) or holds_always(text), "feedback")
                self._put(note.model_copy(update={"episode_id": episode.id}), note.id, episode=key)
            self._delete(earlier)

    def relevant(
        self, task: str, scopes: Iterable[str | None], shown: Collection[str] = ()
    ) -> list[Note]:
        """The notes for a run, the most needed first.

        These are the notes that always hold, those that its chat was `shown` and that still
        exist, and those nearest to the task. A later note on the subject of any of them goes
        along, so that an outdated fact is never shown alone.
        """
        pages = [page for scope in scopes for page in self._pages(scope)]
        chosen = [page for page in reversed(pages) if page.note.always or page.note.id in shown]
        if len(chosen) == len(pages):
            return [page.note for page in chosen]
        task, standing = storable(task), set(chosen)
        scores: dict[_Page, float] = {}
        groups = self._by_embedder(task, pages)
        for embedder, group in groups.items():
            if others := [page for page in group if page not in standing]:
                [asked] = embedder.cached([task])
                found = relevance(embedder, self._vectors(others, embedder), asked)
                scores.update(zip(others, found, strict=True))
        nearest = sorted(scores, key=lambda it: (scores[it], it.note.created_at), reverse=True)
        chosen += [page for page in nearest[:_MOST_RELEVANT] if scores[page] >= RELEVANT]
        later = []
        for embedder, group in groups.items():
            later += self._later_on_their_subjects(set(chosen), group, embedder)
        return [page.note for page in (*later, *chosen)]

    def forget(self, id: str, scope: Scopes) -> list[tuple[Note, str | None]]:
        """Delete a note, and give it with the key of the episode whose feedback made it."""
        pages = [page for page in self._with_id(id) if scope in (..., page.note.scope)]
        self._delete(pages)
        return [(page.note, page.episode_key) for page in pages]

    def forget_scope(self, scope: str | None) -> int:
        return self._delete(self._pages(scope))

    def forget_rules_of(self, episode_keys: Sequence[str]) -> None:
        keys = set(episode_keys)
        pages = self._pages(...) if len(keys) != 1 else self._where("episode", episode_keys[0])
        self._delete([page for page in pages if page.episode_key in keys])

    def _by_embedder(self, task: str, pages: Sequence[_Page]) -> dict[Embedder, list[_Page]]:
        """A note and a task are compared by an embedder that understands both."""
        if (embedder := self._embedder.suited_to(task)) is not self._embedder:
            return {embedder: list(pages)}
        groups: dict[Embedder, list[_Page]] = {}
        for page in pages:
            groups.setdefault(self._embedder.suited_to(page.note.text), []).append(page)
        return groups

    def _later_on_their_subjects(
        self, chosen: set[_Page], pages: Sequence[_Page], embedder: Embedder
    ) -> list[_Page]:
        """For each chosen note, the latest that is like it, unless that is chosen too."""
        if chosen.issuperset(pages) or chosen.isdisjoint(pages):
            return []
        vectors = self._vectors(pages, embedder)
        floor = embedder.unrelated + _SAME_SUBJECT * (1 - embedder.unrelated)
        later: dict[_Page, None] = {}
        for page, vector in zip(pages, vectors, strict=True):
            if page in chosen:
                alike = compress(pages, cosines(vectors, vector) >= floor)
                later[max(alike, key=lambda it: it.note.created_at, default=page)] = None
        return [page for page in later if page not in chosen][:_MOST_RELEVANT]

    def _vectors(self, pages: Sequence[_Page], embedder: Embedder) -> Vectors:
        suffix = "" if embedder is self._embedder else "-multilingual"
        field = f"{_VECTOR}{self._generation()}{suffix}"
        if missing := [page for page in pages if field not in page.vectors]:
            vectors = embedder([page.note.text for page in missing])
            for page, vector in zip(missing, vectors, strict=True):
                page.vectors[field] = vector
            # A full disk must not keep a note from being shown.
            with suppress(AgentError), self._store.transaction():
                stored = self._store._get_without_vectors(self._name, [it.key for it in missing])
                by_key = {page.key: packed(page.vectors[field]) for page in missing}
                entries = [document(entry.id, {field: by_key[entry.id]}) for entry in stored]
                self._store.put(self._name, entries)
        return np.array([page.vectors[field] for page in pages])

    def _pages(self, scope: Scopes) -> list[_Page]:
        if scope is ...:
            return self._read(self._store.ids(self._name))
        return self._where("scope", digest(scope))

    def _with_id(self, id: str) -> list[_Page]:
        keys = [entry.id for entry in self._store._get_without_vectors(self._name, [id])]
        return self._read(keys) or self._where("id", id)

    def _where(self, field: str, value: str) -> list[_Page]:
        return self._read(self._store.ids(self._name, (field, value)))

    def _read(self, keys: Sequence[str]) -> list[_Page]:
        if len(self._cache) > _CACHED:
            self._cache = {}
        cache = self._cache
        if unread := [key for key in keys if key not in cache]:
            entries = self._store._get_without_vectors(self._name, unread)
            # On a server, a vector may have been added just after `forget`.
            cache.update({it.id: self._page(it) for it in entries if "note" in it.fields})
        return [page for page in map(cache.get, keys) if page]

    def _page(self, entry: Entry) -> _Page:
        note = Note.model_validate_json(entry.fields["note"] or "")
        key = entry.fields.get("episode")
        if key and not note.episode_id:  # which the released versions did not store
            for episode in self._store._get_without_vectors(self._episodes, [key]):
                id = json.loads(episode.fields.get("episode") or "{}").get("id")
                note = note.model_copy(update={"episode_id": id})
        fields = entry.fields.items()
        vectors = {name: unpacked(it) for name, it in fields if name.startswith(_VECTOR) and it}
        return _Page(entry.id, note, key, vectors)

    def _put(self, note: Note, key: str, **fields: str) -> None:
        fields |= {"id": note.id, "scope": digest(note.scope), "note": note.model_dump_json()}
        self._store.put(self._name, [document(key, fields)])

    def _delete(self, pages: Sequence[_Page]) -> int:
        if pages:
            self._store.delete(self._name, [page.key for page in pages])
        for page in pages:
            self._cache.pop(page.key, None)
        return len(pages)


def relevance(embedder: Embedder, notes: Vectors, task: Vectors) -> list[float]:
    """Return how much each note bears on a task.

    An allergy is only faintly like a recipe, and to miss it costs more than to show it needlessly.
    So the bar is low, and it also counts that both are about one field of life.
    """
    scores = (cosines(notes, task) - embedder.unrelated) / (1 - embedder.unrelated)
    if embedder.name in (DEFAULT_MODEL, MULTILINGUAL_MODEL):
        scores = np.where(
            _share_field(embedder.name, notes, task), scores.clip(0) + _SAME_FIELD, scores
        )
    return list(scores.tolist())


def _share_field(model: str, notes: Vectors, task: Vectors) -> NDArray[np.bool_]:
    """For each note, whether the task's field is one of its own first two."""
    fields = _field_vectors(model)
    field = cosines(fields, task).argmax()
    nearness = np.stack([cosines(notes, vector) for vector in fields])
    is_among_first = (nearness > nearness[field]).sum(axis=0) < 2
    is_in_field = np.minimum(nearness[field], cosines(fields[field], task)) > _IN_FIELD
    return np.asarray(is_among_first & is_in_field)


@functools.cache
def _field_vectors(model: str) -> Vectors:
    return Embedder(model)(_FIELDS)
