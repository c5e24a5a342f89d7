"""`local/<hub id or folder>`: passes requests to the model's thread, and its text back."""

from __future__ import annotations

import asyncio
import functools
import threading
from typing import TYPE_CHECKING

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError
from ai_sdk.core.model import TOOLS_UNSUPPORTED, ModelReply, ModelRequest
from ai_sdk.llm.backend import Backend, Chunks
from ai_sdk.llm.catalog import kind_of
from ai_sdk.llm.model import Model

if TYPE_CHECKING:
    from ai_sdk.llm.local.engine import Engine

_loading = threading.Lock()


class LocalBackend(Backend):
    provider = "local"
    has_timeout = False
    supports_tools = False

    def __init__(self, model: Model) -> None:
        self._model, self._source = model, model.name.removeprefix("local/")
        self.name = f"local/{self._source}"
        self._engine: Engine | None = None

    @property
    def context_window(self) -> int | None:
        known = self._model.context_window, self._engine.window if self._engine else None
        return min(filter(None, known), default=None)

    @property
    def prices(self) -> tuple[float, float]:
        return self._model.prices or (0.0, 0.0)

    async def prepare(self) -> None:
        self._engine = self._engine or await in_thread(_shared_engine, self._source)

    def takes(self, media_type: str) -> bool:
        return kind_of(media_type) == "text"

    async def complete(self, request: ModelRequest, chunks: Chunks) -> ModelReply:
        if request.tools:
            message = f'{self.name} makes no native tool calls: use with_protocol("text").'
            raise AgentError(message, code=TOOLS_UNSUPPORTED)
        assert self._engine, "the route prepares a back end before it calls it"
        request = self.without_unreadable(request)
        loop, abandoned = asyncio.get_running_loop(), threading.Event()

        def write(text: str) -> None:
            if chunks.listener:
                loop.call_soon_threadsafe(chunks.write, text)

        try:
            job = self._engine.submit(request, write, abandoned)
            return await asyncio.wrap_future(job)
        finally:
            abandoned.set()


def _shared_engine(source: str) -> Engine:
    """A model is loaded once in a process, however many agents use it."""
    with _loading:
        return _engine(source)


@functools.cache
def _engine(source: str) -> Engine:
    from ai_sdk.llm.local.engine import Engine

    return Engine(source)
