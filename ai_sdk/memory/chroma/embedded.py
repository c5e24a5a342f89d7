"""Sends a folder's requests to its engine: in this process, until a write may take long."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ai_sdk.memory.chroma.base import Chroma, NoCollection

if TYPE_CHECKING:
    from ai_sdk.memory.chroma.engine import Engine
    from ai_sdk.memory.chroma.process import EngineProcess

# Within these, a write stalls the event loop for a few milliseconds only.
_FEW_ENTRIES = 32
_LITTLE_TEXT = 50_000
_SMALL_FILE = 16_000_000
_BRIEF_VISIT = 6  # writes; a process would cost one mark in the viewer half a second


class Embedded(Chroma):
    """For one thread at a time."""

    def __init__(self, folder: Path) -> None:
        from ai_sdk.memory.chroma.files import Files

        super().__init__(str(folder))
        self._folder, self._files = folder, Files(folder)
        self._engine: Engine | EngineProcess | None = None
        self._writes = 0
        self._cleared: set[tuple[str, str]] = set()

    def erase_deleted(self) -> None:
        self._request("", "erase")

    def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.close()

    def _send(self, collection: str, method: str, **arguments: Any) -> Any:
        is_write = method in ("upsert", "delete", "drop")
        engine = self._opened(apart=is_write and self._may_take_long(**arguments))
        if method == "erase":
            return self._files.erase_deleted()
        if method == "upsert":
            engine.send(collection, "prepare", added=len(arguments["ids"]))
        if is_write:
            self._files.before_write(collection)
        try:
            result = engine.send(collection, method, **arguments)
        except KeyError:
            raise NoCollection from None
        self._writes += is_write
        if method == "drop":
            self._files.remove_index(collection)
            self._cleared.clear()
        elif (collection, method) not in self._cleared:  # its index may just have been made
            self._cleared.add((collection, method))
            self._files.clear_free_slots(collection)
        return result

    def _opened(self, apart: bool) -> Engine | EngineProcess:
        from ai_sdk.memory.chroma.engine import Engine, engine_lock
        from ai_sdk.memory.chroma.process import EngineProcess

        must_move = apart and isinstance(self._engine, Engine)
        if must_move or (isinstance(self._engine, EngineProcess) and self._engine.has_ended):
            self.close()
        if self._engine is None:
            with engine_lock(self._folder):
                self._files.recover()
            self._engine = (EngineProcess if apart else Engine)(self._folder)
            self._files.guide_planner()
            self._cleared.clear()
        return self._engine

    def _may_take_long(self, ids: Sequence[str] = (), metadatas: Any = (), **_: Any) -> bool:
        texts = (text or "" for fields in metadatas for text in (fields or {}).values())
        is_large = self._writes >= _BRIEF_VISIT and self._files.size > _SMALL_FILE
        return is_large or len(ids) > _FEW_ENTRIES or sum(map(len, texts)) > _LITTLE_TEXT
