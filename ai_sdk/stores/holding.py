"""Holding a session: one lock on its log, shared by all in this process that write to it."""

import contextlib
import os
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Protocol

from ai_sdk.core.errors import AgentError
from ai_sdk.core.records import ApplicationRecord, Record
from ai_sdk.stores.codec import Entry, encode
from ai_sdk.stores.history import History, Stored
from ai_sdk.stores.summary import SessionSummary


class LockedLog(Protocol):
    """A store's log of one session, locked against other processes. Calls never overlap."""

    def read(self) -> Stored: ...

    def saved_summary(self) -> SessionSummary | None:
        """The summary given to `release`, if the log has not changed since."""

    def write(self, entries: Sequence[Entry], durable: bool) -> None:
        """Append all or none. What is `durable` also survives a power cut."""

    def erase(self) -> bool:
        """Remove the session, and say whether there was one."""

    def release(self, summary: SessionSummary | None) -> None:
        """Save the summary if possible, and unlock. Never raises."""


def busy(session_id: str) -> AgentError:
    return AgentError(
        f"The session {session_id!r} is in use by another run. Wait for it, or use another id.",
        code="session_busy",
        retryable=True,
    )


class Hold:
    """Serves one writer, and any number of the application's appends, from any thread."""

    def __init__(self, session_id: str, lock_log: Callable[[str], LockedLog]) -> None:
        self.session_id = session_id
        self.mutex = threading.RLock()
        self.users = 0
        self.has_writer = False
        self._lock_log = lock_log
        self._log: LockedLog | None = None
        self._history: History | None = None
        self._summary: SessionSummary | None = None  # stands in for a history that was not read

    @property
    def log(self) -> LockedLog:
        self._log = self._log or self._lock_log(self.session_id)
        return self._log

    @property
    def is_loaded(self) -> bool:
        return self._history is not None

    def records(self) -> list[Record]:
        with self.mutex:
            return list(self._loaded().records)

    def append(self, records: Sequence[Record], durable: bool) -> None:
        with self.mutex:
            history = self._loaded()
            self._history = None  # after a failure it is ahead of the log, and is read again
            entries = []
            for record in records:
                entries.append(encode(record, None if history.records else self.session_id))
                history.add(record)
            self.log.write(entries, durable)
            self._history = history

    def append_own(self, record: ApplicationRecord) -> None:
        """No other record bears on this one, so a log that is known to be sound is not read."""
        with self.mutex:
            known = None if self._history else self._summary or self.log.saved_summary()
            if known is None:
                self.append([record], durable=True)
                return
            self._summary = None
            self.log.write([encode(record)], durable=True)
            at = datetime.fromtimestamp(record.at, UTC)
            self._summary = replace(known, records=known.records + 1, updated_at=at)

    def erase(self) -> bool:
        with self.mutex:
            self._history = self._summary = None
            return self.log.erase()

    def release(self) -> None:
        log, history, summary = self._log, self._history, self._summary
        self._log = self._history = self._summary = None
        if log:
            log.release(history.summary() if history and history.records else summary)

    def _loaded(self) -> History:
        if self._history is None:
            self._summary = None
            self._history = History(self.log.read()).checked()
        return self._history


class Holds:
    """This process's holds, by the place of their store and their session."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._mutex = threading.Lock()
        self._holds: dict[tuple[Hashable, str], Hold] = {}

    def has_writer(self, place: Hashable, session_id: str) -> bool:
        hold = self._holds.get((place, session_id))
        return hold is not None and hold.has_writer

    def join(self, place: Hashable, new: Hold, *, writer: bool) -> Hold:
        with self._mutex:
            hold = self._holds.setdefault((place, new.session_id), new)
            if writer and hold.has_writer:
                raise busy(hold.session_id)
            hold.has_writer |= writer
            hold.users += 1
            return hold

    def leave(self, place: Hashable, hold: Hold, *, writer: bool) -> None:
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
                    self._holds.pop((place, hold.session_id), None)

    @contextlib.contextmanager
    def joined(self, place: Hashable, new: Hold, *, writer: bool) -> Iterator[Hold]:
        hold = self.join(place, new, writer=writer)
        try:
            yield hold
        finally:
            self.leave(place, hold, writer=writer)


HOLDS = Holds()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=HOLDS.forget)
