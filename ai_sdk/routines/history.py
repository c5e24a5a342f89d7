"""A task and the calls made for it, in one shape for a past episode and for a run under way."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any

from ai_sdk.checks.derivation.dates import today_in
from ai_sdk.core.execution import ReasoningTrace
from ai_sdk.core.outcomes import Outcome, outcome_of
from ai_sdk.core.traces import traces_of
from ai_sdk.routines.rows import Row, rows_in
from ai_sdk.routines.task import Task, read_task
from ai_sdk.routines.text import as_text
from ai_sdk.routines.toolset import Toolset
from ai_sdk.runtime.run import Run


@dataclass(frozen=True, eq=False)
class Call:
    tool: str
    arguments: dict[str, Any]
    result: str = ""
    outcome: Outcome = "ok"
    is_write: bool = False
    step: int = 0

    @cached_property
    def rows(self) -> list[Row]:
        return rows_in(self.result) if self.outcome == "ok" else []

    @cached_property
    def cells(self) -> dict[str, list[tuple[Row, str]]]:
        """For each value in its rows, the rows and fields that hold it."""
        cells = defaultdict(list)
        for row in self.rows:
            for name, value in row.items():
                cells[as_text(value)].append((row, name))
        return dict(cells)

    @cached_property
    def values(self) -> set[str]:
        """Its arguments, in the form in which values are compared."""
        return set(map(as_text, self.arguments.values()))

    @cached_property
    def key(self) -> str:
        """The same for two calls that ask the same."""
        return repr((self.tool, sorted(self.arguments.items())))

    def is_like(self, other: "Call") -> bool:
        return self.key == other.key

    @property
    def worked(self) -> bool:
        return self.outcome == "ok" or (self.outcome == "empty" and not self.is_write)


@dataclass(frozen=True, eq=False)
class History:
    task: Task
    calls: Sequence[Call]

    @classmethod
    def of(
        cls, task: str, today: date, traces: Iterable[ReasoningTrace], writing: Container[str]
    ) -> "History":
        finished = (trace for trace in traces if trace.action and trace.observation is not None)
        return cls(read_task(task, today), [_call(trace, writing) for trace in finished])

    @classmethod
    def of_run(cls, run: Run) -> "History":
        state = run.state
        today = today_in(run.system_prompt) or datetime.fromtimestamp(state.started.at, UTC).date()
        return cls.of(state.own_task, today, traces_of(state), Toolset.of(run).writing)

    def before(self, call: Call) -> "History":
        return History(self.task, self.calls[: self.calls.index(call)])

    @property
    def writes(self) -> list[Call]:
        return [call for call in self.calls if call.is_write and call.worked]

    @property
    def reads(self) -> list[Call]:
        return [call for call in self.calls if not call.is_write and call.worked]


def given(arguments: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (arguments or {}).items() if value not in (None, "")}


def _call(trace: ReasoningTrace, writing: Container[str]) -> Call:
    tool, result = trace.action or "", trace.observation or ""
    is_write = tool in writing
    as_read = "failed" if trace.is_error else outcome_of(result, "write" if is_write else "read")
    outcome = trace.outcome or as_read
    return Call(tool, given(trace.action_input), result, outcome, is_write, trace.step)
