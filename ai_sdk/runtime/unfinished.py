"""What becomes of a session's unfinished run: its approvals are decided, or it is given up."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.outcomes import Outcome
from ai_sdk.core.records import ApprovalDecided, Ended, ToolFinished
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.runtime.executor import OUTCOME_UNKNOWN

_MOVED_ON = "A new task began before this call was approved."


def decisions_for(
    run: RunState, approve: Sequence[str], deny: Mapping[str, str]
) -> list[ApprovalDecided]:
    """The records for these approval ids. Repeating a decision, as a retry does, adds none."""
    if both := set(approve) & deny.keys():
        raise ConfigurationError(f"Both approved and denied: {', '.join(sorted(both))}.")
    pending = {request.id: request for request in run.pending()}
    earlier = dict(_earlier_decisions(run))
    decisions = []
    for id, approved in (dict.fromkeys(approve, True) | dict.fromkeys(deny, False)).items():
        if request := pending.get(id):
            decision = ApprovalDecided(
                call_id=request.call_id, approved=approved, reason=deny.get(id, "")
            )
            decisions.append(
                replace(
                    decision, run_id=request.run_id, parent_id=request.parent_id, at=time.time()
                )
            )
        elif earlier.get(id) is not approved:
            state = "was already decided otherwise" if id in earlier else "is not pending"
            raise ConfigurationError(
                f"The approval {id!r:.80} {state}. Pending: {', '.join(pending) or 'none'}."
            )
    return decisions


def _earlier_decisions(run: RunState) -> Iterator[tuple[str, bool]]:
    for step in run.steps:
        for call_id, decision in step.decisions.items():
            yield step.approvals[call_id].id, decision.approved
    for child in run.children:
        yield from _earlier_decisions(child)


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
        elif action.id in step.approvals and action.id not in step.decisions:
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
