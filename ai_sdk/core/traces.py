"""Derives the traces that users read from a run's steps."""

from collections.abc import Iterator
from typing import Any

from ai_sdk.core.execution import ReasoningTrace
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step


def traces_of(run: RunState) -> list[ReasoningTrace]:
    return [trace for step in run.steps for trace in _step_traces(step)]


def _step_traces(step: Step) -> Iterator[ReasoningTrace]:
    reply = step.reply
    shared: dict[str, Any] = {
        "step": step.number,
        "thought": reply.thought,
        "stop_reason": reply.stop_reason,
        "confidence": step.confidence,
        "doubts": step.score.doubts if step.score else (),
        "reflection": step.reflected.reflection if step.reflected else None,
    }
    for action in step.actions:
        result = step.results.get(action.id)
        yield ReasoningTrace(
            action=action.tool,
            action_input=action.arguments,
            observation=result.observation if result else None,
            is_error=result.is_error if result else False,
            outcome=result.outcome if result else None,
            **shared,
        )
    if not reply.actions:
        told = step.advice.text if step.advice and not reply.problem else reply.problem
        is_error = told is not None or reply.answer is None
        yield ReasoningTrace(answer=reply.answer, observation=told, is_error=is_error, **shared)
