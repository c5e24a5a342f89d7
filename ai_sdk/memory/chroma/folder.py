"""Chroma embedded in a folder."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.memory.chroma.cache import Cache
from ai_sdk.memory.chroma.embedded import Embedded
from ai_sdk.memory.store import Entry, VectorStore


class ChromaFolder(VectorStore):
    """One engine and one lock a folder: two processes would corrupt it without an error."""

    _shared: ClassVar[dict[tuple[int, Path], ChromaFolder]] = {}
    _sharing: ClassVar[threading.RLock] = threading.RLock()

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock, Timeout

        self._pid, self._folder = os.getpid(), folder
        self._users = 0
        self._chroma = Embedded(folder)
        self._cache = Cache(self._chroma)
        self._turn = threading.RLock()  # SQLite would make threads take turns too, by sleeping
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
            cls._shared[os.getpid(), folder] = store
            store._users += 1
            return store

    def put(self, collection: str, entries: Sequence[Entry]) -> None:
        with self._own_turn():
            self._cache.put(collection, entries)

    def get(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        with self._own_turn():
            return self._chroma.get(collection, ids)

    def _get_without_vectors(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        with self._own_turn():
            return self._cache.get(collection, ids)

    def ids(self, collection: str, where: tuple[str, str] | None = None) -> Sequence[str]:
        with self._own_turn():
            return self._cache.ids(collection, where)

    def nearest(self, collection: str, vector: Sequence[float], k: int) -> list[Entry]:
        with self._own_turn():
            return self._chroma.nearest(collection, vector, k)

    def delete(self, collection: str, ids: Sequence[str] | None = None) -> None:
        with self._own_turn():
            if ids is None or ids:
                self._cache.clear()
                self._chroma.delete(collection, ids)

    def erase_deleted(self) -> None:
        with self._own_turn():
            self._chroma.erase_deleted()

    def close(self) -> None:
        if self._pid != os.getpid():
            return
        with self._sharing:
            self._users -= 1
            if self._users:
                return
        with self._turn, self._sharing:
            if not self._users and self._lock.is_locked:
                del self._shared[self._pid, self._folder]
                self._chroma.close()
                self._cache.clear()
                self._lock.release()

    @contextmanager
    def _own_turn(self) -> Iterator[None]:
        if self._pid != os.getpid():  # a forked child
            raise self._locked()
        with self._turn:
            if not self._users:  # work that a run abandoned has woken up
                raise AgentError(f"The memory in {self._folder} is closed.", code="memory_closed")
            yield

    def _locked(self) -> AgentError:
        return AgentError(
            f"Another process has the memory in {self._folder} open; to share it, start a server "
            f"with `chroma run --path {self._folder}` and pass its address as url=.",
            code="memory_locked",
        )
