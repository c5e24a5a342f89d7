"""`StateStore`, which reads, lists, locks, copies and deletes any store's sessions."""

from __future__ import annotations

import json
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Hashable, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from types import EllipsisType
from typing import Any, TypeVar

from ai_sdk.core import records as r
from ai_sdk.core.bridge import blocking, in_thread
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.ids import check_session_id
from ai_sdk.core.records import Record
from ai_sdk.core.state import SessionState
from ai_sdk.stores.codec import encode
from ai_sdk.stores.loading import LoadedSession, read_recent, read_whole, summary_of
from ai_sdk.stores.locks import LOCKS, SessionLock
from ai_sdk.stores.log import SessionLog
from ai_sdk.stores.snapshot import SessionSummary, Snapshot
from ai_sdk.stores.writer import StoreCalls, Writer

T = TypeVar("T")


class StateStore(ABC):
    """Keeps sessions, each an append-only log of records. Any thread or event loop may use it.

    A store of your own implements `log` and `session_ids`, which may block.
    """

    @abstractmethod
    def log(self, session_id: str) -> SessionLog:
        """A new handle on a session, which need not exist."""

    @abstractmethod
    def session_ids(self) -> Iterable[str]:
        """The ids of all sessions that have a line."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    @asynccontextmanager
    async def open(
        self, session_id: str, *, recent: bool = False, run_id: str | None = None
    ) -> AsyncIterator[Writer]:
        """Lock a session, to be its only writer.

        With `recent`, the writer's state has only what the next turn needs. With `run_id`, it goes
        back far enough to have that run. Otherwise it is whole, and the writer has `records` too.
        """
        lock, calls = LOCKS.join(self._new_lock(session_id), writer=True), StoreCalls(self)

        def read() -> tuple[LoadedSession, Sequence[r.Record]]:
            return (lock.read_recent(run_id), ()) if recent or run_id else lock.read_whole()

        try:
            yield Writer(lock, *await calls.finish(calls.start(read)), calls, self._is_quick)
        finally:
            leaving = calls.start(lambda: LOCKS.leave(lock, writer=True))
            if not calls.is_stuck:
                await calls.finish(leaving)

    async def aread(self, session_id: str) -> list[r.Record]:
        """A session's records, or none if there is no such session. It may be running."""
        check_session_id(session_id)
        return await self._off_loop(lambda: read_whole(self.log(session_id))[1])

    async def aread_state(self, session_id: str, run_id: str | None = None) -> SessionState:
        """A session's runs: all, or at least those from `run_id` on. It may be running."""

        def read() -> SessionState:
            log = self.log(session_id)
            if run_id:
                recent = read_recent(log, Snapshot.parse(log.load_snapshot(), session_id))
                if recent and run_id in recent.state.runs:
                    return recent.state
            return read_whole(log)[0].state

        check_session_id(session_id)
        return await self._off_loop(read)

    async def alist_sessions(self, scope: str | EllipsisType | None = ...) -> list[SessionSummary]:
        """All sessions, or those of one scope, with the latest change first."""
        if not isinstance(scope, str | EllipsisType | None):  # it would just match nothing
            raise ConfigurationError(f"scope must be a str, not {scope!r:.80}.")

        def read() -> list[SessionSummary]:
            every = self._summaries(scope)
            found = [it for it in every if scope in (..., it.scope) and (it.records or it.error)]
            return sorted(found, key=lambda it: (it.updated_at, it.id), reverse=True)

        return await self._off_loop(read)

    async def ais_running(self, session_id: str) -> bool:
        """Whether a run in a live process holds the session."""
        if LOCKS.has_writer(self._location, check_session_id(session_id)):
            return True
        return await self._off_loop(lambda: self.log(session_id).is_locked())

    async def aappend(self, session_id: str, name: str, data: Any = None) -> None:
        """Add the application's own JSON data to a session. No model sees it.

        This also works while a run in this process holds the session.
        """
        if not isinstance(name, str):
            raise ConfigurationError(f"A record's name is text, not {type(name).__name__}.")
        try:
            data = json.loads(json.dumps(data))
        except (TypeError, ValueError, RecursionError) as error:
            raise ConfigurationError(f"The data of {name!r} must be JSON: {error}.") from None
        record = r.ApplicationRecord(name=name, data=data, at=time.time())
        await self._with_lock(session_id, lambda lock: lock.append_own(record), writer=False)

    async def adelete(
        self, session_id: str | None = None, *, scope: str | EllipsisType | None = ...
    ) -> int:
        """Delete one session, or all of a scope, with their attachments. Returns how many.

        If some are running, the others are deleted and then `session_busy` is raised.
        """
        if (session_id is None) == (scope is ...):
            raise ConfigurationError("Pass either a session id or scope= to delete.")
        if session_id is not None:
            return int(await self._with_lock(session_id, SessionLock.erase, writer=True))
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

    @cached_property
    def _location(self) -> Hashable:
        """A key that is equal for two stores with the same sessions, so that they share locks."""
        return object()

    def _is_quick(self, sync: bool) -> bool:
        """Whether an append is over so soon that the event loop may make it itself."""
        return False

    def _summaries(self, scope: str | EllipsisType | None) -> Iterable[SessionSummary]:
        """Summarise the sessions of this scope, and perhaps others."""
        for log in map(self.log, self.session_ids()):
            yield summary_of(log, log.load_snapshot())

    def _new_lock(self, session_id: str) -> SessionLock:
        return SessionLock(self._location, check_session_id(session_id), self.log)

    async def _with_lock(
        self, session_id: str, use: Callable[[SessionLock], T], *, writer: bool
    ) -> T:
        def locked() -> T:
            lock = LOCKS.join(new, writer=writer)
            try:
                return use(lock)
            finally:
                LOCKS.leave(lock, writer=writer)

        new, calls = self._new_lock(session_id), StoreCalls(self)
        return await calls.finish(calls.start(locked))

    async def _off_loop(self, step: Callable[[], T]) -> T:
        return await in_thread(StoreCalls(self).run, step)


async def copy_session(session_id: str, source: StateStore, target: StateStore) -> int:
    """Add what the target lacks, and return how many records that was."""
    async with source.open(session_id) as writer:
        return await write_session(target, session_id, writer.records)


async def write_session(store: StateStore, session_id: str, records: Sequence[Record]) -> int:
    """Add those of the records that the session lacks, all or none, and return how many."""

    def extend(lock: SessionLock) -> int:
        trial = LoadedSession(Snapshot(session_id))
        for record in records:
            trial.check(record)
            trial.state.apply(record)
        loaded, present = lock.read_whole()
        # Compared as lines, because a record with NaN in it does not equal itself.
        if any(encode(a, {}) != encode(b, {}) for a, b in zip(present, records, strict=False)):
            message = f"The target has a different session named {session_id!r}; delete one."
            raise AgentError(message, code="store")
        if missing := records[len(present) :]:
            lock.append(missing, sync=True)
            for record in missing:
                loaded.state.apply(record)
        return len(missing)

    return await store._with_lock(session_id, extend, writer=True)
