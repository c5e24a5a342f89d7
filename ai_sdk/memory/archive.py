"""Keeps an agent's catalog, index and notes in step. Everything here blocks.

A change is one transaction, and texts are embedded before it begins, so that a slow embedder holds
up no other process.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import EllipsisType

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.memory.catalog import Catalog
from ai_sdk.memory.embedding import Embedder
from ai_sdk.memory.episode import Episode, Feedback, Mark, Match, Scopes, key_of
from ai_sdk.memory.index import SHELVES, Header, Index, agent_ids, shelf_of
from ai_sdk.memory.notes.book import Notebook
from ai_sdk.memory.notes.note import Note, is_note_id
from ai_sdk.memory.programs import RoutineBook
from ai_sdk.memory.storable import storable
from ai_sdk.memory.store import VectorStore, batches
from ai_sdk.memory.tasks import Query, by_keywords, task_vectors
from ai_sdk.routines.transcript import leaves

_NEAREST = {"confirmed": 16, "refuted": 16, "success": 8, "failure": 6, "retired": 12}
_BATCH = 500
_REVIEW_NOTES = 20


class Archive:
    def __init__(
        self, store: VectorStore, agent_id: str, embedder: Embedder, shared_scope: str | None
    ) -> None:
        self.store = store
        self._agent_id = agent_id
        self._embedder = embedder
        self._shared_scope = shared_scope
        self._catalog = Catalog(store, agent_id)
        self.notebook = Notebook(store, agent_id, embedder, self._generation)
        self.routines = RoutineBook(store, agent_id)

    @property
    def catalog(self) -> Catalog:
        """The catalog, once its format is known to be one that this version reads."""
        self._header()
        return self._catalog

    def agent_ids(self) -> list[str]:
        return agent_ids(self.store)

    def shared_scope(self) -> str | None:
        """The manager's own, or else the one with which the application last wrote."""
        header = self._header() if self._shared_scope is None else None
        return header.shared_scope if header else self._shared_scope

    def scopes(self) -> dict[str | None, int]:
        others = self.routines.scopes().union(note.scope for note in self.notebook.notes(...))
        counts = dict.fromkeys(others, 0) | self.catalog.scopes()
        return {scope: counts[scope] for scope in sorted(counts, key=lambda name: name or "")}

    def add(self, episodes: Sequence[Episode]) -> None:
        """Store episodes as they were exported. One that is known keeps the marks that it has."""
        self._generation()
        for batch in batches(episodes, _BATCH):
            vectors = task_vectors(self._embedder, batch)
            with self.store.transaction():
                self._write(batch, vectors)

    def remember(self, run: Episode) -> None:
        """Add a run with its latest mark in any scope, and count it for what it was shown."""
        self._generation()
        vectors = task_vectors(self._embedder, [run])
        with self.store.transaction():
            copies = list(self._catalog.read(self._catalog.keys(id=run.id)))
            latest = max(copies, key=lambda it: (it.marked_at, it.scope == run.scope), default=run)
            if feedback := latest.feedback:
                if latest.scope != run.scope:  # one user's rule must not become everyone's
                    feedback = feedback.model_copy(update={"reach": "run"})
                run = run.model_copy(update={"feedback": feedback})
            self._count_uses(run, self._write([run], vectors))

    def add_note(self, note: Note) -> Note:
        if not self._header():
            self._generation()
        note = self.notebook.add(note)
        with suppress(AgentError):  # the viewer may lack the embedder; then a recall does this
            self.notebook.embed(note)
        return note

    def set_feedback(
        self, id: str, scope: Scopes, feedback: Feedback | None, if_marked_at: float | None = None
    ) -> bool:
        """Mark a run's episodes, or with `None` take their marks back."""
        if feedback and feedback.reach == "shared" and self.shared_scope() is None:
            raise ConfigurationError(
                "A note for everyone needs a shared scope: MemoryManager(..., shared_scope=...)."
            )
        with self.store.transaction():
            episodes, index = self._episodes_of(id, scope), self._index()
            if if_marked_at is not None and any(it.marked_at != if_marked_at for it in episodes):
                message = "Someone else has changed this run's mark meanwhile. Look at it again."
                raise AgentError(message, code="mark_changed")
            for episode in episodes:
                mark, earlier = feedback, episode.feedback
                if mark and earlier and not mark.note.strip():
                    kept = {"note": earlier.note, "reach": mark.reach or earlier.reach}
                    mark = mark.model_copy(update=kept)
                marked = episode.model_copy(update={"feedback": mark, "withdrawn_at": time.time()})
                self._catalog.write_feedback(marked)
                self._follow_feedback(marked, index)
                self._count_uses(marked, index)
        return bool(episodes)

    def nearest_active(self, task: str, scopes: Iterable[str | None], k: int) -> list[Match]:
        """The nearest few of each standing, or the nearest `k`, best first. Do not change them."""
        counts = {shelf: max(k, count) for shelf, count in _NEAREST.items() if shelf != "retired"}
        found = self._find(task, scopes, counts)
        return [match for match in found if match.episode.feedback or not match.episode.retired]

    def search(self, text: str, scopes: Iterable[str | None], k: int) -> list[Match]:
        found = self._find(text, scopes, {shelf: max(k, _NEAREST[shelf]) for shelf in SHELVES})
        return sorted((by_keywords(text, it) for it in found), key=lambda it: -it.similarity)[:k]

    def similarities(self, task: str, texts: Sequence[str]) -> list[float]:
        """How near each text is to the task, on the scale of a `Match`."""
        return list(map(Query(self._embedder, storable(task)).to_text, texts)) if texts else []

    def marked(self, scopes: Iterable[str | None] | EllipsisType) -> list[Episode]:
        """The episodes with feedback in these scopes, or with `...` in all, oldest first."""
        each: Iterable[Scopes] = [...] if isinstance(scopes, EllipsisType) else scopes
        marks = [mark for scope in each for mark in self.catalog.marks(scope) if mark.feedback]
        marks.sort(key=lambda mark: mark.created_at)
        return list(self._catalog.read([key_of(mark.id, mark.scope) for mark in marks]))

    def review_notes(self, tools: Collection[str], scopes: Iterable[str | None]) -> list[Mark]:
        """The latest marks with a note on runs that called one of these tools, oldest first."""
        marks = [mark for scope in scopes for mark in self.catalog.marks(scope, with_note=True)]
        bearing = {mark.id: mark for mark in marks[::-1] if set(mark.tools).intersection(tools)}
        return sorted(bearing.values(), key=lambda mark: mark.marked_at)[-_REVIEW_NOTES:]

    def forget(self, id: str, scope: Scopes) -> int:
        with self.store.transaction():
            count = self._forget_runs(self._episodes_of(id, scope))
            count = count or self.routines.forget(id, scope) or self.forget_note(id, scope)
            self.store.erase_deleted()
        return count

    def forget_note(self, id: str, scope: Scopes) -> int:
        """Delete a note, and the unmarked runs in which an agent saved it.

        A rule's words stay with their run as a note on it, so that no later mark revives it.
        """
        if not is_note_id(id):
            return 0
        with self.store.transaction():
            notes = self.notebook.forget(id, scope)
            for note, episode_key in notes:
                for episode in self._catalog.read([episode_key] if episode_key else []):
                    if mark := episode.feedback:
                        mark = mark.model_copy(update={"reach": "run", "at": time.time()})
                        self.set_feedback(episode.id, episode.scope, mark)
                if note.origin != "feedback":
                    self._forget_runs(list(self._runs_that_saved(note)))
            self.store.erase_deleted()
        return min(len(notes), 1)

    def forget_scope(self, scope: str | None) -> int:
        with self.store.transaction():
            keys = self.catalog.keys(scope)
            self._index().drop([scope])
            others = self.notebook.forget_scope(scope) + self.routines.forget_scope(scope)
            self.notebook.forget_rules_of(keys)
            self._catalog.delete(keys)
            self.store.erase_deleted()
        return len(keys) + others

    def reindex(self) -> int:
        """Build the next index beside the one in use, and switch to it with a single write."""
        if not (header := self._header()):
            return 0
        old = self._index()
        new = Index(self.store, self._agent_id, header.generation + 1)
        scopes = self._catalog.scopes()
        new.drop(scopes)  # what an interrupted attempt left
        keys = self._catalog.keys()
        self._fill(new, keys)
        following = Header.new(self._agent_id, self._embedder, header.generation + 1)
        replace(following, shared_scope=header.shared_scope).write(self.store)
        added_meanwhile = list(set(self._catalog.keys()) - set(keys))
        self._fill(new, added_meanwhile)
        old.drop(self._catalog.scopes())
        return len(keys) + len(added_meanwhile)

    def _find(
        self, task: str, scopes: Iterable[str | None], counts: Mapping[str, int]
    ) -> list[Match]:
        if not (header := self._header()):
            return []
        header.check(self._embedder)
        index = Index(self.store, self._agent_id, header.generation)
        query = Query(self._embedder, storable(task))
        found = (entry for scope in scopes for entry in index.nearest(scope, query.vectors, counts))
        vectors = {entry.id: entry.vector for entry in found}
        episodes = self._catalog.read(list(vectors))
        return query.matches([(it, vectors[it.key]) for it in episodes])

    def _write(self, episodes: Sequence[Episode], vectors: Sequence[object]) -> Index:
        index = Index(self.store, self._agent_id, self._generation())
        known = self._catalog.write(episodes, index.place(episodes, vectors))
        changed = [it.key for it in (*known, *episodes) if it.marked_at]
        for episode in known:
            self._settle(episode, index, placed=None)
        for episode in self._catalog.read(list(dict.fromkeys(changed))):
            self._follow_feedback(episode, index)
        return index

    def _follow_feedback(self, episode: Episode, index: Index) -> None:
        self._catalog.write_marks([episode])
        self._settle(episode, index, placed=None)
        self.notebook.follow_feedback(episode, self.shared_scope())
        self.routines.follow_feedback(episode)

    def _count_uses(self, run: Episode, index: Index) -> None:
        """Only in the run's own scope: it changes nothing in the shared one."""
        keys = {key_of(id, run.scope) for id in run.recalled if id != run.id}
        for episode in self._catalog.read(list(keys)):
            self._catalog.count_use(episode, run)
            self._settle(episode, index, placed=shelf_of(episode))

    def _settle(self, episode: Episode, index: Index, placed: str | None) -> None:
        """Reshelve until a fresh read agrees, as another worker may mark it meanwhile."""
        while (fresh := next(self._catalog.read([episode.key]), None)) and shelf_of(
            fresh
        ) != placed:
            index.reshelve(fresh)
            placed = shelf_of(fresh)

    def _episodes_of(self, id: str, scope: Scopes) -> list[Episode]:
        return list(self.catalog.read(self._catalog.keys(scope, id)))

    def _forget_runs(self, episodes: Sequence[Episode]) -> int:
        index = self._index()
        for episode in episodes:
            index.remove(episode)
            self.routines.forget_run(episode)
            self.notebook.forget_rules_of([episode.key])
            self._catalog.delete([episode.key])
        return len(episodes)

    def _runs_that_saved(self, note: Note) -> Iterator[Episode]:
        """A marked one is left out, or a user could have an agent delete a reviewer's work."""
        texts = {note.text, storable(note.text)}
        for episode in self._catalog.that_called("save_note", note.scope):
            saving = (it.action_input for it in episode.traces if it.action == "save_note")
            if not episode.feedback and any(text in texts for _, text in leaves(list(saving))):
                yield episode

    def _fill(self, index: Index, keys: Sequence[str]) -> None:
        for batch in batches(keys, _BATCH):
            if episodes := list(self._catalog.read(batch)):
                index.add(episodes, task_vectors(self._embedder, episodes))

    def _header(self) -> Header | None:
        """Read for every operation, so that a worker notices another's `reindex`."""
        return Header.read(self.store, self._agent_id)

    def _index(self) -> Index:
        header = self._header()
        return Index(self.store, self._agent_id, header.generation if header else 0)

    def _generation(self) -> int:
        """The index to which this embedder's vectors may be added."""
        stored = self._header()
        header = stored or Header.new(self._agent_id, self._embedder)
        header.check(self._embedder)
        if not stored or self._shared_scope not in (None, header.shared_scope):
            replace(header, shared_scope=self._shared_scope).write(self.store)
        return header.generation
