"""Chroma embedded in a folder."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.memory.chroma.base import Chroma, NoCollection
from ai_sdk.memory.chroma.cache import EntryCache
from ai_sdk.memory.store import Entry

if TYPE_CHECKING:
    from ai_sdk.memory.chroma.engine import Engine
    from ai_sdk.memory.chroma.process import EngineProcess

# Within these, a write stalls the event loop for a few milliseconds only.
_FEW_ENTRIES = 32
_LITTLE_TEXT = 50_000
_SMALL_FILE = 16_000_000


class ChromaFolder(Chroma):
    """One engine and one lock a folder: two processes would corrupt it without an error."""

    _shared: ClassVar[dict[tuple[int, Path], ChromaFolder]] = {}
    _sharing: ClassVar[threading.RLock] = threading.RLock()

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock, Timeout

        super().__init__(str(folder))
        self._pid, self._folder = os.getpid(), folder
        self._users = 0
        self._engine: Engine | EngineProcess | None = None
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
        with self._own_turn():
            self._erasing.touch()  # if this is killed, the next process finishes it
            self._request("", "erase")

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
                self._close_engine()
                self._cache = EntryCache()
                self._lock.release()

    def _send(self, collection: str, method: str, **arguments: Any) -> Any:
        with self._own_turn():
            if not self._users:  # work that a run abandoned has woken up
                raise AgentError(f"The memory in {self._place} is closed.", code="memory_closed")
            if is_write := method in ("upsert", "delete", "drop"):
                self._cache.discard(collection, arguments.get("ids"))
            engine = self._opened(apart=is_write and self._may_take_long(**arguments))
            if self._erasing.exists():
                engine.send("", "erase")
                self._erasing.unlink()
            try:
                return None if method == "erase" else engine.send(collection, method, **arguments)
            except KeyError:
                raise NoCollection from None

    def _may_take_long(self, ids: Sequence[str] = (), metadatas: Any = (), **_: Any) -> bool:
        texts = (text or "" for fields in metadatas for text in (fields or {}).values())
        file = self._folder / "chroma.sqlite3"
        is_large = file.exists() and file.stat().st_size > _SMALL_FILE
        return is_large or len(ids) > _FEW_ENTRIES or sum(map(len, texts)) > _LITTLE_TEXT

    def _opened(self, apart: bool) -> Engine | EngineProcess:
        """Once it has moved to a process of its own, the engine stays there."""
        from ai_sdk.memory.chroma.engine import Engine
        from ai_sdk.memory.chroma.process import EngineProcess

        if self._engine and (
            not self._engine.is_open or (apart and isinstance(self._engine, Engine))
        ):
            self._close_engine()
        self._engine = self._engine or (EngineProcess if apart else Engine)(self._folder)
        return self._engine

    def _close_engine(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.close()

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
