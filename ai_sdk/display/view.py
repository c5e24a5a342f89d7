"""A run arranged for reading: grouped by step, with why it ended and where it went wrong."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise, takewhile
from typing import Any

from ai_sdk.core.execution import INTERRUPTED, Execution, ReasoningTrace, ReflectionResult
from ai_sdk.core.report import execution_of
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.display import words

# A run with no recorded end is one of these, by whether a process holds its session.
RUNNING, UNFINISHED = "running", "unfinished"

_RESUME = "Resume the session: no finished step is repeated."
# For each status: its tone, what happened, and what to try.
_ENDINGS = {
    "completed": ("good", "Completed", ""),
    RUNNING: ("busy", "Running", ""),
    "paused": ("busy", "Waiting for approval", "Resume the session, approving or denying each."),
    "low_confidence": (
        "warn",
        "The answer was not trusted",
        "Check the answer against the observations. If it is right, lower the threshold.",
    ),
    "max_iterations": (
        "warn",
        "It ran out of steps",
        "If it was making progress, allow more iterations. If not, make the tools' "
        "descriptions and errors say what to do next.",
    ),
    "stalled": (
        "warn",
        "It stopped making progress",
        "Make the tools' results say what to do next, or teach its memory one correct run.",
    ),
    "budget_exceeded": ("warn", "It used up its budget", "Raise the budget, or narrow the task."),
    "blocked": ("bad", "It was blocked", ""),
    "failed": ("bad", "The run failed", f"Mend the cause. {_RESUME}"),
    "cancelled": ("plain", "It was cancelled", _RESUME),
    UNFINISHED: ("bad", "It never ended", _RESUME),
}
STATUSES = tuple(_ENDINGS)
UNSCORED = (RUNNING, UNFINISHED, *INTERRUPTED)  # such a run has no confidence to show yet
_NOT_WRONG = ("completed", RUNNING, "paused", "cancelled")
_SOUND = 0.75  # above this, a step's doubts are only what is left of earlier trouble


def tone(status: str) -> str:
    """One of good, busy, warn, bad and plain."""
    return _ENDINGS[status][0] if status in _ENDINGS else "plain"


@dataclass
class StepView:
    """One model turn. `log` has what an `Execution` lacks, such as latencies and files."""

    traces: list[ReasoningTrace]
    log: Step | None = None

    @property
    def number(self) -> int:
        return self.traces[0].step

    @property
    def reflection(self) -> ReflectionResult | None:
        return self.traces[0].reflection

    @property
    def confidence(self) -> float | None:
        """`None` until the step is scored."""
        first = self.traces[0]
        return first.confidence if first.confidence or first.doubts or first.reflection else None

    @property
    def doubts(self) -> list[str]:
        """What the evidence and the judge hold against the step."""
        doubts, verdict = self.traces[0].doubts, self.reflection
        if verdict is None or verdict.quality == "good":
            return doubts
        issues = (f"{it.rstrip('.')}." for it in verdict.issues)
        # A small judge often only repeats the doubts that it was shown.
        return [*doubts, *(f"Judge: {it}" for it in issues if it not in doubts)]

    @property
    def is_troubled(self) -> bool:
        is_doubted = bool(self.doubts) and (self.confidence or 0.0) < _SOUND
        alarmed = self.reflection is not None and self.reflection.trigger != "interval"
        return is_doubted or alarmed or any(trace.is_error for trace in self.traces)

    @property
    def latency(self) -> dict[str, float]:
        """Seconds by who took them. Parallel calls are summed."""
        if self.log is None:
            return {}
        return {
            "model": self.log.reply.duration,
            "tools": sum(result.duration for result in self.log.results.values()),
            "judge": self.log.reflected.duration if self.log.reflected else 0.0,
        }

    @property
    def suspect(self) -> ReasoningTrace:
        """The call that failed, or else the first."""
        return next((trace for trace in self.traces if trace.is_error), self.traces[0])


@dataclass
class RunView:
    """An execution, and optionally the state that it came from."""

    execution: Execution[Any]
    log: RunState | None = None
    is_live: bool = False  # a process is at work on it

    @classmethod
    def of(cls, run: RunState, is_live: bool = False) -> RunView:
        return cls(execution_of(run), run, is_live)

    @property
    def status(self) -> str:
        if self.log and self.log.ended is None:
            return RUNNING if self.is_live else UNFINISHED
        return self.execution.status.value

    @property
    def headline(self) -> str:
        return _ENDINGS[self.status][1]

    @property
    def reason(self) -> str:
        if self.status == UNFINISHED:
            return "No process is at work on this run: its process died, or no worker took it up."
        return "" if self.status == RUNNING else self.execution.error or ""

    @property
    def advice(self) -> str:
        return _ENDINGS[self.status][2]

    @property
    def confidence(self) -> float | None:
        return None if self.status in UNSCORED else self.execution.confidence

    @cached_property
    def steps(self) -> list[StepView]:
        logs = {step.number: step for step in self.log.steps} if self.log else {}
        by_step = groupby(self.execution.traces, lambda trace: trace.step)
        return [StepView(list(traces), logs.get(number)) for number, traces in by_step]

    @cached_property
    def children(self) -> list[RunView]:
        if self.log is None:
            return [RunView(child) for child in self.execution.children]
        pairs = zip(self.execution.children, self.log.children, strict=True)
        return [RunView(child, log, self.status == RUNNING) for child, log in pairs]

    @cached_property
    def children_by_call(self) -> dict[str | None, list[RunView]]:
        """Under `None` are those whose call is not known."""
        grouped: dict[str | None, list[RunView]] = {}
        for child in self.children:
            grouped.setdefault(child.log.started.call_id if child.log else None, []).append(child)
        return grouped

    def task_of(self, child: RunView) -> str:
        """A plan step's own task, without the background that its run was given."""
        steps = self.execution.plan.steps if self.execution.plan else []
        tasks = (it.task for it in steps if it.execution_id == child.execution.id)
        return next(tasks, child.execution.task)

    @cached_property
    def longest_step(self) -> float:
        return max((sum(step.latency.values()) for step in self.steps), default=0.0)

    @cached_property
    def drops(self) -> list[StepView]:
        """The steps that lowered confidence for a reason."""
        scored = [step for step in self.steps if step.confidence is not None]
        levels = pairwise([1.0, *(step.confidence or 0.0 for step in scored)])
        fell = (now < before for before, now in levels)
        return [step for step, down in zip(scored, fell, strict=True) if down and step.doubts]

    @cached_property
    def wrong_step(self) -> StepView | None:
        """Where the trouble began that the run never got out of."""
        if self.status in _NOT_WRONG:
            return None
        if last_streak := list(takewhile(lambda step: step.is_troubled, reversed(self.steps))):
            return last_streak[-1]
        if self.status in ("failed", UNFINISHED, "blocked"):  # earlier slips did not cause these
            return None
        return next((step for step in self.steps if step.is_troubled), None)

    @property
    def figures(self) -> dict[str, str]:
        usage = self.execution.usage
        return {
            "Confidence": words.score(self.confidence),
            "Steps": words.count(len(self.steps)),
            "Duration": words.seconds(self.execution.duration),
            "Model calls": words.count(usage.model_calls),
            "Tokens": words.count(usage.total_tokens),
            "Cost": words.dollars(usage.cost),
        }
