"""Chroma embedded in a folder."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.memory.chroma.base import Chroma
from ai_sdk.memory.chroma.cache import EntryCache
from ai_sdk.memory.store import Entry

if TYPE_CHECKING:
    from ai_sdk.memory.chroma.engine import Engine


class ChromaFolder(Chroma):
    """One engine and one lock a folder: two processes would corrupt it without an error."""

    _shared: ClassVar[dict[tuple[int, Path], ChromaFolder]] = {}
    _sharing: ClassVar[threading.RLock] = threading.RLock()

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock, Timeout

        super().__init__(str(folder))
        self._pid, self._folder = os.getpid(), folder
        self._users = 0
        self._engine: Engine | None = None
        self._turn = threading.RLock()  # SQLite would make them take turns too, by sleeping
        self._cache = EntryCache()
        self._erasing = folder / "ai-sdk.erasing"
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

    def get(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        with self._own_turn():
            missing = [id for id in dict.fromkeys(ids) if self._cache.lacks(collection, id)]
            found = {entry.id: entry for entry in super().get(collection, missing)}
            for id in missing:
                self._cache.add(collection, id, found.get(id))
            entries = [self._cache.get(collection, id) for id in ids]
            self._cache.trim()
        return [entry for entry in entries if entry]

    def erase_deleted(self) -> None:
        import sqlite3

        with self._opened() as engine:
            try:
                self._erasing.touch()  # if this is killed, the next process finishes it
                engine.erase_deleted()
                self._erasing.unlink()
            except (OSError, sqlite3.Error) as error:
                raise self._failure(error) from error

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
                self._engine, self._cache = None, EntryCache()
                self._lock.release()

    def _send(self, collection: str, method: str, **arguments: Any) -> Any:
        with self._opened() as engine:
            if method in ("upsert", "delete", "drop"):
                self._cache.discard(collection, arguments.get("ids"))
            return engine.send(collection, method, **arguments)

    @contextmanager
    def _opened(self) -> Iterator[Engine]:
        with self._own_turn():
            if not self._users:  # work that a run abandoned has woken up
                raise AgentError(f"The memory in {self._place} is closed.", code="memory_closed")
            if self._engine is None:
                from ai_sdk.memory.chroma.engine import Engine

                self._engine = Engine(self._folder)
                if self._erasing.exists():
                    self.erase_deleted()
            yield self._engine

    def _own_turn(self) -> threading.RLock:
        if self._pid != os.getpid():  # a forked child
            raise self._locked()
        return self._turn

    def _locked(self) -> AgentError:
        return AgentError(
            f"Another process has the memory in {self._place} open; to share it, start a server "
            f"with `chroma run --path {self._place}` and pass its address as url=.",
            code="memory_locked",
        )
