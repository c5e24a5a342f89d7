"""The interface between memory and a vector database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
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

    def close(self) -> None:  # noqa: B027
        """Release connections and locks."""


def batches(items: Sequence[T], size: int) -> Iterator[list[T]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))
