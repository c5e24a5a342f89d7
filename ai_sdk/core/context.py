"""What a tool may know about the run that calls it."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ai_sdk.core.execution import ReasoningTrace
from ai_sdk.core.report import traces_of
from ai_sdk.core.state import RunState

Deps = TypeVar("Deps")


@dataclass(frozen=True)
class ToolContext(Generic[Deps]):
    """Passed to a tool parameter of this type, which the model never sees."""

    deps: Deps
    run_id: str
    session_id: str
    scope: str | None
    task: str
    step: int
    call_id: str
    _state: RunState = field(repr=False)
    _run: Any = field(repr=False)  # the runtime's own, for tools that start child runs

    @property
    def traces(self) -> list[ReasoningTrace]:
        """A copy of the run's traces so far."""
        return [trace.model_copy(deep=True) for trace in traces_of(self._state)]
