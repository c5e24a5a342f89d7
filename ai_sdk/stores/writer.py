"""Appending to a locked session from an event loop, which must not wait for a disk or a server."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from ai_sdk.core import records as r
from ai_sdk.core.bridge import start_thread
from ai_sdk.core.errors import AgentError, describe
from ai_sdk.stores.loading import LoadedSession
from ai_sdk.stores.locks import SessionLock

T = TypeVar("T")

_PATIENCE = 1.0  # seconds for which a cancel waits for the store
_STUCK = "The state store does not answer. Check it, then resume."
_BY_PEOPLE = (r.ApprovalDecided, r.FeedbackGiven, r.FeedbackWithdrawn, r.ApplicationRecord)


class StoreCalls:
    """Runs a store's blocking steps for one caller, and turns their failures into its error."""

    def __init__(self, store: object) -> None:
        self._store = store
        self.is_stuck = False  # a step outlasted a cancel, and goes on with nobody waiting

    def run(self, step: Callable[[], T]) -> T:
        try:
            return step()
        except AgentError:
            raise
        except Exception as error:
            message = f"{self._store!r} failed: {describe(error)}. Fix that, then retry or resume."
            raise AgentError(message, code="store", retryable=True) from error

    def start(self, step: Callable[[], T]) -> asyncio.Future[T]:
        running = start_thread(self.run, step)
        running.add_done_callback(asyncio.Future.exception)  # nobody may be left to ask
        return running

    async def finish(self, running: asyncio.Future[T]) -> T:
        """Await a step. If cancelled, give it a moment, so the session can be resumed at once."""
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            until = time.monotonic() + _PATIENCE
            while not running.done() and (left := until - time.monotonic()) > 0:
                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.wait([running], timeout=left)
            self.is_stuck = not running.done()
            raise


class Writer:
    """Appends a run's records. If the session was opened whole, `records` has those before."""

    def __init__(
        self,
        lock: SessionLock,
        loaded: LoadedSession,
        records: Sequence[r.Record],
        calls: StoreCalls,
        is_quick: Callable[[bool], bool],
    ) -> None:
        self.records = records
        self.state = loaded.state
        self._lock = lock
        self._loaded = loaded
        self._calls = calls
        self._is_quick = is_quick
        self._waiting_write = asyncio.Lock()
        self._failure: AgentError | None = None

    async def append(self, record: r.Record) -> None:
        lock, sync = self._lock, _must_survive_power_cut(record)
        is_quick = self._is_quick(sync or bool(getattr(record, "attachments", None)))
        if is_quick and not self._waiting_write.locked() and lock.mutex.acquire(blocking=False):
            try:
                self._check(record)
                self._write(record, sync)
            finally:
                lock.mutex.release()
            self.state.apply(record)
            return
        async with self._waiting_write:
            self._check(record)
            writing = self._calls.start(lambda: self._write(record, sync))
            try:
                await self._calls.finish(writing)
            finally:
                if not writing.done():
                    lock.is_in_sync = False
                    self._failure = AgentError(_STUCK, code="store", retryable=True)
                elif not writing.exception():
                    self.state.apply(record)

    def _check(self, record: r.Record) -> None:
        if self._failure:  # this record could refer to the one that was lost
            raise self._failure
        try:
            self._loaded.check(record)
        except ValueError as error:
            raise AgentError(f"Cannot store a record: {error}.", code="store") from error

    def _write(self, record: r.Record, sync: bool) -> None:
        try:
            self._calls.run(lambda: self._lock.append([record], sync))
        except AgentError as error:
            self._failure = error
            raise


def _must_survive_power_cut(record: r.Record) -> bool:
    """Whether to sync the record. Losing any other only makes a run repeat harmless work."""
    if isinstance(record, r.ToolStarted):
        return record.side_effect
    if isinstance(record, r.Ended):
        return record.parent_id is None
    return isinstance(record, _BY_PEOPLE)
