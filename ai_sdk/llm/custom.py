"""A user's own `ModelBackend`, as the route sees it."""

import asyncio

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import ToolCall
from ai_sdk.core.model import ModelBackend, ModelReply, ModelRequest
from ai_sdk.llm.backend import Backend
from ai_sdk.llm.pieces import Pieces


class CustomBackend(Backend):
    def __init__(self, own: ModelBackend) -> None:
        self.name = own.name
        self._own = own

    @property
    def context_window(self) -> int | None:
        return self._own.context_window

    @property
    def prices(self) -> tuple[float, float] | None:
        return self._own.prices

    @property
    def supports_tools(self) -> bool:
        return self._own.supports_tools

    async def prepare(self) -> None:
        pass

    async def complete(self, request: ModelRequest, pieces: Pieces | None) -> ModelReply:
        async def on_text(text: str) -> None:
            assert pieces
            pieces.heard()
            pieces.write(text)
            await asyncio.sleep(0)

        await asyncio.sleep(0)  # a back end that never waits must not starve the other tasks
        reply = await self._own.complete(request, on_text if pieces else None)
        if wanted := _wanted_instead(reply):
            raise ConfigurationError(f"The back end {self.name} must return {wanted}.")
        self.name = self._own.name  # it may name the model that answered
        if pieces:
            pieces.think(reply.thinking)
        return reply


def _wanted_instead(reply: ModelReply) -> str | None:
    """A provider's own word, such as `max_tokens`, would pass a cut reply off as a whole one."""
    if not isinstance(reply, ModelReply):
        return f"a ModelReply, not a {type(reply).__name__}"
    if not (isinstance(reply.content, str) and isinstance(reply.thinking, str)):
        return 'text as the content and the thinking, or "" for none'
    if reply.stop_reason not in ("end", "length", "refusal"):
        return f"'end', 'length' or 'refusal' as the stop_reason, not {reply.stop_reason!r:.80}"
    for call in reply.tool_calls:
        if not (isinstance(call, ToolCall) and isinstance(call.arguments, str)):
            return "ToolCalls whose arguments are JSON text"
    return None
