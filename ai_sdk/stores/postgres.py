"""Sessions in PostgreSQL, for many processes and machines."""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
import weakref
from collections.abc import Iterable, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.extras import require
from ai_sdk.core.ids import new_id
from ai_sdk.stores.base import StateStore
from ai_sdk.stores.loading import summary_of
from ai_sdk.stores.log import SessionLog
from ai_sdk.stores.snapshot import SessionSummary, Snapshot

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
_SIZE = "SELECT records FROM ai_sdk_sessions WHERE id = %s AND fence = %s"
_SUMMARISE = """
    UPDATE ai_sdk_sessions SET scope = %s, summary = %s
    WHERE id = %s AND fence = %s AND records = %s"""
_DELETE = "DELETE FROM ai_sdk_sessions WHERE id = %s AND fence = %s AND records = %s"
_LIST = """
    SELECT id, fence, records, summary FROM ai_sdk_sessions
    WHERE records > 0 AND (%s OR scope = %s OR summary IS NULL)"""
_IDS = "SELECT id FROM ai_sdk_sessions WHERE records > 0"
_SNAPSHOT = "SELECT summary FROM ai_sdk_sessions WHERE id = %s"
_LINES = "SELECT line FROM ai_sdk_records WHERE session_id = %s ORDER BY position DESC LIMIT %s"
_ATTACHMENT = "SELECT data FROM ai_sdk_attachments WHERE session_id = %s AND sha256 = %s"


class PostgresStateStore(StateStore):
    """Keeps sessions in PostgreSQL 14 or newer. It connects, and makes its tables, on first use.

    Args:
        dsn: A libpq address, such as `postgresql://user@host/database`.
        lease: Seconds that a process may be frozen or cut off before it loses its sessions, and
            that it waits for a server which has gone away. One that dies loses them at once
            or, behind a connection pooler, after this time.
    """

    def __init__(self, dsn: str, *, lease: float = 15.0) -> None:
        if not isinstance(dsn, str):  # such as `os.getenv` of a variable that is not set
            raise ConfigurationError(
                "PostgresStateStore takes an address such as postgresql://user@host/database, "
                f"not {type(dsn).__name__}."
            )
        if not 1 <= lease <= 86400:
            raise ConfigurationError(f"lease is 1 to 86,400 seconds, not {lease}.")
        self._location = self._dsn = dsn
        self._lease = lease
        self._mutex = threading.Lock()
        self._by_process: dict[int, Database] = {}  # a forked child must not use its parent's
        self._listed: dict[tuple[str, str, int], SessionSummary] = {}  # by id, fence and size

    def __repr__(self) -> str:
        return "PostgresStateStore(...)"

    def log(self, session_id: str) -> SessionLog:
        return _Log(session_id, self._database)

    def session_ids(self) -> Iterable[str]:
        return [id for (id,) in self._database.query(_IDS)]

    async def aclose(self) -> None:
        if database := self._by_process.pop(os.getpid(), None):
            await in_thread(database.close)

    @property
    def _database(self) -> Database:
        require("cluster")
        from ai_sdk.stores.database import Database

        with self._mutex:
            if os.getpid() not in self._by_process:
                database = self._by_process[os.getpid()] = Database(self._dsn, self._lease)
                weakref.finalize(self, database.begin_closing).atexit = False
            return self._by_process[os.getpid()]

    def _summaries(self, scope: str | EllipsisType | None) -> Iterable[SessionSummary]:
        rows = self._database.query(_LIST, scope is ..., json.dumps(scope, default=str))
        listed = self._listed = {
            (id, fence, size): self._listed.get((id, fence, size))
            or summary_of(self.log(id), saved)
            for id, fence, size, saved in rows
        }
        return listed.values()


class _Log(SessionLog):
    def __init__(self, session_id: str, database: Database) -> None:
        super().__init__(session_id)
        self._database = database
        self._ours = (session_id, new_id())  # the fence
        self._size: int | None = None  # not known after an append that may have arrived

    def __str__(self) -> str:
        return f"The session {self.session_id!r} in PostgreSQL"

    def read(self, last: int | None = None) -> Sequence[bytes]:
        rows = self._database.query(_LINES, self.session_id, last)
        return [line.encode() for (line,) in reversed(rows)]

    def append(self, lines: Sequence[bytes], attachments: Mapping[str, bytes], sync: bool) -> None:
        before, self._size = self._known_size(), None
        after, texts = before + len(lines), [line.decode() for line in lines]
        attached = list(attachments), list(attachments.values())
        is_added = self._database.query(
            _APPEND, after, *self._ours, before, *attached, before, texts
        )
        # A repeat after a lost reply appends nothing, and finds the session at its new size.
        if not is_added and self._known_size() != after:
            raise self._taken_over()
        self._size = after

    def _known_size(self) -> int:
        if self._size is not None:
            return self._size
        for (size,) in self._database.query(_SIZE, *self._ours):
            return int(size)
        raise self._taken_over()

    def _taken_over(self) -> AgentError:
        return AgentError(
            f"Another process has taken over the session {self.session_id!r}, because this "
            "one was out of touch for too long. Nothing more is recorded from here.",
            code="session_busy",
            retryable=True,
        )

    def read_attachment(self, sha256: str) -> bytes | None:
        rows = self._database.query(_ATTACHMENT, self.session_id, sha256)
        return rows[0][0] if rows else None

    def erase(self) -> None:
        self._database.query(_DELETE, *self._ours, self._known_size())

    def lock(self) -> bool:
        for pause in (0, 0.05, 0.2):  # the server takes a moment to notice a dead process
            time.sleep(pause)
            self._size = self._database.take(*self._ours)
            if self._size is not None:
                return True
        return False

    def unlock(self) -> None:
        if self._size == 0:  # locking made its row
            with contextlib.suppress(AgentError):
                self.erase()
        self._database.release(self.session_id)

    def is_locked(self) -> bool:
        return self._database.is_taken(self.session_id)

    def save_snapshot(self, snapshot: str) -> None:
        saved = Snapshot.parse(snapshot, self.session_id)
        scope = json.dumps(saved and saved.scope)
        self._database.query(_SUMMARISE, scope, snapshot, *self._ours, self._known_size())

    def load_snapshot(self) -> str | None:
        rows = self._database.query(_SNAPSHOT, self.session_id)
        return rows[0][0] if rows else None
