"""A `VectorStore` in Chroma, for memory that several machines share."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.memory.store import Entry, VectorStore, batches

_BATCH = 2_000  # Chroma refuses more than 5,461 at once
_PAGE = 25_000  # below SQLite's limit on variables
_RETRIES = 5
# Chroma may drop a small index from its cache unsaved, and only a write rebuilds it.
_DROPPED_INDEX = "Nothing found on disk"
_DELETED_MEANWHILE = "Error finding id"  # between reading an entry's fields and its vector
_TIMEOUT = 5.0
_REST_AFTER_TIMEOUT = 10.0  # so that not every waiting run sits out a timeout of its own


class ChromaStore(VectorStore):
    """Keeps memory in any chromadb client: `ChromaStore(chromadb.CloudClient(...))`.

    The client stays the application's to close.
    """

    def __init__(self, client: Any) -> None:
        if not hasattr(client, "get_or_create_collection"):
            raise ConfigurationError(f"ChromaStore takes a chromadb client, not {client!r:.80}.")
        self._client = client

    def put(self, collection: str, entries: Sequence[Entry]) -> None:
        for batch in batches(entries, _BATCH):
            self._request(
                collection,
                "upsert",
                ids=[entry.id for entry in batch],
                embeddings=[list(map(float, entry.vector)) for entry in batch],
                metadatas=[dict(entry.fields) or None for entry in batch],
            )

    def get(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        return list(self._get(collection, ids, ["metadatas", "embeddings"]))

    def _get_without_vectors(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        return list(self._get(collection, ids, ["metadatas"]))

    def ids(self, collection: str, where: tuple[str, str] | None = None) -> list[str]:
        ids: list[str] = []
        asked = {"where": dict([where]) if where else None, "limit": _PAGE}
        while page := self._request(collection, "get", offset=len(ids), include=[], **asked):
            ids += page["ids"]
            if len(page["ids"]) < _PAGE:
                break
        return ids

    def nearest(self, collection: str, vector: Sequence[float], k: int) -> list[Entry]:
        parts, queries = ["metadatas", "embeddings"], [list(map(float, vector))]
        found = k and self._request(
            collection, "query", query_embeddings=queries, n_results=k, include=parts
        )
        return list(_entries(*(found[part][0] for part in ("ids", *parts)))) if found else []

    def delete(self, collection: str, ids: Sequence[str] | None = None) -> None:
        if ids is None:
            self._request(collection, "drop")
        for batch in batches(ids or (), _BATCH):
            self._request(collection, "delete", ids=batch)

    def _get(self, collection: str, ids: Sequence[str], parts: list[str]) -> Iterator[Entry]:
        for batch in batches(list(dict.fromkeys(ids)), _BATCH):
            if found := self._request(collection, "get", ids=batch, include=parts):
                yield from _entries(*(found[part] for part in ("ids", *parts)))

    def _request(self, collection: str, method: str, **arguments: Any) -> Any:
        """Call a collection's method, or drop it. A collection that does not exist gives `None`."""
        attempts = _RETRIES
        while True:
            try:
                return self._send(collection, method, **arguments)
            except AgentError:
                raise
            except Exception as error:
                attempts -= 1
                if attempts and _DROPPED_INDEX in str(error) and method != "delete":
                    self._request(collection, "delete", ids=["no such entry"])
                elif not attempts or _DELETED_MEANWHILE not in str(error):
                    message = f"Memory's Chroma database failed: {describe(error)}"
                    raise AgentError(message, code="memory_failed") from error

    def _send(self, collection: str, method: str, **arguments: Any) -> Any:
        from chromadb.errors import NotFoundError

        if method == "upsert":
            return self._client.get_or_create_collection(
                collection, configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
            ).upsert(**arguments)
        with suppress(NotFoundError):
            if method == "drop":
                return self._client.delete_collection(collection)
            target = self._client.get_collection(collection, embedding_function=None)
            return getattr(target, method)(**arguments)
        return None


class ChromaServer(ChromaStore):
    """The store for `url=`. It connects when first used in a process, and never waits long."""

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ConfigurationError(
                f"{url!r} is not a memory server's address; write it like http://localhost:8000."
            )
        self._url, self._place = url.rstrip("/"), address.netloc.rpartition("@")[2]
        self._connected_in: int | None = None  # a forked child must not share its parent's sockets
        self._silent_until = 0.0

    def close(self) -> None:
        if self._connected_in == os.getpid():
            self._connected_in = None
            self._client.close()

    def _send(self, collection: str, method: str, **arguments: Any) -> Any:
        """Chroma's client has no setting for a timeout, so each request gets a thread."""
        import chromadb  # noqa: F401 (its import must not count against the timeout)
        import httpx

        def send() -> None:
            try:
                reply.set_result(self._send_connected(collection, method, **arguments))
            except Exception as error:
                reply.set_exception(error)

        if time.monotonic() < self._silent_until:
            raise self._unavailable()
        reply = Future[Any]()
        threading.Thread(target=send, daemon=True).start()
        try:
            return reply.result(_TIMEOUT)
        except (TimeoutError, httpx.TransportError) as error:
            if isinstance(error, TimeoutError):
                self._silent_until = time.monotonic() + _REST_AFTER_TIMEOUT
            raise self._unavailable() from error

    def _send_connected(self, collection: str, method: str, **arguments: Any) -> Any:
        import chromadb
        import httpx

        if self._connected_in != os.getpid():
            settings = chromadb.Settings(anonymized_telemetry=False)
            try:
                self._client = chromadb.HttpClient(self._url, settings=settings)
            except Exception as error:
                raise self._unavailable() from error
            self._connected_in = os.getpid()
        # A connection may be from before a restart, and every request is safe to repeat.
        with suppress(httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError):
            return super()._send(collection, method, **arguments)
        return super()._send(collection, method, **arguments)

    def _unavailable(self) -> AgentError:
        return AgentError(
            f"The memory server at {self._place} does not answer; check that `chroma run` is up.",
            code="memory_unavailable",
            retryable=True,
        )


def _entries(ids: Sequence[str], metadatas: Any, vectors: Any = None) -> Iterator[Entry]:
    for number, id in enumerate(ids):
        yield Entry(
            id, () if vectors is None else vectors[number].tolist(), metadatas[number] or {}
        )
