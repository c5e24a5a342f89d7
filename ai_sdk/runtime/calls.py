"""The context that the executor hands to a tool."""

from dataclasses import dataclass
from typing import Any

from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.runtime.run import Run


@dataclass(frozen=True, kw_only=True)
class RunningCall(ToolContext[Any]):
    """A `ToolContext` with the live run behind it, for the SDK's own tools."""

    run: Run


def running_call(context: object) -> RunningCall:
    if not isinstance(context, RunningCall):
        raise ConfigurationError(f"Expected a running tool's ToolContext, not {context!r:.80}.")
    return context
