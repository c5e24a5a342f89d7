"""`local/<hub id or folder>`: passes requests to the model's thread, and its text back."""

from __future__ import annotations

import asyncio
import functools
import threading
from typing import TYPE_CHECKING

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError
from ai_sdk.core.model import TOOLS_UNSUPPORTED, ModelReply, ModelRequest
from ai_sdk.llm.backend import Backend, OnText
from ai_sdk.llm.local.sampling import Sampling
from ai_sdk.llm.model import Model
from ai_sdk.llm.wire import is_text

if TYPE_CHECKING:
    from ai_sdk.llm.local.engine import Engine

_loading = threading.Lock()


class LocalBackend(Backend):
    is_remote = False
    supports_tools = False

    def __init__(self, model: Model) -> None:
        self._source = model.name.removeprefix("local/")
        super().__init__(model, f"local/{self._source}")
        self.prices = model.prices or (0.0, 0.0)
        self._engine: Engine | None = None

    async def prepare(self) -> None:
        if self._engine is None:
            self._engine = await in_thread(_shared_engine, self._source)
            known = filter(None, (self.context_window, self._engine.window))
            self.context_window = min(known, default=None)

    def takes(self, media_type: str) -> bool:
        return is_text(media_type)

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        if request.tools:
            message = f'{self.name} makes no native tool calls: use with_protocol("text").'
            raise AgentError(message, code=TOOLS_UNSUPPORTED)
        assert self._engine, "the route prepares a back end before it calls it"
        loop, abandoned = asyncio.get_running_loop(), threading.Event()
        pieces: asyncio.Queue[str | None] = asyncio.Queue()

        def write(text: str) -> None:
            loop.call_soon_threadsafe(pieces.put_nowait, text)

        job = self._engine.submit(request, Sampling.of(request), write, abandoned)
        reply = asyncio.wrap_future(job)
        reply.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                if on_text:
                    await on_text(piece)
            return reply.result()
        finally:
            abandoned.set()
            reply.cancel()


def _shared_engine(source: str) -> Engine:
    """A model is loaded once in a process, however many agents use it."""
    with _loading:
        return _engine(source)


@functools.cache
def _engine(source: str) -> Engine:
    from ai_sdk.llm.local.engine import Engine

    return Engine(source)
