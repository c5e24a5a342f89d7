"""Keeps an agent's catalog, index and notes in step. Everything here blocks."""

from collections.abc import Iterable, Mapping, Sequence
from types import EllipsisType

from ai_sdk.memory.catalog import Catalog, key_of, use_entries
from ai_sdk.memory.embedding import Embedder
from ai_sdk.memory.episode import Episode, Feedback, Match
from ai_sdk.memory.header import Header, agent_ids
from ai_sdk.memory.index import SHELVES, Index, shelf_of
from ai_sdk.memory.matching import Matcher, by_keywords
from ai_sdk.memory.notes.book import Notebook
from ai_sdk.memory.notes.note import is_note_id
from ai_sdk.memory.store import VectorStore, batches

_NEAREST = {"confirmed": 16, "refuted": 16, "success": 8, "failure": 6, "retired": 12}
_BATCH = 500

Scopes = str | EllipsisType | None  # one scope, or with `...` all of them


class Archive:
    def __init__(self, store: VectorStore, agent_id: str, embedder: Embedder) -> None:
        self._store = store
        self._agent_id = agent_id
        self._embedder = embedder
        self._matcher = Matcher(embedder)
        self._catalog = Catalog(store, agent_id)
        self.notebook = Notebook(store, agent_id, embedder, self._generation)

    @property
    def catalog(self) -> Catalog:
        """The catalog, once its format is known to be one that this version reads."""
        self._header()
        return self._catalog

    def agent_ids(self) -> list[str]:
        return agent_ids(self._store)

    def scopes(self) -> dict[str | None, int]:
        counts = dict.fromkeys(self.notebook.scopes(), 0) | self.catalog.scopes()
        return {scope: counts[scope] for scope in sorted(counts, key=lambda name: name or "")}

    def add(self, episodes: Sequence[Episode]) -> int:
        index = Index(self._store, self._agent_id, self._generation())
        for batch in batches(episodes, _BATCH):
            loose = index.place(batch, self._matcher.vectors(batch))
            for earlier in self._catalog.write(batch, loose):  # it may have had marks already
                self._settle(earlier, index, placed=None)
            for episode in batch:
                if episode.feedback and episode.feedback.note:
                    self.notebook.follow_feedback(episode)
        return len(episodes)

    def remember(self, run: Episode) -> None:
        """Add a run, and count its outcome for the episodes that it was shown."""
        index = Index(self._store, self._agent_id, self._generation())
        loose = index.place([run], self._matcher.vectors([run]))
        shown = self._shown_to(run)
        for earlier in self._catalog.write([run], [*loose, *use_entries(shown, run)]):
            self._settle(run, index, placed=None)
            if earlier.feedback:  # which outranks the outcome that was just counted
                self.set_feedback(run.id, run.scope, earlier.feedback)
        self._settle_uses(shown, index)

    def set_feedback(self, id: str, scope: Scopes, feedback: Feedback | None) -> bool:
        """Mark a run's episodes, or with `None` take their marks back."""
        episodes, index = self._episodes_of(id, scope), self._index()
        for episode in episodes:
            mark, earlier_note = feedback, episode.feedback.note if episode.feedback else ""
            if mark and not mark.note.strip():
                mark = mark.model_copy(update={"note": earlier_note})
            marked = episode.model_copy(update={"feedback": mark})
            shown = self._shown_to(marked)
            self._catalog.write_feedback(marked, list(use_entries(shown, marked)))
            self._settle(marked, index, placed=None)
            self._settle_uses(shown, index)
            self.notebook.follow_feedback(marked)
        return bool(episodes)

    def nearest_active(self, task: str, scopes: Iterable[str | None], k: int) -> list[Match]:
        """The nearest few of each standing, or the nearest `k`, best first. Do not change them."""
        counts = {shelf: max(k, count) for shelf, count in _NEAREST.items() if shelf != "retired"}
        found = self._find(task, scopes, counts)
        return [match for match in found if match.episode.feedback or not match.episode.retired]

    def marked(self, scopes: Iterable[str | None] | EllipsisType) -> list[Episode]:
        """The episodes with feedback in these scopes, or with `...` in all, oldest first."""
        if isinstance(scopes, EllipsisType):
            return self.catalog.read_marked(self._catalog.keys())
        # ai_sdk 0.1 kept some among the failures and the retired.
        index, shelves = self._index(), [shelf for shelf in SHELVES if shelf != "success"]
        keys = {key for scope in scopes for key in index.keys(scope, shelves)}
        return sorted(self._catalog.read_marked(sorted(keys)), key=lambda each: each.created_at)

    def search(self, text: str, scopes: Iterable[str | None], k: int) -> list[Match]:
        found = self._find(text, scopes, {shelf: max(k, _NEAREST[shelf]) for shelf in SHELVES})
        matches = sorted((by_keywords(text, match) for match in found), key=lambda m: -m.similarity)
        return [Match(m.episode.model_copy(deep=True), m.similarity) for m in matches[:k]]

    def forget(self, id: str, scope: Scopes) -> int:
        episodes = self._episodes_of(id, scope)
        keys = [key_of(episode.id, episode.scope) for episode in episodes]
        for episode in episodes:
            self._index().remove(episode)
            self.notebook.forget_rule_of(episode)
        self._catalog.delete(keys)
        return self._erased(len(keys)) or self.forget_note(id, scope)

    def forget_note(self, id: str, scope: Scopes) -> int:
        if not is_note_id(id):
            return 0
        count = self.notebook.forget(id, scope)
        self._store.erase_deleted()  # also if a newer note had replaced it
        return count

    def forget_scope(self, scope: str | None) -> int:
        keys = self.catalog.keys_in(scope)
        self._index().drop([scope])
        self._catalog.delete(keys)
        return self._erased(len(keys) + self.notebook.forget_scope(scope))

    def reindex(self) -> int:
        """Build the next index beside the one in use, and switch to it with a single write."""
        if not (header := self._header()):
            return 0
        old = self._index()
        new = Index(self._store, self._agent_id, header.generation + 1)
        scopes = self._catalog.scopes()
        new.drop(scopes)  # what an interrupted attempt left
        keys = self._catalog.keys()
        self._fill(new, keys)
        self._write_header(header.generation + 1)
        added_meanwhile = list(set(self._catalog.keys()) - set(keys))
        self._fill(new, added_meanwhile)
        old.drop(scopes)
        return len(keys) + len(added_meanwhile)

    def _find(
        self, task: str, scopes: Iterable[str | None], counts: Mapping[str, int]
    ) -> list[Match]:
        if not (header := self._header()):
            return []
        header.check(self._embedder)
        index = Index(self._store, self._agent_id, header.generation)
        query = self._matcher.query(task)
        vectors = {
            entry.id: entry.vector
            for scope in scopes
            for entry in index.nearest(scope, query.vectors.tolist(), counts)
        }
        episodes = self._catalog.read_shared(list(vectors))
        found = [(episode, vectors[key_of(episode.id, episode.scope)]) for episode in episodes]
        return self._matcher.rank(query, found)

    def _episodes_of(self, id: str, scope: Scopes) -> list[Episode]:
        catalog = self.catalog
        keys = catalog.keys_for(id) if isinstance(scope, EllipsisType) else [key_of(id, scope)]
        return list(catalog.read(keys))

    def _erased(self, count: int) -> int:
        if count:
            self._store.erase_deleted()
        return count

    def _fill(self, index: Index, keys: Sequence[str]) -> None:
        for batch in batches(keys, _BATCH):
            if episodes := list(self._catalog.read(batch)):
                index.add(episodes, self._matcher.vectors(episodes))

    def _shown_to(self, run: Episode) -> list[Episode]:
        """Only those of its own scope: a run changes nothing in the shared one."""
        keys = {key_of(id, run.scope) for id in run.recalled if id != run.id}
        return list(self._catalog.read_shared(list(keys)))

    def _settle_uses(self, shown: Sequence[Episode], index: Index) -> None:
        for episode in shown:
            self._catalog.restore_uses(episode)
            self._settle(episode, index, placed=shelf_of(episode))

    def _settle(self, episode: Episode, index: Index, placed: str | None) -> None:
        """Reshelve until a fresh read agrees, as another worker may mark it meanwhile."""
        while (fresh := self._reread(episode)) and shelf_of(fresh[0]) != placed:
            index.reshelve(fresh[0])
            placed = shelf_of(fresh[0])

    def _reread(self, episode: Episode) -> list[Episode]:
        return list(self._catalog.read_shared([key_of(episode.id, episode.scope)]))

    def _header(self) -> Header | None:
        """Read for every operation, so that a worker notices another's `reindex`."""
        return Header.read(self._store, self._agent_id)

    def _write_header(self, generation: int) -> Header:
        return Header.write(self._store, self._agent_id, self._embedder, generation)

    def _index(self) -> Index:
        header = self._header()
        return Index(self._store, self._agent_id, header.generation if header else 0)

    def _generation(self) -> int:
        """The index to which this embedder's vectors may be added."""
        header = self._header() or self._write_header(generation=0)
        header.check(self._embedder)
        return header.generation
