"""The summaries of a session and its runs, and the snapshot that caches them beside the log."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import TypeAdapter

from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.ids import new_id
from ai_sdk.core.state import RunState
from ai_sdk.core.text import well_formed
from ai_sdk.core.usage import Usage
from ai_sdk.stores.codec import to_json

_TASK_CHARACTERS = 200
_FORMAT = 3  # Raise it when a summary changes, so that saved ones are worked out again.
_OPENING = '{{"format":{},"check":"{:08x}",'
_OPENING_SIZE = len(_OPENING.format(_FORMAT, 0))
_BETWEEN_RUNS = ",\n"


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


_RUN_SUMMARIES = TypeAdapter(list[RunSummary], config={"defer_build": True})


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
    """The tool of each call with a side effect, except calls that only began a child run."""
    delegating = {child.started.call_id for child in run.children}
    calls = (call for step in run.steps for call in step.effects)
    return [call.tool for call in calls if call.call_id not in delegating]


@dataclass(eq=False)
class Snapshot:
    """A cache that spares a listing or a turn from reading the whole log.

    Attributes:
        version: Changes whenever a run of the session does.
        runs: Each run's summary as JSON, so that a turn need not parse those that it leaves alone.
        recent_run: The run that holds the last compaction.
        recent_from: How many records stand before that run.
        prompt, window: The conversation's prompt, as a line, and its learnt window. Their
            records may be older than that run.
    """

    session_id: str
    version: str = field(default_factory=new_id)
    scope: str | None = None
    updated_at: float = 0.0
    records: int = 0
    recent_run: str | None = None
    recent_from: int = 0
    prompt: str | None = None
    window: int | None = None
    runs: list[str] = field(default_factory=list)

    def summary(self, error: str | None = None) -> SessionSummary:
        runs = _RUN_SUMMARIES.validate_python(json.loads(f"[{','.join(self.runs)}]"))
        updated_at = datetime.fromtimestamp(self.updated_at, UTC)
        return SessionSummary(self.session_id, self.scope, updated_at, self.records, runs, error)

    def text(self) -> str:
        """JSON, with a line for each run."""
        head = to_json(vars(self) | {"runs": []})[1:-2]
        rest = f"{head}\n{_BETWEEN_RUNS.join(self.runs)}]}}"
        return _opening(rest) + rest

    @classmethod
    def parse(cls, text: str | None, session_id: str) -> Snapshot | None:
        """Read a saved snapshot, unless it is damaged, of another format or another session's."""
        if not text or text[:_OPENING_SIZE] != _opening(rest := text[_OPENING_SIZE:]):
            return None
        head, _, runs = rest[:-2].partition("\n")
        snapshot = cls(**json.loads(f"{{{head}]}}"))
        snapshot.runs = runs.split(_BETWEEN_RUNS) if runs else []
        return snapshot if snapshot.session_id == session_id else None


def _opening(rest: str) -> str:
    return _OPENING.format(_FORMAT, zlib.crc32(rest.encode(errors="replace")))
