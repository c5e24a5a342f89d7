"""Chroma as a `VectorStore`: embedded in a folder, or behind `chroma run`."""

from __future__ import annotations

import os
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.memory.store import Entry, VectorStore, batches

_BATCH = 2_000  # Chroma refuses more than 5,461 at once
_PAGE = 25_000  # below SQLite's limit on variables
_REBUILDS = 5
_SERVER_TIMEOUT = 5.0
_REST_AFTER_TIMEOUT = 10.0  # so that not every waiting run sits out a timeout of its own


class _Chroma(VectorStore):
    def __init__(self, place: str) -> None:
        self._place = place
        self._client: Any = None
        self._connecting = threading.Lock()

    @abstractmethod
    def _connect(self) -> Any: ...

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except AgentError:
            raise
        except Exception as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> AgentError:
        return AgentError(
            f"Memory at {self._place} failed: {describe(error)}", code="memory_failed"
        )

    @contextmanager
    def _session(self) -> Iterator[Any]:
        """The client. A block that finds its collection missing ends there, without an error."""
        with self._connecting, self._guarded():
            self._client = self._client or self._connect()
        from chromadb.errors import NotFoundError

        with self._guarded(), suppress(NotFoundError):
            yield self._client

    def put(self, collection: str, entries: Sequence[Entry]) -> None:
        with self._session() as client:
            target = client.get_or_create_collection(
                collection, configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
            )
            for batch in batches(entries, _BATCH):
                target.upsert(
                    ids=[it.id for it in batch],
                    embeddings=[it.vector for it in batch],
                    metadatas=[dict(it.fields) or None for it in batch],
                )

    def get(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        entries: list[Entry] = []
        with self._session() as client:
            for batch in batches(ids, _BATCH):
                found = _read(client, collection, "get", batch, include=["embeddings", "metadatas"])
                fields = [it or {} for it in found["metadatas"]]
                entries += map(Entry, found["ids"], found["embeddings"], fields)
        return entries

    def ids(self, collection: str, where: tuple[str, str] | None = None) -> list[str]:
        ids: list[str] = []
        condition = dict([where]) if where else None
        with self._session() as client:
            source = _open(client, collection)
            while True:
                page = source.get(where=condition, limit=_PAGE, offset=len(ids), include=[])["ids"]
                ids += page
                if len(page) < _PAGE:
                    break
        return ids

    def nearest(self, collection: str, vector: Sequence[float], k: int) -> list[Entry]:
        with self._session() as client:
            found = _read(
                client, collection, "query", [vector], n_results=k, include=["embeddings"]
            )
            return list(map(Entry, found["ids"][0], found["embeddings"][0]))
        return []

    def delete(self, collection: str, ids: Sequence[str] | None = None) -> None:
        with self._session() as client:
            if ids is None:
                client.delete_collection(collection)
            for batch in batches(ids or (), _BATCH):
                _open(client, collection).delete(batch)

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()


class ChromaFolder(_Chroma):
    """One client and one lock a folder: two processes would corrupt it without an error."""

    _shared: ClassVar[dict[tuple[int, Path], ChromaFolder]] = {}
    _sharing: ClassVar[threading.RLock] = threading.RLock()

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock, Timeout

        super().__init__(str(folder))
        self._key = (os.getpid(), folder)
        self._users = 0
        self._lock = FileLock(folder / "ai-sdk.lock", thread_local=False)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout:
            raise self._locked() from None
        except OSError as error:
            raise ConfigurationError(
                f"Cannot keep memory in {folder}: {error.strerror}."
            ) from error

    @classmethod
    def shared(cls, path: str | os.PathLike[str]) -> ChromaFolder:
        """This process's store for the folder. Each call is matched by one `close`."""
        if "://" in str(path):
            raise ConfigurationError(f"{path} is an address, not a folder; pass it as url=.")
        folder = Path(path).expanduser().resolve()
        with cls._sharing:
            store = cls._shared.get((os.getpid(), folder)) or cls(folder)
            cls._shared[store._key] = store
            store._users += 1
            return store

    def _locked(self) -> AgentError:
        return AgentError(
            f"Another process has the memory in {self._place} open; to share it, start a server "
            f"with `chroma run --path {self._place}` and pass its address as url=.",
            code="memory_locked",
        )

    def _session(self) -> Any:
        if self._key[0] != os.getpid():  # a forked child
            raise self._locked()
        return super()._session()

    def _connect(self) -> Any:
        import chromadb

        return chromadb.PersistentClient(self._place, _settings())

    def close(self) -> None:
        with self._sharing:
            self._users -= 1
            if not self._users and self._key[0] == os.getpid():
                del self._shared[self._key]
                super().close()
                self._lock.release()


class ChromaServer(_Chroma):
    """A server that any number of processes share."""

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ConfigurationError(
                f"{url!r} is not a memory server's address; write it like http://localhost:8000."
            )
        super().__init__(url.rstrip("/"))
        self._silent_until = 0.0

    def _failure(self, error: Exception) -> AgentError:
        import httpx

        if isinstance(error, httpx.TimeoutException):
            self._silent_until = time.monotonic() + _REST_AFTER_TIMEOUT
        is_down = isinstance(error, httpx.TransportError)
        return self._unavailable() if is_down else super()._failure(error)

    def _unavailable(self) -> AgentError:
        return AgentError(
            f"The memory server at {self._place} does not answer; check that `chroma run` is up.",
            code="memory_unavailable",
            retryable=True,
        )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        if time.monotonic() < self._silent_until:
            raise self._unavailable()
        with super()._guarded():
            yield

    def _connect(self) -> Any:
        import httpx

        # Chroma's client has no setting for a timeout, and makes requests while it is built.
        if not httpx.get(f"{self._place}/api/v2/heartbeat", timeout=_SERVER_TIMEOUT).is_success:
            raise self._unavailable()
        import chromadb

        client = chromadb.HttpClient(self._place, settings=_settings())
        client._server._session.timeout = _SERVER_TIMEOUT
        return client


def _settings() -> Any:
    from chromadb.config import Settings

    return Settings(anonymized_telemetry=False)


def _open(client: Any, collection: str) -> Any:
    return client.get_collection(collection, embedding_function=None)


def _read(client: Any, collection: str, method: str, *args: Any, **options: Any) -> Any:
    """Chroma may drop a small index from its cache unsaved, and only a write rebuilds it."""
    from chromadb.errors import InternalError

    source = _open(client, collection)
    for _ in range(_REBUILDS):
        try:
            return getattr(source, method)(*args, **options)
        except InternalError as error:
            if "Nothing found on disk" not in str(error):
                raise
            source.delete(["no such entry"])
    return getattr(source, method)(*args, **options)
