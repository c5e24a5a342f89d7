"""Holding a session: one lock on its log, shared by all in this process that write to it."""

import contextlib
import os
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence

from ai_sdk.core.errors import AgentError
from ai_sdk.core.records import ApplicationRecord, Record
from ai_sdk.stores.codec import encode
from ai_sdk.stores.history import History
from ai_sdk.stores.log import SessionLog
from ai_sdk.stores.reading import read_recent, read_whole
from ai_sdk.stores.recent import RecentSessions
from ai_sdk.stores.snapshot import Snapshot


def busy(session_id: str) -> AgentError:
    return AgentError(
        f"The session {session_id!r} is in use by another run. Wait for it, or use another id.",
        code="session_busy",
        retryable=True,
    )


class Hold:
    """Serves one writer, and any number of the application's appends, from any thread."""

    def __init__(self, place: Hashable, session_id: str, log_of: Callable[[str], SessionLog]):
        self.key = place, session_id
        self.session_id = session_id
        self.mutex = threading.RLock()
        self.users = 0
        self.has_writer = False
        self._log_of = log_of
        self._reset()

    def _reset(self) -> None:
        self.is_exact = True  # false once a write may have arrived that the state lacks
        self._log: SessionLog | None = None
        self._history: History | None = None
        self._snapshot: Snapshot | None = None
        self._is_saved = False
        self._is_reusable = False  # whoever reads a session whole may keep its state

    def _locked(self) -> SessionLog:
        if self._log is None:
            log = self._log_of(self.session_id)
            if not log.lock():
                raise busy(self.session_id)
            self._log = log
            self._snapshot = Snapshot.parse(log.load_snapshot(), self.session_id)
            self._is_saved = self._snapshot is not None
        return self._log

    def read_whole(self) -> tuple[History, list[Record]]:
        with self.mutex:
            history, records = read_whole(self._locked())
            self._history, self._snapshot, self.is_exact = history, history.snapshot, True
            self._is_saved = self._is_reusable = False
            return history, records

    def read_recent(self, run_id: str | None = None) -> History:
        """What a turn needs, and as much more as it takes to find `run_id`."""
        with self.mutex:
            log = self._locked()
            saved = self._current_snapshot()
            history = HOLDS.recent.take(self.key, saved) or read_recent(log, saved)
            if history is None or (run_id and run_id not in history.state.runs):
                history = self.read_whole()[0]
            if run_id is None:
                history.drop_old_runs()
            self._history, self._is_reusable = history, True
            return history

    def _current_snapshot(self) -> Snapshot | None:
        if not self.is_exact:
            return None
        return self._history.update_snapshot() if self._history else self._snapshot

    def append(self, records: Sequence[Record], sync: bool) -> None:
        """Write and count records that were checked. The caller applies them to the state."""
        with self.mutex:
            log, snapshot = self._locked(), self._snapshot
            assert snapshot, "the log is read before it is written"
            attachments: dict[str, bytes] = {}
            lines = [
                encode(record, attachments, None if snapshot.records + n else self.session_id)
                for n, record in enumerate(records)
            ]
            self._is_saved = False
            try:
                log.append(lines, attachments, sync)
            except BaseException:
                self.is_exact = False
                raise
            attached = sum(map(len, attachments.values()))
            for record, line in zip(records, lines, strict=True):
                if self._history:
                    self._history.count(record, len(line) + attached)
                else:
                    snapshot.count(record)

    def append_own(self, record: ApplicationRecord) -> None:
        """No other record bears on this one, so a log that has a snapshot is not read."""
        with self.mutex:
            self._locked()
            if self._snapshot is None:
                self.read_whole()
            self.append([record], sync=True)

    def erase(self) -> bool:
        with self.mutex:
            log = self._locked()
            HOLDS.recent.take(self.key, None)
            self._history = self._snapshot = None
            existed = bool(log.read(last=1))
            log.erase()
            return existed

    def release(self) -> None:
        """Never raises: the snapshot can be made again, and a lock ends with its process."""
        if self._log is None:
            return
        with contextlib.suppress(Exception):
            self._save(self._log)
        with contextlib.suppress(Exception):
            self._log.unlock()
        self._reset()

    def _save(self, log: SessionLog) -> None:
        snapshot = self._current_snapshot()
        if snapshot is None or not snapshot.records:
            return
        if not self._is_saved:
            log.save_snapshot(snapshot.text())
        if self._history and self._is_reusable:
            self._history.drop_old_runs()
            HOLDS.recent.keep(self.key, self._history)


class Holds:
    """This process's holds, by the place of their store and their session."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.recent = RecentSessions()
        self._mutex = threading.Lock()
        self._holds: dict[Hashable, Hold] = {}

    def has_writer(self, place: Hashable, session_id: str) -> bool:
        hold = self._holds.get((place, session_id))
        return hold is not None and hold.has_writer

    def join(self, new: Hold, *, writer: bool) -> Hold:
        with self._mutex:
            hold = self._holds.setdefault(new.key, new)
            if writer and hold.has_writer:
                raise busy(hold.session_id)
            hold.has_writer |= writer
            hold.users += 1
            return hold

    def leave(self, hold: Hold, *, writer: bool) -> None:
        """Whoever joins while the last user releases the log waits, then locks it anew."""
        with hold.mutex:
            with self._mutex:
                hold.has_writer &= not writer
                hold.users -= 1
                if hold.users:
                    return
            hold.release()
            with self._mutex:
                if not hold.users:
                    self._holds.pop(hold.key, None)

    @contextlib.contextmanager
    def joined(self, new: Hold, *, writer: bool) -> Iterator[Hold]:
        hold = self.join(new, writer=writer)
        try:
            yield hold
        finally:
            self.leave(hold, writer=writer)


HOLDS = Holds()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=HOLDS.forget)
