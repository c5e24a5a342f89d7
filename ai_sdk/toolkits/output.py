"""Limits on how much a tool returns."""

from typing import Any

from ai_sdk.core.context import ToolContext
from ai_sdk.runtime.calls import running_call
from ai_sdk.runtime.compaction import observation_limit

DEFAULT_OUTPUT = 16_000
MAX_OUTPUT = 28_000  # with a tool's own notices, still under the executor's cap
_NOTICE_ROOM = 300


def room_for(context: ToolContext[Any] | None, reserved: int = 0) -> int:
    """Return how much text a result may have. The executor cuts the middle out of a longer one."""
    limit = observation_limit(running_call(context).run) if context else MAX_OUTPUT
    return max(min(limit - _NOTICE_ROOM - reserved, MAX_OUTPUT), _NOTICE_ROOM)


def is_for_program(context: ToolContext[Any] | None) -> bool:
    """Whether a program made the call. It needs plain data, whole, where a model gets pages."""
    return bool(context and running_call(context).run.agent.program)
