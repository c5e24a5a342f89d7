"""What is kept beside a log, so that neither a listing nor a turn need read all of it."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache

from pydantic import TypeAdapter

from ai_sdk.core.ids import new_id
from ai_sdk.core.records import Record
from ai_sdk.stores.codec import to_json
from ai_sdk.stores.summary import RunSummary, SessionSummary

_FORMAT = 3  # Raise it when a summary changes, so that saved ones are worked out again.
_OPENING = '{{"format":{},"check":"{:08x}",'
_OPENING_SIZE = len(_OPENING.format(_FORMAT, 0))
_BETWEEN_RUNS = ",\n"


@dataclass(eq=False)
class Snapshot:
    """All of it can be worked out from the log again.

    Attributes:
        version: Changes whenever a run of the session does.
        runs: Each run's summary as JSON, so that a turn need not parse those that it leaves alone.
        recent_run: The run that holds the last compaction, unless that is the first.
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

    def count(self, record: Record) -> None:
        self.records += 1
        self.updated_at = record.at

    def summary(self, error: str | None = None) -> SessionSummary:
        runs = _run_summaries().validate_python(json.loads(f"[{','.join(self.runs)}]"))
        updated_at = datetime.fromtimestamp(self.updated_at, UTC)
        return SessionSummary(self.session_id, self.scope, updated_at, self.records, runs, error)

    def text(self) -> str:
        """JSON, with a line for each run."""
        head = to_json(vars(self) | {"runs": []})[1:-2]
        rest = f"{head}\n{_BETWEEN_RUNS.join(self.runs)}]}}"
        return _opening(rest) + rest

    @classmethod
    def parse(cls, text: str | None, session_id: str) -> Snapshot | None:
        """`None` if it is damaged, of another format, or another session's."""
        if not text or text[:_OPENING_SIZE] != _opening(rest := text[_OPENING_SIZE:]):
            return None
        head, _, runs = rest[:-2].partition("\n")
        snapshot = cls(**json.loads(f"{{{head}]}}"))
        snapshot.runs = runs.split(_BETWEEN_RUNS) if runs else []
        return snapshot if snapshot.session_id == session_id else None


def scope_in(text: str) -> str | None:
    scope: str | None = json.loads(text[: text.index("\n")] + "]}")["scope"]
    return scope


def _opening(rest: str) -> str:
    return _OPENING.format(_FORMAT, zlib.crc32(rest.encode(errors="replace")))


@cache
def _run_summaries() -> TypeAdapter[list[RunSummary]]:
    return TypeAdapter(list[RunSummary])
