"""Collections of vectors that cost next to nothing while they are small.

An open index takes Chroma 2.6 MB and four descriptors, however little it holds. So a collection's
latest vectors wait in one pool that all share, and are compared one by one. Only once they are many
do they move, together, to an index of the collection's own. Readers look in both places.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from ai_sdk.memory.embedding import packed, unpacked
from ai_sdk.memory.store import Entry, VectorStore, document

_MOST_WAITING = 200


class Pool:
    def __init__(self, store: VectorStore, name: str) -> None:
        self._store = store
        self._name = name

    def put(self, collection: str, entries: Sequence[Entry]) -> None:
        waiting = self._waiting(collection)
        if len(waiting) + len(entries) <= _MOST_WAITING:
            self._store.put(self._name, [_pooled(collection, entry) for entry in entries])
            return
        moving = {entry.id: entry for entry in (*self._read(waiting), *entries)}
        self._store.put(collection, list(moving.values()))
        self._store.delete(self._name, waiting)

    def get(self, collection: str, id: str) -> Sequence[Entry]:
        return self._read([f"{collection}/{id}"]) or self._store.get(collection, [id])

    def nearest(self, collection: str, vector: Sequence[float], k: int) -> list[Entry]:
        # The pool is read first, so that vectors which are moving meanwhile are not missed.
        found = self._read(self._waiting(collection))
        found += self._store.nearest(collection, vector, k)
        entries = list({entry.id: entry for entry in found}.values())
        if len(entries) <= k:
            return entries
        nearness = np.stack([entry.vector for entry in entries]) @ np.asarray(vector, np.float32)
        return [entries[position] for position in np.argsort(-nearness, kind="stable")[:k]]

    def delete(self, collection: str, id: str | None = None) -> None:
        """Remove this vector, or the whole collection."""
        if id is None:
            self._store.delete(self._name, self._waiting(collection))
            self._store.delete(collection)
        elif self.get(collection, id):  # a write costs ten reads
            self._store.delete(self._name, [f"{collection}/{id}"])
            self._store.delete(collection, [id])

    def drop(self, collections: Iterable[str]) -> None:
        """Remove the pool, and the indexes of these collections."""
        for name in (self._name, *collections):
            self._store.delete(name)

    def _waiting(self, collection: str) -> Sequence[str]:
        return self._store.ids(self._name, ("collection", collection))

    def _read(self, pooled_ids: Sequence[str]) -> list[Entry]:
        return [
            Entry(entry.id.partition("/")[2], unpacked(entry.fields["vector"] or ""))
            for entry in self._store.get(self._name, pooled_ids)
        ]


def _pooled(collection: str, entry: Entry) -> Entry:
    fields = {"collection": collection, "vector": packed(entry.vector)}
    return document(f"{collection}/{entry.id}", fields)
