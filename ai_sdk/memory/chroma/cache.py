"""What was last read from a folder, kept up to date by each write. No other process can write."""

from collections import OrderedDict
from collections.abc import Sequence

from ai_sdk.memory.store import Entry, VectorStore

_CAPACITY = 5_000_000  # bytes, roughly; more would lengthen the garbage collector's pauses
_MOST_FILTERS = 64
_MOST_FILTERED = 5_000  # ids
_FEW = 32  # a larger write empties the cache in place of updating it

_Filter = tuple[str, str, str]  # a collection, a field and its value


class Cache:
    """For one thread at a time. It keeps no vectors, and also knows which ids have no entry."""

    def __init__(self, store: VectorStore) -> None:
        self._store = store
        self._entries: OrderedDict[tuple[str, str], tuple[Entry | None, int]] = OrderedDict()
        self._filtered: OrderedDict[_Filter, dict[str, None]] = OrderedDict()
        self._size = 0

    def get(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        missing = [id for id in dict.fromkeys(ids) if (collection, id) not in self._entries]
        found = {entry.id: entry for entry in self._store._get_without_vectors(collection, missing)}
        for id in missing:
            self._keep(collection, id, found.get(id))
        entries = []
        for id in ids:
            self._entries.move_to_end((collection, id))
            if entry := self._entries[collection, id][0]:
                entries.append(entry)
        while self._size > _CAPACITY:
            self._size -= self._entries.popitem(last=False)[1][1]
        return entries

    def ids(self, collection: str, where: tuple[str, str] | None) -> Sequence[str]:
        if where is None:
            return self._store.ids(collection)
        key = (collection, *where)
        ids = self._filtered.pop(key, None)
        ids = dict.fromkeys(self._store.ids(collection, where)) if ids is None else ids
        if len(ids) <= _MOST_FILTERED:
            self._filtered[key] = ids
        if len(self._filtered) > _MOST_FILTERS:
            self._filtered.popitem(last=False)
        return list(ids)

    def put(self, collection: str, entries: Sequence[Entry]) -> None:
        if len(entries) > _FEW:
            self.clear()
            return self._store.put(collection, entries)
        earlier = {old.id: old.fields for old in self.get(collection, [new.id for new in entries])}
        try:
            self._store.put(collection, entries)
        except BaseException:
            self.clear()  # who knows how much was written
            raise
        for entry in entries:
            merged = {**earlier.get(entry.id, {}), **entry.fields}
            fields = {name: text for name, text in merged.items() if text is not None}
            self._keep(collection, entry.id, Entry(entry.id, (), fields))
            for (filtered, field, value), ids in self._filtered.items():
                if filtered == collection and fields.get(field) == value:
                    ids[entry.id] = None
                elif filtered == collection:
                    ids.pop(entry.id, None)
        return None

    def clear(self) -> None:
        self._entries.clear()
        self._filtered.clear()
        self._size = 0

    def _keep(self, collection: str, id: str, entry: Entry | None) -> None:
        size = 500 + sum(len(text or "") for text in (entry.fields.values() if entry else ()))
        self._size += size - self._entries.get((collection, id), (None, 0))[1]
        self._entries[collection, id] = (entry, size)
