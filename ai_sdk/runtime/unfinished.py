"""Gives up a session's unfinished run, so that a new task can follow it."""

from collections.abc import Iterator
from dataclasses import replace

from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.outcomes import Outcome
from ai_sdk.core.records import ApprovalDecided, Ended, ToolFinished
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.runtime.executor import OUTCOME_UNKNOWN

_MOVED_ON = "A new task began before this call was approved."


def giving_up(run: RunState) -> Iterator[ApprovalDecided | ToolFinished | Ended]:
    """The records that give each open call a result, so that the conversation can go on."""
    if run.is_finished:
        return
    for child in run.children:
        yield from giving_up(child)
    records: list[ApprovalDecided | ToolFinished | Ended] = []
    for step in run.steps[-1:]:
        records.extend(_closing(step))
    if run.ended is None or run.ended.status is ExecutionStatus.PAUSED:
        records.append(Ended(status=ExecutionStatus.CANCELLED, error="A new task took its place."))
    # Stamped with the run's last moment: the time it lay idle is not part of its duration.
    for record in records:
        yield replace(record, run_id=run.id, parent_id=run.started.parent_id, at=run.latest_at)


def _closing(step: Step) -> Iterator[ApprovalDecided | ToolFinished]:
    outcome: Outcome
    for action in step.unfinished:
        if action.id in step.started:
            outcome, reason = "unknown", OUTCOME_UNKNOWN
        elif step.pending(action.id):
            yield ApprovalDecided(call_id=action.id, approved=False, reason=_MOVED_ON)
            outcome, reason = "denied", f"Denied. {_MOVED_ON}"
        else:
            outcome, reason = "denied", "Not run: the task was interrupted before this call."
        yield ToolFinished(
            step=step.number,
            call_id=action.id,
            tool=action.tool,
            observation=f"Error: {reason}",
            is_error=True,
            outcome=outcome,
        )
