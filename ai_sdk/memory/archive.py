"""Keeps an agent's catalog and index in step. Everything here blocks."""

import json
from collections.abc import Iterable, Sequence
from types import EllipsisType
from typing import Any

from ai_sdk.core.errors import AgentError
from ai_sdk.memory.catalog import Catalog, digest, document, key_of
from ai_sdk.memory.embedding import Embedder
from ai_sdk.memory.episode import FORMAT, Episode, Feedback, Match, Use, check_format
from ai_sdk.memory.index import ACTIVE_SHELVES, SHELVES, Index, shelf_of
from ai_sdk.memory.matching import RELEVANT, Matcher, by_keywords
from ai_sdk.memory.store import VectorStore, batches

_HEADERS = "ai-sdk-memory"  # one entry an agent: the format, the embedder, the index in use
_NEAREST = 12  # from each shelf
_BATCH = 500


class Archive:
    def __init__(self, store: VectorStore, agent_id: str, embedder: Embedder) -> None:
        self._store = store
        self._agent_id = agent_id
        self._embedder = embedder
        self._matcher = Matcher(embedder)
        self._catalog = Catalog(store, agent_id)

    @property
    def catalog(self) -> Catalog:
        """The catalog, once its format is known to be one that this version reads."""
        self._header()
        return self._catalog

    def agent_ids(self) -> list[str]:
        entries = self._store.get(_HEADERS, self._store.ids(_HEADERS))
        return sorted(json.loads(it.fields["header"] or "")["agent_id"] for it in entries)

    def add(self, episodes: Sequence[Episode]) -> int:
        header = self._header() or self._write_header(generation=0)
        index = self._matching_index(header)
        for batch in batches(episodes, _BATCH):
            vectors = self._matcher.vectors(batch)
            known = {key_of(it.id, it.scope) for it in self._reread(batch)}
            index.add(batch, vectors)  # first, since a vector without its episode does no harm
            self._catalog.write(batch)
            for episode in batch:
                if key_of(episode.id, episode.scope) in known:  # it may have had marks already
                    self._settle(episode, index, placed=None)
        return len(episodes)

    def remember(self, episode: Episode) -> None:
        """Add a run, and count its outcome for the episodes that it was shown."""
        self.add([episode])
        if episode.recalled:
            for stored in self._reread([episode]):
                self._count_uses(stored)

    def give_feedback(self, id: str, feedback: Feedback) -> bool:
        episodes = list(self.catalog.read(self._catalog.keys_for(id)))
        for episode in episodes:
            self._catalog.set_feedback(episode, feedback)
            self._settle(episode, self._index(), placed=None)
            self._count_uses(episode.model_copy(update={"feedback": feedback}))
        return bool(episodes)

    def relevant(self, task: str, scope: str | None, k: int) -> list[Match]:
        """The episodes worth recalling among the nearest few, or the nearest `k`, best first."""
        matches = self._find(task, [scope], k, ACTIVE_SHELVES)
        return [it for it in matches if it.similarity >= RELEVANT and not it.episode.retired]

    def search(self, text: str, scopes: Iterable[str | None], k: int) -> list[Match]:
        matches = [by_keywords(text, it) for it in self._find(text, scopes, k, SHELVES)]
        return sorted(matches, key=lambda it: it.similarity, reverse=True)[:k]

    def _find(
        self, task: str, scopes: Iterable[str | None], k: int, shelves: Sequence[str]
    ) -> list[Match]:
        if not (header := self._header()):
            return []
        index = self._matching_index(header)
        query = self._matcher.query(task)
        vectors = {
            entry.id: entry.vector
            for scope in scopes
            for entry in index.nearest(scope, query.vector.tolist(), max(k, _NEAREST), shelves)
        }
        episodes = self._catalog.read(list(vectors))
        found = [(it, vectors[key_of(it.id, it.scope)]) for it in episodes]
        return self._matcher.rank(query, found)

    def forget(self, id: str, scope: str | EllipsisType | None) -> int:
        keys = self.catalog.keys_for(id) if isinstance(scope, EllipsisType) else [key_of(id, scope)]
        episodes = list(self.catalog.read(keys))
        for episode in episodes:
            self._index().remove(episode.scope, [key_of(episode.id, episode.scope)])
        self._catalog.delete(keys)
        return len(episodes)

    def forget_scope(self, scope: str | None) -> int:
        keys = self.catalog.keys_in(scope)
        self._index().remove(scope)
        self._catalog.delete(keys)
        return len(keys)

    def reindex(self) -> int:
        """Build the next index beside the one in use, and switch to it with a single write."""
        if not (header := self._header()):
            return 0
        old = self._index()
        new = Index(self._store, self._agent_id, header["generation"] + 1)
        scopes = self._catalog.scopes()
        for scope in scopes:
            new.remove(scope)  # what an interrupted attempt left
        keys = self._catalog.keys()
        self._fill(new, keys)
        self._write_header(header["generation"] + 1)
        added_meanwhile = list(set(self._catalog.keys()) - set(keys))
        self._fill(new, added_meanwhile)
        for scope in scopes:
            old.remove(scope)
        return len(keys) + len(added_meanwhile)

    def _fill(self, index: Index, keys: Sequence[str]) -> None:
        for batch in batches(keys, _BATCH):
            if episodes := list(self._catalog.read(batch)):
                index.add(episodes, self._matcher.vectors(episodes))

    def _count_uses(self, run: Episode) -> None:
        use = Use(success=run.outcome == "success", at=run.created_at.timestamp())
        for shown in self._catalog.read([key_of(id, run.scope) for id in run.recalled]):
            self._catalog.set_use(shown, run.id, use)
            self._settle(shown, self._index(), placed=shelf_of(shown))

    def _settle(self, episode: Episode, index: Index, placed: str | None) -> None:
        """Reshelve until a fresh read agrees, as another worker may mark it meanwhile."""
        while (fresh := self._reread([episode])) and shelf_of(fresh[0]) != placed:
            index.reshelve(fresh[0])
            placed = shelf_of(fresh[0])

    def _reread(self, episodes: Sequence[Episode]) -> list[Episode]:
        return list(self._catalog.read([key_of(it.id, it.scope) for it in episodes]))

    def _header(self) -> dict[str, Any]:
        """Read for every operation, so that a worker notices another's `reindex`."""
        entries = self._store.get(_HEADERS, [digest(self._agent_id)])
        header: dict[str, Any] = json.loads(entries[0].fields["header"] or "") if entries else {}
        check_format(header.get("format", FORMAT))
        return header

    def _write_header(self, generation: int) -> dict[str, Any]:
        header = {
            "format": FORMAT,
            "agent_id": self._agent_id,
            "generation": generation,
            "embedder": self._embedder.name,
            "fingerprint": self._embedder.fingerprint.astype(float).round(4).tolist(),
        }
        entry = document(digest(self._agent_id), {"header": json.dumps(header)})
        self._store.put(_HEADERS, [entry])
        return header

    def _index(self) -> Index:
        return Index(self._store, self._agent_id, self._header().get("generation", 0))

    def _matching_index(self, header: dict[str, Any]) -> Index:
        if not self._embedder.has_fingerprint(header["fingerprint"]):
            raise AgentError(
                f"The memory of {self._agent_id!r} was written with another embedder "
                f"({header['embedder']}) than this one ({self._embedder.name}); use that one, "
                "or call reindex() to change over.",
                code="embedder_changed",
            )
        return Index(self._store, self._agent_id, header["generation"])
