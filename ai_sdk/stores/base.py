"""The interface of every store, over the few blocking steps in which they differ."""

from __future__ import annotations

import asyncio
import json
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Hashable, Iterable, Sequence
from contextlib import asynccontextmanager
from types import EllipsisType
from typing import Any, TypeVar

from ai_sdk.core import records as r
from ai_sdk.core.bridge import blocking, in_thread
from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.core.ids import check_session_id
from ai_sdk.core.store import SessionWriter
from ai_sdk.stores.history import History, Stored
from ai_sdk.stores.holding import HOLDS, Hold, LockedLog
from ai_sdk.stores.summary import SessionSummary

T = TypeVar("T")


class StateStore(ABC):
    """Keeps sessions, each an append-only log of records. Any thread or event loop may use it."""

    _place: Hashable  # equal for two stores that have the same sessions
    _appends_block = False  # whether even an append that need not be durable waits for I/O

    @abstractmethod
    def _lock(self, session_id: str) -> LockedLog:
        """Raises `session_busy` if another process has it."""

    @abstractmethod
    def _is_locked(self, session_id: str) -> bool: ...

    @abstractmethod
    def _read(self, session_id: str) -> Stored: ...

    @abstractmethod
    def _summaries(self, scope: str | EllipsisType | None) -> Iterable[SessionSummary]:
        """At least the sessions of this scope."""

    @asynccontextmanager
    async def open(self, session_id: str) -> AsyncIterator[SessionWriter]:
        """Hold a session as its only writer, as a run does."""
        hold = HOLDS.join(self._place, self._new_hold(session_id), writer=True)
        try:
            yield _Writer(self, hold, await self._finish(hold.records))
        finally:
            await self._finish(lambda: HOLDS.leave(self._place, hold, writer=True))

    async def aread(self, session_id: str) -> list[r.Record]:
        """A session's records, or none if there is no such session. It may be running."""
        check_session_id(session_id)
        return await self._off_loop(lambda: History(self._read(session_id)).checked().records)

    async def alist_sessions(self, scope: str | EllipsisType | None = ...) -> list[SessionSummary]:
        """All sessions, or those of one scope, with the latest change first."""
        if not isinstance(scope, str | EllipsisType | None):  # it would just match nothing
            raise ConfigurationError(f"scope must be a str, not {scope!r:.80}.")
        return await self._off_loop(lambda: self._list(scope))

    async def ais_running(self, session_id: str) -> bool:
        """Whether a run in a live process holds the session."""
        if HOLDS.has_writer(self._place, check_session_id(session_id)):
            return True
        return await self._off_loop(lambda: self._is_locked(session_id))

    async def aappend(self, session_id: str, name: str, data: Any = None) -> None:
        """Add the application's own JSON data to a session. No model sees it.

        This also works while a run in this process holds the session.
        """
        record = _application_record(name, data)
        await self._holding(session_id, lambda hold: hold.append_own(record), writer=False)

    async def adelete(
        self, session_id: str | None = None, *, scope: str | EllipsisType | None = ...
    ) -> int:
        """Delete one session, or all of a scope, with their attachments. Returns how many.

        If some are running, the others are deleted and then `session_busy` is raised.
        """
        if (session_id is None) == (scope is ...):
            raise ConfigurationError("Pass either a session id or scope= to delete.")
        if session_id is not None:
            return int(await self._holding(session_id, Hold.erase, writer=True))
        deleted, failure = 0, None
        for session in await self.alist_sessions(scope):
            try:
                deleted += await self.adelete(session.id)
            except AgentError as error:
                failure = error
        if failure:
            raise failure
        return deleted

    async def aclose(self) -> None:  # noqa: B027
        """Give back connections, if there are any. Using the store again opens new ones."""

    read = blocking(aread)
    list_sessions = blocking(alist_sessions)
    is_running = blocking(ais_running)
    append = blocking(aappend)
    delete = blocking(adelete)
    close = blocking(aclose)

    def _new_hold(self, session_id: str) -> Hold:
        return Hold(check_session_id(session_id), self._lock)

    def _list(self, scope: str | EllipsisType | None) -> list[SessionSummary]:
        found = (it for it in self._summaries(scope) if scope in (..., it.scope))
        return sorted(found, key=lambda it: (it.updated_at, it.id), reverse=True)

    async def _holding(self, session_id: str, work: Callable[[Hold], T], *, writer: bool) -> T:
        def held() -> T:
            with HOLDS.joined(self._place, self._new_hold(session_id), writer=writer) as hold:
                return work(hold)

        return await self._finish(held)

    def _guarded(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except OSError as error:
            message = f"{self!r} failed: {describe(error)}. Mend that, then try again or resume."
            raise AgentError(message, code="store", retryable=True) from error

    async def _off_loop(self, work: Callable[[], T]) -> T:
        return await in_thread(self._guarded, work)

    async def _finish(self, work: Callable[[], T]) -> T:
        """Run off the loop. A cancel waits for the work, so that nothing later overtakes it."""
        task = asyncio.ensure_future(self._off_loop(work))
        cancelled = None
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError as error:
                cancelled = error
        if cancelled:
            raise cancelled from (None if task.cancelled() else task.exception())
        return task.result()


class _Writer:
    def __init__(self, store: StateStore, hold: Hold, records: Sequence[r.Record]) -> None:
        self.records = records
        self._store = store
        self._hold = hold

    async def append(self, record: r.Record) -> None:
        store, hold, durable = self._store, self._hold, _must_survive_power_cut(record)

        def write() -> None:
            try:
                hold.append([record], durable)
            except (TypeError, ValueError, RecursionError) as error:
                raise AgentError(f"Cannot store a record: {error}.", code="store") from error

        is_quick = not (durable or store._appends_block or getattr(record, "attachments", None))
        if is_quick and hold.is_loaded and hold.mutex.acquire(blocking=False):
            try:
                store._guarded(write)
            finally:
                hold.mutex.release()
        else:
            await store._finish(write)


def _must_survive_power_cut(record: r.Record) -> bool:
    """Losing any other record only makes a resumed run repeat what is harmless to repeat."""
    if isinstance(record, r.ToolStarted):
        return record.side_effect
    if isinstance(record, r.Ended):
        return record.parent_id is None
    return isinstance(record, r.ApprovalDecided | r.FeedbackGiven | r.ApplicationRecord)


def _application_record(name: str, data: Any) -> r.ApplicationRecord:
    if not isinstance(name, str):
        raise ConfigurationError(f"A record's name is text, not {type(name).__name__}.")
    try:
        return r.ApplicationRecord(name=name, data=json.loads(json.dumps(data)), at=time.time())
    except (TypeError, ValueError, RecursionError) as error:
        raise ConfigurationError(f"The data of {name!r} must be JSON: {error}.") from None
