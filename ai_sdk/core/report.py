"""Derives an `Execution` from a run's state."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from ai_sdk.core.execution import Approval, Background, Execution, ExecutionStatus
from ai_sdk.core.plan import Plan, PlanStep, PlanStepState
from ai_sdk.core.records import Ended
from ai_sdk.core.state import RunState
from ai_sdk.core.traces import traces_of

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
