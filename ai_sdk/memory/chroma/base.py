"""The requests that a folder and a server both answer."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

from ai_sdk.core.errors import AgentError, describe
from ai_sdk.memory.store import Entry, VectorStore, batches

_BATCH = 2_000  # Chroma refuses more than 5,461 at once
_PAGE = 25_000  # below SQLite's limit on variables
_RETRIES = 5
# Chroma may drop a small index from its cache unsaved, and only a write rebuilds it.
_DROPPED_INDEX = "Nothing found on disk"
_DELETED_MEANWHILE = "Error finding id"  # between reading an entry's fields and its vector


class NoCollection(Exception):
    """Only `upsert` creates one."""


class Chroma(VectorStore):
    def __init__(self, place: str) -> None:
        self._place = place

    @abstractmethod
    def _send(self, collection: str, method: str, **arguments: Any) -> Any:
        """Call `upsert`, `get`, `query` or `delete` as Chroma's client has them, or `drop`."""

    def put(self, collection: str, entries: Sequence[Entry]) -> None:
        import numpy as np

        for batch in batches(entries, _BATCH):
            self._request(
                collection,
                "upsert",
                ids=[entry.id for entry in batch],
                embeddings=[np.asarray(entry.vector, np.float32) for entry in batch],
                metadatas=[dict(entry.fields) or None for entry in batch],
            )

    def get(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        return self._get(collection, ids, ["embeddings", "metadatas"])

    def _get_without_vectors(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        """In a large collection, the vectors are most of a read's time."""
        return self._get(collection, ids, ["metadatas"])

    def _get(self, collection: str, ids: Sequence[str], parts: list[str]) -> list[Entry]:
        entries: list[Entry] = []
        with suppress(NoCollection):
            for batch in batches(ids, _BATCH):
                found = self._request(collection, "get", ids=batch, include=parts)
                vectors = found["embeddings"] if "embeddings" in parts else repeat(())
                fields = [metadata or {} for metadata in found["metadatas"]]
                entries += map(Entry, found["ids"], vectors, fields)
        return entries

    def ids(self, collection: str, where: tuple[str, str] | None = None) -> list[str]:
        ids: list[str] = []
        condition = dict([where]) if where else None
        with suppress(NoCollection):
            while True:
                page = self._request(
                    collection, "get", where=condition, limit=_PAGE, offset=len(ids), include=[]
                )["ids"]
                ids += page
                if len(page) < _PAGE:
                    break
        return ids

    def nearest(self, collection: str, vector: Sequence[float], k: int) -> list[Entry]:
        import numpy as np

        queries = [np.asarray(vector, np.float32)]
        with suppress(NoCollection):
            found = self._request(
                collection, "query", query_embeddings=queries, n_results=k, include=["embeddings"]
            )
            return list(map(Entry, found["ids"][0], np.array(found["embeddings"][0], np.float32)))
        return []

    def delete(self, collection: str, ids: Sequence[str] | None = None) -> None:
        with suppress(NoCollection):
            if ids is None:
                self._request(collection, "drop")
            for batch in batches(ids or (), _BATCH):
                self._request(collection, "delete", ids=batch)

    def _request(self, collection: str, method: str, **arguments: Any) -> Any:
        try:
            for _ in range(_RETRIES):
                try:
                    return self._send(collection, method, **arguments)
                except Exception as error:
                    if _DROPPED_INDEX in str(error):
                        self._send(collection, "delete", ids=["no such entry"])
                    elif _DELETED_MEANWHILE not in str(error):
                        raise
            return self._send(collection, method, **arguments)
        except (AgentError, NoCollection):
            raise
        except Exception as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> AgentError:
        return AgentError(
            f"Memory at {self._place} failed: {describe(error)}", code="memory_failed"
        )
