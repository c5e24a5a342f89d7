"""What the application's own functions may know about a run."""

from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from ai_sdk.core.execution import ReasoningTrace
from ai_sdk.core.messages import Message
from ai_sdk.core.report import traces_with_programs
from ai_sdk.core.state import RunState

Deps = TypeVar("Deps")


@dataclass(frozen=True, kw_only=True)
class RunContext(Generic[Deps]):
    """A read-only view of a run. `step` is the model turn under way, counted from 1."""

    deps: Deps
    scope: str | None
    session_id: str
    run_id: str
    task: str
    step: int
    _state: RunState = field(repr=False)

    @property
    def history(self) -> list[Message]:
        """The session's earlier turns, without those that a compaction has dropped."""
        return [replace(message, tag=None) for message in self._state.earlier_turns()]

    @property
    def traces(self) -> list[ReasoningTrace]:
        """A copy of the run's traces so far, with the calls that its programs made."""
        return [trace.model_copy(deep=True) for trace in traces_with_programs(self._state.caller)]


@dataclass(frozen=True, kw_only=True)
class ToolContext(RunContext[Deps]):
    """Passed to a tool parameter of this type, which the model never sees."""

    call_id: str

    def report(self, text: str) -> None:
        """Tell the run's listeners how the work is going. The model does not hear it."""
