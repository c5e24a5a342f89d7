"""How reflection, memory and guardrails take part in the loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from ai_sdk.core.errors import ToolError
from ai_sdk.core.events import Event
from ai_sdk.core.execution import Execution, ExecutionStatus
from ai_sdk.core.messages import Action
from ai_sdk.core.outcomes import Outcome
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step

if TYPE_CHECKING:
    from ai_sdk.runtime.run import Run

Stage = Literal["input", "tool_arguments", "tool_result", "output"]
WITHHELD = "[withheld by a guardrail]"

# Logs, metrics and spans. An observer also hears the run's descendants, once however many of
# their agents have an equal one, and gets the state of the run that the event belongs to.
Observer = Callable[[Event, RunState], None]


class Stop(Exception):
    """Ends the run with a status that is no failure of the run itself."""

    def __init__(self, status: ExecutionStatus, reason: str, best: Step | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.best = best  # the step whose answer is given back all the same


class CallError(ToolError):
    """A call has no result, for a reason other than the tool's own failure."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


class Hook:
    """Acts on a run by appending records or raising `Stop`, and keeps no state of its own.

    A resumed run calls `start` again, and `after_step` for its last step, so a hook first
    looks in `run.state` for what it has already recorded. A handoff calls `start` too.
    """

    screens_output = False  # if so, no text is streamed before `screen` has seen it
    screens_arguments = False  # if so, `screen` sees each text among a call's arguments

    async def start(self, run: Run) -> None:
        """Before the first step."""

    async def screen(self, run: Run, stage: Stage, text: str) -> str:
        """Before text is recorded: return it, rewritten or not, or raise `Stop`."""
        return text

    async def check_call(
        self, run: Run, step: Step, action: Action, arguments: dict[str, Any]
    ) -> None:
        """Once a call's `arguments` are validated, and before the policy sees it."""

    async def gate_call(self, run: Run, step: Step, action: Action) -> None:
        """Once the policy lets a call pass, and just before it runs: may raise `CallError`."""

    async def after_step(self, run: Run, step: Step) -> None:
        """After a step's calls have finished, and before its answer is accepted."""

    async def end(self, run: Run, execution: Execution[Any]) -> None:
        """Before the end is recorded, unless the run was paused, cancelled or hit an outage."""

    def for_child(self) -> Hook | None:
        """The hook that sub-agents inherit, if any."""
        return None

    def for_handoff(self) -> Hook | None:
        """The hook that goes on beside those of an agent that takes over, if any."""
        return self.for_child()
