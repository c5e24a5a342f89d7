"""A model that plays a script."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, Self, TypeAlias

from pydantic_core import to_json

from ai_sdk.core.bridge import resolve
from ai_sdk.core.messages import ToolCall
from ai_sdk.core.model import ModelBackend, ModelReply, ModelRequest

Reply: TypeAlias = str | ToolCall | Sequence[ToolCall] | ModelReply | BaseException
Turn: TypeAlias = Reply | Callable[[ModelRequest], Reply | Awaitable[Reply]]


class ScriptedModel(ModelBackend):
    """Plays its turns in order, and keeps each request in `requests`.

    A turn is a text, a `ScriptedModel.call(...)`, a list of calls made together, a `ModelReply`,
    an exception to raise, or a function from the request to one of these. Pass the turns one by
    one or as a single list. A call after the last turn raises `AssertionError`, as does leaving
    a `with` block before every turn was played.
    """

    is_scripted = True

    def __init__(
        self,
        *turns: Turn | Sequence[Turn],
        name: str = "scripted",
        context_window: int | None = None,
        prices: tuple[float, float] | None = None,
        supports_tools: bool = True,
    ) -> None:
        script = turns[0] if len(turns) == 1 and isinstance(turns[0], list | tuple) else turns
        self.name = name
        self.context_window = context_window
        self.prices = prices
        self.supports_tools = supports_tools
        self.requests: list[ModelRequest] = []
        self._turns: deque[Any] = deque(script)
        self._unexpected: str | None = None

    @staticmethod
    def call(tool: str, /, **arguments: Any) -> ToolCall:
        """A turn that calls `tool`."""
        return ToolCall("", tool, to_json(arguments).decode())

    async def complete(
        self, request: ModelRequest, on_text: Callable[[str], Awaitable[None]] | None = None
    ) -> ModelReply:
        self.requests.append(replace(request, messages=tuple(request.messages)))
        number = len(self.requests)
        if not self._turns:
            last = request.messages[-1].content if request.messages else ""
            self._unexpected = f"The script has no turn for model call {number}: {last[:300]!r}"
            raise AssertionError(self._unexpected)
        turn = self._turns.popleft()
        reply = _as_reply(await resolve(turn(request)) if callable(turn) else turn, number)
        if on_text:
            for word in re.findall(r"\S+\s*|\s+", reply.content):
                await on_text(word)
        return reply

    def assert_done(self) -> None:
        """Raise `AssertionError` if a turn is left, or a call came after the last."""
        if self._unexpected:
            raise AssertionError(self._unexpected)
        if self._turns:
            raise AssertionError(f"The script has unused turns: {list(self._turns)!r}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.assert_done()


def _as_reply(turn: object, number: int) -> ModelReply:
    if isinstance(turn, BaseException):
        raise turn
    if isinstance(turn, ModelReply):
        return turn
    if isinstance(turn, str):
        return ModelReply(turn)
    calls: Sequence[Any] = turn if isinstance(turn, list | tuple) else [turn]
    if not all(isinstance(call, ToolCall) for call in calls):
        raise AssertionError(f"Turn {number} is no text, call, reply or exception: {turn!r}")
    numbered = (replace(it, id=it.id or f"call_{number}_{i}") for i, it in enumerate(calls, 1))
    return ModelReply(tool_calls=tuple(numbered))
