"""A step and its calls, arranged for reading."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

from ai_sdk.core import records as r
from ai_sdk.core.execution import PLAN_TOOL, ReasoningTrace, ReflectionResult
from ai_sdk.core.step import Step

_SOUND = 0.75  # From this confidence up, a doubt is no reason to blame a step.
_CARRIED_OVER = ("recent_setbacks", "poor_review")  # An earlier step caused these doubts.


@dataclass
class CallView:
    """A tool call. All but `trace` comes from the log, which an `Execution` lacks."""

    trace: ReasoningTrace
    id: str | None = None
    check: r.CallChecked | None = None
    review: r.Reflected | None = None
    approval: r.ApprovalRequested | None = None
    decision: r.ApprovalDecided | None = None
    result: r.ToolFinished | None = None
    before_edit: dict[str, Any] | None = None  # The model's arguments, if a person edited them.
    had_effect: bool = False
    is_external: bool = False  # The application gives its result.
    is_unjudged: bool = False  # The judge was due, but could not be asked.

    @classmethod
    def of(cls, trace: ReasoningTrace, step: Step, position: int) -> CallView:
        action = step.reply.actions[position]
        return cls(
            trace,
            id=action.id,
            check=step.checks.get(action.id),
            review=step.call_reviews.get(action.id),
            approval=step.approvals.get(action.id),
            decision=step.decisions.get(action.id),
            result=step.results.get(action.id),
            before_edit=None if action.arguments == trace.action_input else action.arguments,
            had_effect=any(effect.call_id == action.id for effect in step.effects),
            is_external=action.id in step.awaited,
            is_unjudged=action.id in step.unjudged,
        )

    @property
    def is_held(self) -> bool:
        return self.trace.outcome == "held"

    @property
    def doubts(self) -> list[str]:
        """The reasons that the checks and the judge gave against the call, before it ran."""
        found = [doubt.reason for doubt in self.check.doubts] if self.check else self.trace.doubts
        if self.review is None or self.review.objection:  # An objection is among the doubts.
            return found
        return _with_issues(found, self.review.reflection)


@dataclass
class StepView:
    """One model turn. `log` has what an `Execution` lacks, such as latencies and files."""

    traces: list[ReasoningTrace]
    log: Step | None = None

    @property
    def number(self) -> int:
        return self.traces[0].step

    @cached_property
    def calls(self) -> list[CallView]:
        traces = [trace for trace in self.traces if trace.action is not None]
        if self.log is None:
            return [CallView(trace) for trace in traces]
        return [CallView.of(trace, self.log, position) for position, trace in enumerate(traces)]

    @property
    def title(self) -> str:
        if not self.calls:
            return "Unusable reply" if self.traces[0].answer is None else "Answer"
        tools = dict.fromkeys(call.trace.action or "" for call in self.calls)
        return "The plan" if list(tools) == [PLAN_TOOL] else ", ".join(tools)

    @property
    def is_supplied(self) -> bool:
        """Whether the application made this turn, as with its own plan, and no model was asked."""
        return self.log is not None and not self.log.reply.usage.model_calls

    @property
    def reflection(self) -> ReflectionResult | None:
        """The verdict on the step. One on a call, before it ran, is that call's `review`."""
        if self.log is None:
            return next((trace.reflection for trace in self.traces if trace.reflection), None)
        return self.log.reflected.reflection if self.log.reflected else None

    @property
    def confidence(self) -> float | None:
        """The lowest confidence of its traces, or `None` until the step is scored."""
        lowest = min(trace.confidence for trace in self.traces)
        is_scored = self.log.score if self.log else lowest or self.findings
        return lowest if is_scored or self.reflection else None

    @cached_property
    def findings(self) -> dict[str, str]:
        """The checks' reasons, each with its code. A log of format 1 has no codes."""
        found: dict[str, str] = {}
        for trace in self.traces:
            found |= zip_longest(trace.doubts, trace.doubt_codes, fillvalue="")
        return found

    @property
    def doubts(self) -> list[str]:
        """What the checks and the judge hold against the step."""
        has_objection = "judge_objects" in self.findings.values()
        return _with_issues(list(self.findings), None if has_objection else self.reflection)

    @property
    def unexplained(self) -> list[str]:
        """The checks' reasons, except those that are already shown with a held call."""
        told = {reason for call in self.calls if call.is_held for reason in call.doubts}
        return [reason for reason in self.findings if reason not in told]

    @property
    def failed_tools(self) -> set[str]:
        return {trace.action for trace in self.traces if trace.action and trace.is_error}

    @property
    def is_troubled(self) -> bool:
        is_repeat = self.log is not None and self.log.is_repeat
        own = [doubt for doubt in self.doubts if self.findings.get(doubt) not in _CARRIED_OVER]
        is_doubted = bool(own) and (self.confidence or 0.0) < _SOUND
        alarmed = self.reflection is not None and self.reflection.trigger in ("error", "stall")
        return is_repeat or is_doubted or alarmed or self.suspect.is_error

    @property
    def latency(self) -> dict[str, float]:
        """The seconds that the model, the tools and the judge took. Parallel calls are summed."""
        if self.log is None:
            return {}
        return {
            "model": self.log.reply.duration,
            "tools": sum(result.duration for result in self.log.results.values()),
            "judge": sum(review.duration for review in self.log.reviews),
        }

    @property
    def suspect(self) -> ReasoningTrace:
        """The call that failed, or else the first."""
        return next((trace for trace in self.traces if trace.is_error), self.traces[0])


def since_recovery(steps: list[StepView]) -> list[StepView]:
    """Return the steps after the last one in which a tool that had failed worked again."""
    failing: set[str] = set()
    start = 0
    for position, step in enumerate(steps, 1):
        working = {trace.action for trace in step.traces if trace.outcome == "ok"}
        if failing & working and not step.failed_tools:
            start = position
        failing = failing.difference(working) | step.failed_tools
    return steps[start:]


def _with_issues(doubts: list[str], verdict: ReflectionResult | None) -> list[str]:
    if verdict is None or verdict.quality == "good":
        return doubts
    issues = (f"{issue.rstrip('.')}." for issue in verdict.issues)
    # A small judge often only repeats the doubts that it was shown.
    return [*doubts, *(f"Judge: {issue}" for issue in issues if issue not in doubts)]
