"""The vectors by which episodes are found.

Each scope has shelves of its own, so no search can reach another's. There is one for each standing,
so that many failures cannot crowd out the one success, nor many self-judged ones the confirmed.

An open collection takes Chroma 2.6 MB and four descriptors, however little it holds. So, except in
a folder, a shelf's latest vectors are loose: entries beside the episodes, compared one by one. They
move to the shelf's collection once they are many. Readers look in both places.
"""

import functools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ai_sdk.core.errors import AgentError
from ai_sdk.memory.catalog import collection_of
from ai_sdk.memory.embedding import Embedder, cosines, packed, unpacked
from ai_sdk.memory.episode import FORMAT, Episode, check_format
from ai_sdk.memory.store import Entry, VectorStore, digest, document

SHELVES = ("confirmed", "refuted", "success", "failure", "retired")
_MOST_LOOSE = 128
_HEADERS = "ai-sdk-memory"


def shelf_of(episode: Episode) -> str:
    if episode.feedback:  # it goes on teaching the checks, even if it is no longer shown
        return "confirmed" if episode.feedback.success else "refuted"
    return "retired" if episode.retired else episode.outcome


@dataclass(frozen=True)
class Header:
    """An agent's entry, with the format of its memory, its embedder, and the index in use."""

    format: int
    agent_id: str
    generation: int
    embedder: str
    fingerprint: list[list[float]]
    shared_scope: str | None = None  # for the viewer, which has no application to tell it

    @staticmethod
    def read(store: VectorStore, agent_id: str) -> "Header | None":
        for entry in store._get_without_vectors(_HEADERS, [digest(agent_id)]):
            return _parsed(entry.fields["header"])
        return None

    @staticmethod
    def new(agent_id: str, embedder: Embedder, generation: int = 0) -> "Header":
        fingerprint = embedder.fingerprint.astype(float).round(4).tolist()
        return Header(FORMAT, agent_id, generation, embedder.name, fingerprint)

    def write(self, store: VectorStore) -> None:
        store.put(_HEADERS, [document(digest(self.agent_id), {"header": json.dumps(asdict(self))})])

    def check(self, embedder: Embedder) -> None:
        if not embedder.has_fingerprint(self.fingerprint):
            raise AgentError(
                f"The memory of {self.agent_id!r} was written with another embedder "
                f"({self.embedder}) than this one ({embedder.name}); use that one, "
                "or call reindex() to change over.",
                code="embedder_changed",
            )


def agent_ids(store: VectorStore) -> list[str]:
    entries = store._get_without_vectors(_HEADERS, store.ids(_HEADERS))
    return sorted(json.loads(entry.fields["header"] or "")["agent_id"] for entry in entries)


@functools.lru_cache(64)
def _parsed(text: str) -> Header:
    fields = json.loads(text)
    check_format(fields["format"])
    return Header(**fields)


class Index:
    """One generation of an agent's vectors. `reindex` builds the next beside it."""

    def __init__(self, store: VectorStore, agent_id: str, generation: int) -> None:
        self._store = store
        self._owner = (agent_id, generation)
        self._host = collection_of(agent_id)

    def add(self, episodes: Sequence[Episode], vectors: Iterable[Any]) -> None:
        self._store.put(self._host, self.place(episodes, vectors))

    def place(self, episodes: Sequence[Episode], vectors: Iterable[Any]) -> list[Entry]:
        """Like `add`, but loose entries are given back, to be written with the episodes."""
        shelves = defaultdict(list)
        for episode, vector in zip(episodes, vectors, strict=True):
            entry = Entry(episode.key, vector)
            shelves[self._tag(episode.scope), shelf_of(episode)].append(entry)
        return [
            loose for (tag, shelf), new in shelves.items() for loose in self._place(tag, shelf, new)
        ]

    def nearest(
        self, scope: str | None, vectors: Sequence[Any], counts: Mapping[str, int]
    ) -> Iterator[Entry]:
        """For each vector, the nearest of each shelf in `counts`, as many as it says."""
        tag = self._tag(scope)
        loose_ids = self._loose_ids(tag)
        for shelf, k in counts.items():
            loose = self._read_loose([id for id in loose_ids if id.startswith(shelf)])
            for vector in vectors:
                indexed = self._store.nearest(f"{shelf}-{tag}", vector, k)
                yield from _nearest([*loose, *indexed], vector, k)

    def reshelve(self, episode: Episode) -> None:
        """Move an episode's vector to where it now belongs, copying before removing."""
        for shelf in set(SHELVES) - {shelf_of(episode)}:
            name, key = f"{shelf}-{self._tag(episode.scope)}", episode.key
            for entry in self._read_loose([f"{name}/{key}"]) or self._store.get(name, [key]):
                self.add([episode], [entry.vector])
                self.remove(episode, [shelf])

    def remove(self, episode: Episode, shelves: Iterable[str] = SHELVES) -> None:
        for shelf in shelves:
            name, key = f"{shelf}-{self._tag(episode.scope)}", episode.key
            for collection, id in ((self._host, f"{name}/{key}"), (name, key)):
                if self._store._get_without_vectors(collection, [id]):  # a write costs ten reads
                    self._store.delete(collection, [id])

    def drop(self, scopes: Iterable[str | None]) -> None:
        """Remove all that these scopes have."""
        tags = list(map(self._tag, scopes))
        self._store.delete(self._host, [id for tag in tags for id in self._loose_ids(tag)])
        for tag in tags:
            for shelf in SHELVES:
                self._store.delete(f"{shelf}-{tag}")

    def _place(self, tag: str, shelf: str, entries: Sequence[Entry]) -> list[Entry]:
        name = f"{shelf}-{tag}"
        loose_ids = [id for id in self._loose_ids(tag) if id.startswith(shelf)]
        if len(loose_ids) + len(entries) <= _MOST_LOOSE and not self._store._has_cheap_collections:
            return [
                document(f"{name}/{entry.id}", {"loose": tag, "vector": packed(entry.vector)})
                for entry in entries
            ]
        moving = {entry.id: entry for entry in (*self._read_loose(loose_ids), *entries)}
        self._store.put(name, list(moving.values()))
        if loose_ids:
            self._store.delete(self._host, loose_ids)
        return []

    def _loose_ids(self, tag: str) -> Sequence[str]:
        return self._store.ids(self._host, ("loose", tag))

    def _read_loose(self, ids: Sequence[str]) -> list[Entry]:
        return [
            Entry(entry.id.partition("/")[2], unpacked(entry.fields["vector"] or ""))  # type: ignore[arg-type]
            for entry in (self._store._get_without_vectors(self._host, ids) if ids else ())
        ]

    def _tag(self, scope: str | None) -> str:
        return digest(*self._owner, scope)


def _nearest(entries: Sequence[Entry], vector: Sequence[float], k: int) -> list[Entry]:
    distinct = list({entry.id: entry for entry in entries}.values())  # one may just be moving
    if len(distinct) <= k:
        return distinct
    nearness = cosines([entry.vector for entry in distinct], vector)
    return [distinct[position] for position in np.argsort(-nearness, kind="stable")[:k]]
