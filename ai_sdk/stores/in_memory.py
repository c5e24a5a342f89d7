"""Sessions that last as long as their process."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ai_sdk.stores.base import StateStore
from ai_sdk.stores.codec import Entry
from ai_sdk.stores.history import Stored, summarise
from ai_sdk.stores.summary import SessionSummary

T = TypeVar("T")


class InMemoryStateStore(StateStore):
    """Keeps sessions until the process ends, in the same form as the other stores."""

    def __init__(self) -> None:
        self._place = object()
        self._logs: dict[str, _Log] = {}

    def __repr__(self) -> str:
        return "InMemoryStateStore()"

    def _lock(self, session_id: str) -> "_Log":
        return self._logs.get(session_id) or _Log(session_id, self._logs)

    def _is_locked(self, session_id: str) -> bool:
        return False

    def _read(self, session_id: str) -> Stored:
        return self._lock(session_id).read()

    def _summaries(self, scope: object) -> Iterable[SessionSummary]:
        return [log.summary or summarise(log.read()) for log in list(self._logs.values())]

    async def _finish(self, work: Callable[[], T]) -> T:
        return work()  # there is no I/O to wait for


@dataclass(eq=False)
class _Log:
    session_id: str
    logs: dict[str, "_Log"]
    lines: list[bytes] = field(default_factory=list)
    blobs: dict[str, bytes] = field(default_factory=dict)
    summary: SessionSummary | None = None

    def read(self) -> Stored:
        place = f"The session {self.session_id!r}"
        return Stored(self.session_id, place, self.lines.copy(), self.blobs)

    def saved_summary(self) -> SessionSummary | None:
        return self.summary

    def write(self, entries: Sequence[Entry], durable: bool) -> None:
        self.summary = None
        for entry in entries:
            self.blobs.update(entry.blobs)
            self.lines.append(entry.line)
        self.logs[self.session_id] = self

    def erase(self) -> bool:
        self.lines, self.blobs, self.summary = [], {}, None
        return self.logs.pop(self.session_id, None) is not None

    def release(self, summary: SessionSummary | None) -> None:
        self.summary = summary
