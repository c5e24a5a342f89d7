"""How a kind of task is done, as memory gives it and a run's log keeps it.

The fields are the stored format.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import model_validator


@dataclass(frozen=True)
class Origin:
    """Where an argument's value came from.

    Attributes:
        tool: The tool whose result held the value.
        field: The name that the value had in that result, if it had one.
    """

    kind: Literal["task", "result", "unknown"]
    tool: str = ""
    field: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_format_2(cls, data: Any) -> Any:
        """Those logs tell an origin's kind by its fields, and also know days and constants."""
        if not isinstance(data, dict) or "kind" in data:
            return data
        is_from_task = data.keys() <= {"form", "scale"}
        return data | {
            "kind": "result" if "tool" in data else "task" if is_from_task else "unknown"
        }

    def __str__(self) -> str:
        if self.kind == "result":
            return f"`{self.field}` from {self.tool}" if self.field else f"from {self.tool}"
        return "from the task" if self.kind == "task" else "worked out"


@dataclass(frozen=True)
class RoutineStep:
    """A call, with the origin of each of its `arguments` and their values in the `example`.

    `for_each` says that the run made this call several times, for the rows of a result.
    """

    tool: str
    arguments: dict[str, Origin] = field(default_factory=dict)
    example: dict[str, Any] = field(default_factory=dict)
    side_effect: bool = False
    for_each: bool = False

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}: {origin}" for name, origin in self.arguments.items())
        return f"{self.tool}({arguments})"


@dataclass(frozen=True)
class Habit:
    """In `confirmed` runs a write's argument had one of these `origins`; `failed` runs departed."""

    tool: str
    argument: str
    origins: tuple[Origin, ...]
    confirmed: int
    failed: int


@dataclass(frozen=True)
class Routine:
    """What confirmed runs taught about one kind of task.

    Attributes:
        example: The task of the run that `steps` follow, or a shared program's description.
        confirmed: How many runs of the kind were marked right; `failed`, how many wrong.
        condition: Only logs from before programs have one.
        habits: What the confirmed runs agree on, which `routine_departure` goes by.
        program: The source of the function that does such a task, if one was taught.
        name: That function's name, under which it is offered as a tool.
        id: What `memory.forget` takes to delete the program.
        runs: The ids of the runs that verified the program. A shared one names none.
        withdrawn: Why the program is no longer offered, or nothing.
    """

    example: str
    steps: tuple[RoutineStep, ...] = ()
    confirmed: int = 0
    failed: int = 0
    condition: dict[str, Any] | None = None
    habits: tuple[Habit, ...] = ()
    program: str | None = None
    name: str | None = None
    id: str | None = None
    scope: str | None = None
    runs: tuple[str, ...] = ()
    withdrawn: str = ""

    def describe(self) -> str:
        """Return the program's source or, without one, the steps as numbered lines."""
        numbered = (f"{number}. {step}" for number, step in enumerate(self.steps, 1))
        return self.program or "\n".join(numbered)
