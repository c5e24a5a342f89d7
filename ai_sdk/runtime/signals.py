"""What the loop, its hooks and its observers say to each other."""

from collections.abc import Callable
from typing import Literal

from ai_sdk.core.errors import ToolError
from ai_sdk.core.events import Event
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.outcomes import Outcome
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step

Stage = Literal["input", "tool_arguments", "tool_result", "output"]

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
