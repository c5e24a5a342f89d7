"""Sessions in PostgreSQL, for many processes and machines."""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.ids import new_id
from ai_sdk.stores.base import StateStore
from ai_sdk.stores.codec import Entry
from ai_sdk.stores.history import Stored, summarise
from ai_sdk.stores.holding import busy
from ai_sdk.stores.summary import SessionSummary, dump_summary, load_summary

if TYPE_CHECKING:
    from ai_sdk.stores.database import Database

# Whoever locks a session gives it a new fence, and each change names the fence that it expects.
_APPEND = """
    WITH session AS (
        UPDATE ai_sdk_sessions SET records = %s, summary = NULL
        WHERE id = %s AND fence = %s AND records = %s RETURNING id
    ), attachments AS (
        INSERT INTO ai_sdk_attachments
        SELECT id, new.* FROM session, unnest(%s::text[], %b::bytea[]) AS new
        ON CONFLICT DO NOTHING
    )
    INSERT INTO ai_sdk_records
    SELECT id, %s + offset_, line
    FROM session, unnest(%b::text[]) WITH ORDINALITY AS new (line, offset_) RETURNING 1"""
_HAS_SIZE = "SELECT FROM ai_sdk_sessions WHERE id = %s AND fence = %s AND records = %s"
_SUMMARISE = """
    UPDATE ai_sdk_sessions SET scope = %s, summary = %s
    WHERE id = %s AND fence = %s AND records = %s"""
_DELETE = "DELETE FROM ai_sdk_sessions WHERE id = %s AND fence = %s AND records = %s"
_LIST = """
    SELECT id, summary FROM ai_sdk_sessions
    WHERE records > 0 AND (%s OR scope = %s OR summary IS NULL)"""
_LINES = "SELECT line FROM ai_sdk_records WHERE session_id = %s ORDER BY position"
_BLOB = "SELECT data FROM ai_sdk_attachments WHERE session_id = %s AND sha256 = %s"


class PostgresStateStore(StateStore):
    """Keeps sessions in PostgreSQL 14 or newer. It connects, and makes its tables, on first use.

    Args:
        dsn: A libpq address, such as `postgresql://user@host/database`.
        lease: Seconds that a process may be frozen or cut off before it loses its sessions, and
            that it waits for a server which has gone away. One that dies loses them at once.
    """

    _appends_block = True

    def __init__(self, dsn: str, *, lease: float = 15.0) -> None:
        if not isinstance(dsn, str):  # such as `os.getenv` of a variable that is not set
            raise ConfigurationError(
                "PostgresStateStore takes an address such as postgresql://user@host/database, "
                f"not {type(dsn).__name__}."
            )
        if not 1 <= lease <= 86400:
            raise ConfigurationError(f"lease is 1 to 86,400 seconds, not {lease}.")
        self._place = self._dsn = dsn
        self._lease = lease
        self._mutex = threading.Lock()
        self._by_process: dict[int, Database] = {}  # a forked child must not use its parent's

    def __repr__(self) -> str:
        return "PostgresStateStore(...)"

    async def aclose(self) -> None:
        if database := self._by_process.pop(os.getpid(), None):
            await in_thread(database.close)

    @property
    def _database(self) -> Database:
        try:
            from ai_sdk.stores.database import Database
        except ImportError as error:
            raise ConfigurationError(
                "PostgresStateStore needs the cluster extra: run `pip install '.[cluster]'` in "
                f"ai_sdk's checkout ({error})."
            ) from error
        with self._mutex:
            if os.getpid() not in self._by_process:
                database = self._by_process[os.getpid()] = Database(self._dsn, self._lease)
                weakref.finalize(self, database.closing.set).atexit = False
            return self._by_process[os.getpid()]

    def _lock(self, session_id: str) -> _Log:
        database, fence = self._database, new_id()
        for pause in (0, 0.05, 0.2):  # the server takes a moment to notice a dead process
            time.sleep(pause)
            if taken := database.take(session_id, fence):
                return _Log(database, session_id, fence, *taken)
        raise busy(session_id)

    def _is_locked(self, session_id: str) -> bool:
        return self._database.is_taken(session_id)

    def _read(self, session_id: str) -> Stored:
        return _read(self._database, session_id)

    def _summaries(self, scope: str | EllipsisType | None) -> Iterator[SessionSummary]:
        for id, saved in self._database.query(_LIST, scope is ..., json.dumps(scope, default=str)):
            yield (saved and load_summary(saved)) or summarise(self._read(id))


def _read(database: Database, session_id: str) -> Stored:
    lines = [line.encode() for (line,) in database.query(_LINES, session_id)]
    place = f"The session {session_id!r} in PostgreSQL"
    return Stored(session_id, place, lines, _Blobs(database, session_id))


class _Blobs(dict[str, bytes]):
    def __init__(self, database: Database, session_id: str) -> None:
        self._database = database
        self._session_id = session_id

    def __missing__(self, sha256: str) -> bytes:
        for (data,) in self._database.query(_BLOB, self._session_id, sha256):
            return self.setdefault(sha256, data)
        raise KeyError(sha256)


class _Log:
    def __init__(
        self, database: Database, session_id: str, fence: str, size: int, summary: str | None
    ) -> None:
        self._database = database
        self._session_id = session_id
        self._ours = (session_id, fence)
        self._size = size
        self._summary = summary

    def read(self) -> Stored:
        stored = _read(self._database, self._session_id)
        self._size = len(stored.lines)  # an append that seemed to fail may have arrived
        return stored

    def saved_summary(self) -> SessionSummary | None:
        return load_summary(self._summary) if self._summary else None

    def write(self, entries: Sequence[Entry], durable: bool) -> None:
        blobs = {sha256: data for entry in entries for sha256, data in entry.blobs.items()}
        lines = [entry.line.decode() for entry in entries]
        before, after = self._size, self._size + len(lines)
        self._summary = None
        values = (after, *self._ours, before, list(blobs), list(blobs.values()), before, lines)
        # A repeat after a lost reply appends nothing, and finds the session at its new size.
        if not (
            self._database.query(_APPEND, *values)
            or self._database.query(_HAS_SIZE, *self._ours, after)
        ):
            raise AgentError(
                f"Another process has taken over the session {self._session_id!r}, because this "
                "one was out of touch for too long. Nothing more is recorded from here.",
                code="session_busy",
                retryable=True,
            )
        self._size = after

    def erase(self) -> bool:
        self._database.query(_DELETE, *self._ours, self._size)
        return self._size > 0

    def release(self, summary: SessionSummary | None) -> None:
        with contextlib.suppress(AgentError):
            if not self._size:
                self.erase()
            elif summary and not self._summary:
                saved = (json.dumps(summary.scope), dump_summary(summary))
                self._database.query(_SUMMARISE, *saved, *self._ours, self._size)
        self._database.give_back(self._session_id)
