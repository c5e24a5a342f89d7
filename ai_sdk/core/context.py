"""What the application's own functions may know about a run, and what its policy answers."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar

from ai_sdk.core.doubts import Doubt, ValueSource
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


@dataclass(frozen=True)
class PolicyRequest:
    """A call whose arguments are valid and which has not run yet.

    Attributes:
        doubts: What the checks found, and the judge's objection if it has one.
        sources: Where each checked value in the arguments came from.
    """

    tool: str
    arguments: dict[str, Any]
    side_effect: bool
    session_id: str
    scope: str | None
    deps: Any
    doubts: tuple[Doubt, ...] = ()
    confidence: float = 1.0
    sources: tuple[ValueSource, ...] = ()


@dataclass(frozen=True)
class Decision:
    """A policy's answer."""

    kind: Literal["allow", "deny", "ask"]
    message: str = ""

    @classmethod
    def allow(cls) -> Decision:
        """Run the call."""
        return cls("allow")

    @classmethod
    def deny(cls, message: str = "") -> Decision:
        """Refuse the call; the model hears `message`."""
        return cls("deny", message)

    @classmethod
    def ask(cls, message: str = "") -> Decision:
        """Pause the run until a person, who is shown `message`, approves or denies the call."""
        return cls("ask", message)


Policy = Callable[[PolicyRequest], Decision | Awaitable[Decision]]
