"""What a list of sessions shows, so that listing need not read their logs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.state import RunState
from ai_sdk.core.text import well_formed
from ai_sdk.core.usage import Usage

_TASK_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class RunSummary:
    """A run that has no parent. `status` is `None` while it runs, and after its process died.

    Attributes:
        doubt_codes: Of all that checks found in it and in its children, sorted.
        tools: Those that it and its children started, sorted.
        effects: The tool of each call with a side effect that they started.
        held: How many of their calls the gate held.
        feedback: Whether someone said that it was right; `None` if nobody has.
        memory: The folder of its agent's memory.
        marked_at: When feedback was last given or withdrawn, in Unix seconds.
    """

    id: str
    agent_name: str
    task: str
    status: ExecutionStatus | None
    confidence: float
    started_at: datetime
    duration: float
    usage: Usage
    steps: int
    doubt_codes: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    effects: tuple[str, ...] = ()
    held: int = 0
    feedback: bool | None = None
    answered_by: str = ""
    threshold: float = 0.0
    memory: str | None = None
    marked_at: float = 0.0


@dataclass(frozen=True, slots=True)
class SessionSummary:
    """A session with its runs, oldest first.

    Attributes:
        records: How many records it has.
        error: Why its log cannot be read. The other fields then cover the part before the fault.
    """

    id: str
    scope: str | None
    updated_at: datetime
    records: int
    runs: list[RunSummary]
    error: str | None = None


def summarise_run(run: RunState) -> RunSummary:
    task, family = run.started.task, list(_with_descendants(run))
    steps = [step for member in family for step in member.steps]
    doubts = [doubt for step in steps for check in step.checks.values() for doubt in check.doubts]
    doubts += [doubt for step in steps if step.score for doubt in step.score.findings]
    return RunSummary(
        id=run.id,
        agent_name=run.started.agent_name,
        task=well_formed(task[: _TASK_CHARACTERS - 1] + "…" if task[_TASK_CHARACTERS:] else task),
        status=run.ended.status if run.ended else None,
        confidence=run.ended.confidence if run.ended else 0.0,
        started_at=datetime.fromtimestamp(run.started.at, UTC),
        duration=run.duration,
        usage=run.usage,
        steps=len(run.steps),
        doubt_codes=tuple(sorted({doubt.code for doubt in doubts})),
        tools=tuple(sorted({call.tool for step in steps for call in step.started.values()})),
        effects=tuple(tool for member in family for tool in _effects(member)),
        held=sum(result.outcome == "held" for step in steps for result in step.results.values()),
        feedback=run.feedback.success if run.feedback else None,
        answered_by=run.handoffs[-1].agent_name if run.handoffs else run.started.agent_name,
        threshold=(run.handoffs[-1] if run.handoffs else run.started).confidence_threshold,
        memory=run.started.memory,
        marked_at=run.marked_at,
    )


def _with_descendants(run: RunState) -> Iterator[RunState]:
    yield run
    for child in run.children:
        yield from _with_descendants(child)


def _effects(run: RunState) -> list[str]:
    """A call that began a child is not counted: the child's own calls are."""
    delegating = {child.started.call_id for child in run.children}
    calls = (call for step in run.steps for call in step.effects)
    return [call.tool for call in calls if call.call_id not in delegating]
