"""Derives what users read from a run's state: its `Execution`, its plan and its traces."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from ai_sdk.core.execution import (
    Approval,
    Background,
    Execution,
    ExecutionStatus,
    Plan,
    PlanStep,
    PlanStepState,
    ReasoningTrace,
)
from ai_sdk.core.records import CallChecked, Ended, Reflected
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step

_NO_END = Ended(
    status=ExecutionStatus.FAILED,
    error="The run has no recorded end: it is still running, or its process died. "
    "In that case, resume its session.",
)


def execution_of(run: RunState, ended: Ended | None = None) -> Execution[Any]:
    """The run as it stands, or as it will once `ended` is recorded. Its output is text."""
    ended = ended or run.ended or _NO_END
    answerer = run.handoffs[-1] if run.handoffs else run.started
    execution: Execution[Any] = Execution(
        id=run.id,
        session_id=run.session_id,
        agent_id=run.started.agent_id,
        agent_name=run.started.agent_name,
        answered_by=answerer.agent_name,
        scope=run.started.scope,
        task=run.started.task,
        status=ended.status,
        final_output=ended.output,
        confidence=ended.confidence,
        confidence_threshold=answerer.confidence_threshold,
        traces=traces_of(run),
        reflections=[review.reflection for step in run.steps for review in step.reviews],
        recalled=list(run.recalled.episodes) if run.recalled else [],
        program=run.started.program.program.source if run.started.program else None,
        children=[execution_of(child) for child in run.children],
        pending=[
            Approval.model_validate(request, from_attributes=True) for request in run.pending()
        ],
        plan=plan_of(run),
        usage=run.usage,
        error=ended.error,
        warnings=run.warnings,
        started_at=datetime.fromtimestamp(run.started.at, UTC),
        duration=run.duration,
    )
    if run.prompt:
        checked = (call for step in run.steps for call in step.checks.values())
        writing = frozenset(call.tool for call in checked if call.effect == "write")
        execution._background = Background(run.prompt.instructions or run.prompt.system, writing)
    return execution


def plan_of(run: RunState) -> Plan | None:
    if not run.plans:
        return None
    steps: dict[str, PlanStepState] = {}
    for plan in run.plans:
        steps = {id: step for id, step in steps.items() if step.status == "completed"}
        is_over = any(plan.call_id in step.results for step in run.steps)
        for step in plan.steps:
            steps.setdefault(step.id, _progress(step, run.child(plan.call_id, step.id), is_over))
    return Plan(steps=list(steps.values()), replans=len(run.plans) - 1)


def _progress(step: PlanStep, child: RunState | None, plan_is_over: bool) -> PlanStepState:
    fields = step.model_dump()
    if child is None:
        return PlanStepState(**fields, status="skipped" if plan_is_over else "pending")
    if child.ended is None:
        return PlanStepState(**fields, status="running", execution_id=child.id)
    if child.ended.status is ExecutionStatus.COMPLETED:
        output = child.ended.output
        return PlanStepState(**fields, status="completed", execution_id=child.id, output=output)
    if child.ended.status is ExecutionStatus.PAUSED:
        return PlanStepState(**fields, status="paused", execution_id=child.id)
    return PlanStepState(**fields, status="failed", execution_id=child.id, output=child.ended.error)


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
