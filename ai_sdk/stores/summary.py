"""What a list of sessions shows, so that listing need not read their logs."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from pydantic import TypeAdapter

from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.state import RunState
from ai_sdk.core.text import well_formed
from ai_sdk.core.usage import Usage

_TASK_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class RunSummary:
    """A run that has no parent. `status` is `None` while it runs, and after its process died."""

    id: str
    agent_name: str
    task: str
    status: ExecutionStatus | None
    confidence: float
    started_at: datetime
    duration: float
    usage: Usage
    steps: int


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
    task = run.started.task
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
    )


def dump_summary(summary: SessionSummary) -> str:
    return json.dumps(_adapter().dump_python(summary), default=datetime.isoformat)


def load_summary(text: str) -> SessionSummary | None:
    """`None` if this version cannot read it: it is a cache, and the log can tell again."""
    try:
        return _adapter().validate_python(json.loads(text))
    except ValueError:
        return None


@cache
def _adapter() -> TypeAdapter[SessionSummary]:
    return TypeAdapter(SessionSummary)
