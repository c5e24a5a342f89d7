"""A session's lock, which all in this process that write to the session share."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable, Hashable, Sequence

from ai_sdk.core.errors import AgentError, describe
from ai_sdk.core.records import ApplicationRecord, Record
from ai_sdk.stores.codec import encode
from ai_sdk.stores.loading import LoadedSession, read_recent, read_whole
from ai_sdk.stores.log import SessionLog
from ai_sdk.stores.snapshot import Snapshot

_LOG = logging.getLogger("ai_sdk.stores")
_MAX_CACHED = 1000
_MAX_CACHED_BYTES = 32 * 1024 * 1024  # of log; in memory it is a few times that


def busy(session_id: str) -> AgentError:
    return AgentError(
        f"The session {session_id!r} is in use by another run. Wait for it, or use another id.",
        code="session_busy",
        retryable=True,
    )


class SessionLock:
    """Locks a session's log on first use, and keeps what was read from it while it is locked.

    One writer and any number of `store.append` calls may use it at once, from any thread.
    """

    def __init__(self, location: Hashable, session_id: str, log_of: Callable[[str], SessionLog]):
        self.key = location, session_id
        self.session_id = session_id
        self.mutex = threading.RLock()
        self.users = 0
        self.has_writer = False
        self._log_of = log_of
        self._reset()

    def _reset(self) -> None:
        self.is_in_sync = True  # false once a write may have arrived that the state lacks
        self._log: SessionLog | None = None
        self._loaded: LoadedSession | None = None
        self._is_reusable = False  # whoever reads a session whole may keep its state

    def _locked(self) -> SessionLog:
        if self._log is None:
            log = self._log_of(self.session_id)
            if not log.lock():
                raise busy(self.session_id)
            self._log = log
            saved = Snapshot.parse(log.load_snapshot(), self.session_id)
            self._loaded = LoadedSession(saved) if saved else None  # without any run so far
        return self._log

    def read_whole(self) -> tuple[LoadedSession, list[Record]]:
        with self.mutex:
            loaded, records = read_whole(self._locked())
            self._loaded, self.is_in_sync, self._is_reusable = loaded, True, False
            return loaded, records

    def read_recent(self, run_id: str | None = None) -> LoadedSession:
        """Load what a turn needs, or the whole log if `run_id` is not among those runs."""
        with self.mutex:
            log = self._locked()
            saved = self._current_snapshot()
            loaded = LOCKS.recent.take(self.key, saved) or read_recent(log, saved)
            if loaded is None or (run_id and run_id not in loaded.state.runs):
                loaded = self.read_whole()[0]
            if run_id is None:
                loaded.drop_old_runs()
            self._loaded, self._is_reusable = loaded, True
            return loaded

    def _current_snapshot(self) -> Snapshot | None:
        return self._loaded.update_snapshot() if self._loaded and self.is_in_sync else None

    def append(self, records: Sequence[Record], sync: bool) -> None:
        """Write and count records that were checked. The caller applies them to the state."""
        with self.mutex:
            log, loaded = self._locked(), self._loaded
            assert loaded, "the log is read before it is written"
            attachments: dict[str, bytes] = {}
            lines = [
                encode(record, attachments, None if position else self.session_id)
                for position, record in enumerate(records, loaded.snapshot.records)
            ]
            try:
                log.append(lines, attachments, sync)
            except BaseException:
                self.is_in_sync = False
                raise
            attached = sum(map(len, attachments.values()))
            for record, line in zip(records, lines, strict=True):
                loaded.count(record, len(line) + attached)

    def append_own(self, record: ApplicationRecord) -> None:
        """Add an application's record. It depends on no other, so a snapshot is all it needs."""
        with self.mutex:
            self._locked()
            if self._loaded is None:
                self.read_whole()
            self.append([record], sync=True)

    def erase(self) -> bool:
        with self.mutex:
            log = self._locked()
            LOCKS.recent.take(self.key)
            self._loaded = None
            existed = bool(log.read(last=1))
            log.erase()
            return existed

    def release(self) -> None:
        """Save the snapshot and unlock. Neither failure costs the run: a lock ends in time."""
        if self._log is None:
            return
        with contextlib.suppress(Exception):
            if (snapshot := self._current_snapshot()) and snapshot.records:
                self._log.save_snapshot(snapshot.text())
                if self._loaded and self._is_reusable:
                    LOCKS.recent.keep(self.key, self._loaded)
        try:
            self._log.unlock()
        except Exception as error:
            _LOG.warning("A session could not be unlocked, and may stay busy: %s", describe(error))
        self._reset()


class RecentSessions:
    """An LRU cache of the sessions that this process ran, so that a next turn reads nothing."""

    def __init__(self) -> None:
        self._mutex = threading.RLock()
        self._kept: dict[Hashable, LoadedSession] = {}  # the least recent first
        self._size = 0

    def take(self, key: Hashable, saved: Snapshot | None = None) -> LoadedSession | None:
        """Remove a session from the cache, and return it if `saved` shows no run has changed."""
        with self._mutex:
            loaded = self._kept.pop(key, None)
            self._size -= loaded.size if loaded else 0
        if loaded is None or saved is None or loaded.snapshot.version != saved.version:
            return None
        loaded.snapshot = saved
        return loaded

    def keep(self, key: Hashable, loaded: LoadedSession) -> None:
        loaded.drop_old_runs()
        if len(loaded.snapshot.runs) < 2 or loaded.size > _MAX_CACHED_BYTES:
            return  # most sessions never get a second turn, and a first is quickly read
        with self._mutex:
            self.take(key)
            self._kept[key] = loaded
            self._size += loaded.size
            while len(self._kept) > _MAX_CACHED or self._size > _MAX_CACHED_BYTES:
                self.take(next(iter(self._kept)))


class Locks:
    """This process's locks, by their store's location and their session."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.recent = RecentSessions()
        self._mutex = threading.Lock()
        self._locks: dict[Hashable, SessionLock] = {}

    def has_writer(self, location: Hashable, session_id: str) -> bool:
        lock = self._locks.get((location, session_id))
        return lock is not None and lock.has_writer

    def join(self, new: SessionLock, *, writer: bool) -> SessionLock:
        """Start using the session's lock: the one that others here use already, or else `new`."""
        with self._mutex:
            lock = self._locks.setdefault(new.key, new)
            if writer and lock.has_writer:
                raise busy(lock.session_id)
            lock.has_writer |= writer
            lock.users += 1
            return lock

    def leave(self, lock: SessionLock, *, writer: bool) -> None:
        """Stop using a lock. The last user releases it; one who joins meanwhile locks anew."""
        with lock.mutex:
            with self._mutex:
                lock.has_writer &= not writer
                lock.users -= 1
                if lock.users:
                    return
            lock.release()
            with self._mutex:
                if not lock.users:
                    self._locks.pop(lock.key, None)


LOCKS = Locks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=LOCKS.reset)
