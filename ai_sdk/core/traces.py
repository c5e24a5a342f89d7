"""Derives the traces that users read from a run's steps."""

from collections.abc import Iterator
from typing import Any

from ai_sdk.core.execution import ReasoningTrace
from ai_sdk.core.records import CallChecked, Reflected
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step


def traces_of(run: RunState) -> list[ReasoningTrace]:
    return [trace for step in run.steps for trace in _step_traces(step)]


def traces_with_programs(run: RunState) -> Iterator[ReasoningTrace]:
    """A check or a filter that counts a tool's calls must also count those inside a program."""
    for step in run.steps:
        yield from _step_traces(step)
        for child in filter(None, (run.child(action.id) for action in step.actions)):
            if child.started.program:
                calls = (trace for trace in traces_of(child) if trace.action)
                yield from (trace.model_copy(update={"step": step.number}) for trace in calls)


def _step_traces(step: Step) -> Iterator[ReasoningTrace]:
    reply = step.reply
    for action in step.actions:
        result = step.results.get(action.id)
        yield ReasoningTrace(
            action=action.tool,
            action_input=action.arguments,
            observation=result.observation if result else None,
            is_error=result.is_error if result else False,
            outcome=result.outcome if result else None,
            **_common_fields(step, step.checks.get(action.id), step.call_reviews.get(action.id)),
        )
    if not reply.actions:
        told = step.advice.text if step.advice and not reply.problem else reply.problem
        is_error = told is not None or reply.answer is None
        fields = _common_fields(step)
        yield ReasoningTrace(answer=reply.answer, observation=told, is_error=is_error, **fields)


def _common_fields(
    step: Step, checked: CallChecked | None = None, call_review: Reflected | None = None
) -> dict[str, Any]:
    """What was found in a call before it ran comes first, and then what was found in its step."""
    score, review = step.score, call_review or step.reflected
    before = checked.doubts if checked else ()
    so_far = call_review or checked
    return {
        "step": step.number,
        "thought": step.reply.thought,
        "stop_reason": step.reply.stop_reason,
        "confidence": so_far.confidence if so_far and not score else step.confidence,
        "doubts": [*(doubt.reason for doubt in before), *(score.doubts if score else ())],
        "doubt_codes": [doubt.code for doubt in (*before, *(score.findings if score else ()))],
        "sources": [*(checked.sources if checked else ()), *(score.sources if score else ())],
        "reflection": review.reflection if review else None,
    }
