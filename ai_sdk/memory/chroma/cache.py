"""The entries that were last read from a folder. Only this process can change them."""

from collections import OrderedDict
from collections.abc import Iterable

from ai_sdk.memory.store import Entry

_CAPACITY = 16_000_000  # bytes, roughly


class EntryCache:
    """Also knows which ids have no entry. For one thread at a time."""

    def __init__(self) -> None:
        self._entries: OrderedDict[tuple[str, str], tuple[Entry | None, int]] = OrderedDict()
        self._size = 0

    def lacks(self, collection: str, id: str) -> bool:
        return (collection, id) not in self._entries

    def get(self, collection: str, id: str) -> Entry | None:
        self._entries.move_to_end((collection, id))
        return self._entries[collection, id][0]

    def add(self, collection: str, id: str, entry: Entry | None) -> None:
        size = 500
        if entry:
            size += 32 * len(entry.vector) + sum(len(text or "") for text in entry.fields.values())
        self._entries[collection, id] = (entry, size)
        self._size += size

    def trim(self) -> None:
        while self._size > _CAPACITY:
            self._size -= self._entries.popitem(last=False)[1][1]

    def discard(self, collection: str, ids: Iterable[str] | None) -> None:
        """Forget these ids, or the whole collection."""
        if ids is None:
            ids = [id for name, id in self._entries if name == collection]
        for id in ids:
            self._size -= self._entries.pop((collection, id), (None, 0))[1]
