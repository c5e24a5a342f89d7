"""What an agent is asked, and what its run must satisfy."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.evals.checks import Check
from ai_sdk.tools import Tool


@dataclass(frozen=True)
class Task:
    """One thing to ask. It is passed when the run completes and every check holds.

    Attributes:
        checks: One check or several. Any function from an `Execution` to a bool is one.
        id: Names the task in the results; by default, the input does.
        kind: Tasks of one kind are also reported together.
        tools: Given to the agent for this task, beside its own.
    """

    input: str
    checks: Check | Sequence[Check]
    _: KW_ONLY
    id: str = ""
    kind: str = ""
    tools: Sequence[Tool[..., Any]] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.input, str) or not self.input.strip():
            raise ConfigurationError("A task needs an input: the text that the agent is given.")
        checks = checks_of(self)
        if not checks or not all(map(callable, checks)):
            raise ConfigurationError(
                f"The task {self.input!r:.80} needs a check, such as contains('Paris')."
            )
        object.__setattr__(self, "id", str(self.id) or self.input)


def checks_of(task: Task) -> Sequence[Check]:
    return task.checks if isinstance(task.checks, Sequence) else [task.checks]
