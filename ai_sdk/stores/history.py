"""Reading a log: its lines become records, each checked against those before it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ai_sdk.core.errors import AgentError
from ai_sdk.core.records import Record, RunStarted
from ai_sdk.core.state import SessionState
from ai_sdk.stores.codec import FORMAT, NewerFormat, decode
from ai_sdk.stores.summary import SessionSummary, summarise_run


@dataclass(frozen=True)
class Stored:
    """A log as a store has it. `place` names it in errors."""

    session_id: str
    place: str
    lines: Sequence[bytes]
    blobs: Mapping[str, bytes]


class History:
    """A session's records up to its first fault, which is then in `error`."""

    def __init__(self, stored: Stored) -> None:
        self.session_id = stored.session_id
        self.records: list[Record] = []
        self.error: AgentError | None = None
        self._state = SessionState()
        self._updated_at = datetime.fromtimestamp(0, UTC)
        for number, line in enumerate(stored.lines, 1):
            try:
                if line.strip():
                    self.add(decode(line, stored.blobs))
            except ValueError as problem:
                self.error = _unreadable(stored.place, number, problem)
                break

    def checked(self) -> "History":
        if self.error:
            raise self.error
        return self

    def add(self, record: Record) -> None:
        """Raises `ValueError` if the record cannot follow those before it."""
        if isinstance(record, RunStarted) and record.run_id in self._state.runs:
            raise ValueError(f"the run {record.run_id!r:.80} starts a second time")
        try:
            at = datetime.fromtimestamp(record.at, UTC)
            self._state.apply(record)
        except LookupError:
            raise ValueError(f"{record.type} belongs to no run or step before it") from None
        except (OverflowError, OSError):
            raise ValueError("its time is out of range") from None
        self._updated_at = at
        self.records.append(record)

    def summary(self) -> SessionSummary:
        runs = [run for run in self._state.runs.values() if run.parent is None]
        return SessionSummary(
            id=self.session_id,
            scope=runs[0].started.scope if runs else None,
            updated_at=self._updated_at,
            records=len(self.records),
            runs=[summarise_run(run) for run in runs],
            error=self.error.message if self.error else None,
        )


class _NoBlobs(dict[str, bytes]):
    def __missing__(self, sha256: str) -> bytes:
        return b""


def summarise(stored: Stored) -> SessionSummary:
    """A log's summary, which does not depend on the bytes of its attachments."""
    return History(Stored(stored.session_id, stored.place, stored.lines, _NoBlobs())).summary()


def _unreadable(place: str, line: int, problem: ValueError) -> AgentError:
    if isinstance(problem, NewerFormat):
        message = (
            f"{place} has the newer format {problem} at line {line}, and this version of ai_sdk "
            f"reads format {FORMAT}. Upgrade ai_sdk to open it."
        )
        return AgentError(message, code="newer_format", metadata={"line": line})
    message = (
        f"{place} is damaged at line {line}: {problem}. Nothing was changed; "
        "mend that line, restore a backup, or delete the session."
    )
    return AgentError(message, code="session_damaged", metadata={"line": line})
