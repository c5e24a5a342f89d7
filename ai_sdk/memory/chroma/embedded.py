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


class Embedded(Chroma):
    """For one thread at a time."""

    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder))
        self._folder = folder
        self._engine: Engine | EngineProcess | None = None

    def erase_deleted(self) -> None:
        self._request("", "erase")

    def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.close()

    def _send(self, collection: str, method: str, **arguments: Any) -> Any:
        from ai_sdk.memory.chroma.engine import Engine
        from ai_sdk.memory.chroma.process import EngineProcess

        is_long = method in ("upsert", "delete", "drop") and self._may_take_long(**arguments)
        must_move = is_long and isinstance(self._engine, Engine)
        if must_move or (isinstance(self._engine, EngineProcess) and self._engine.has_ended):
            self.close()
        self._engine = self._engine or (EngineProcess if is_long else Engine)(self._folder)
        try:
            return self._engine.send(collection, method, **arguments)
        except KeyError:
            raise NoCollection from None

    def _may_take_long(self, ids: Sequence[str] = (), metadatas: Any = (), **_: Any) -> bool:
        texts = (text or "" for fields in metadatas for text in (fields or {}).values())
        file = self._folder / "chroma.sqlite3"
        is_large = file.exists() and file.stat().st_size > _SMALL_FILE
        return is_large or len(ids) > _FEW_ENTRIES or sum(map(len, texts)) > _LITTLE_TEXT
