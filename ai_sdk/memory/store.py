"""The interface between memory and a vector database."""

import hashlib
import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Entry:
    """What a collection holds under one id. In `put`, a field set to `None` is removed."""

    id: str
    vector: Sequence[float]
    fields: Mapping[str, str | None] = field(default_factory=dict)


class VectorStore(ABC):
    """Named collections of entries. Implement it to keep memory in another database.

    The methods block, and are called from several threads at once. A collection that does not
    exist is empty. A store that waits for a server sets its own timeout.
    """

    _has_cheap_collections = False  # see `Index`

    @abstractmethod
    def put(self, collection: str, entries: Sequence[Entry]) -> None:
        """Add entries. For a known id, atomically set the given fields and keep the others."""

    @abstractmethod
    def get(self, collection: str, ids: Sequence[str]) -> Sequence[Entry]:
        """The entries that exist among `ids`, in any order."""

    @abstractmethod
    def ids(self, collection: str, where: tuple[str, str] | None = None) -> Sequence[str]:
        """Every id in the order added, or only those where this field has this value."""

    @abstractmethod
    def nearest(self, collection: str, vector: Sequence[float], k: int) -> Sequence[Entry]:
        """The `k` entries with the highest cosine similarity, in any order."""

    @abstractmethod
    def delete(self, collection: str, ids: Sequence[str] | None = None) -> None:
        """Remove these entries, or without `ids` the whole collection."""

    def _get_without_vectors(self, collection: str, ids: Sequence[str]) -> Sequence[Entry]:
        """Like `get`, for a caller that reads only the fields."""
        return self.get(collection, ids)

    def transaction(self) -> AbstractContextManager[None]:
        """Make this thread's calls within the block one atomic write, if the database can."""
        return nullcontext()

    def erase_deleted(self) -> None:  # noqa: B027
        """After `forget`: leave no readable copy of deleted entries, if the database can."""

    def close(self) -> None:  # noqa: B027
        """Release connections and locks."""


def digest(*parts: object) -> str:
    """A name that any database accepts, and that differs for `None`, `""` and `"None"`."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def document(key: str, fields: Mapping[str, str | None]) -> Entry:
    """An entry that is only read by its key. Equal vectors would slow the store's index."""
    return Entry(key, [byte + 1.0 for byte in zlib.crc32(key.encode()).to_bytes(4)], fields)


def batches(items: Sequence[T], size: int) -> Iterator[list[T]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))
