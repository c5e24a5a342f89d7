"""Connections to PostgreSQL: a pool for statements, and one that holds this process's locks.

A session's lock is an advisory lock, so it goes when its connection does: at once if the process
dies, and after the lease if it freezes, because the server then finds the connection idle.
Outside migration there are only single statements, so a frozen process holds no row lock.
"""

import contextlib
import hashlib
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.secrets import redact_keys
from ai_sdk.stores.schema import migrate

Rows = list[tuple[Any, ...]]

_POOL_SIZE = 8
_TAKE = """
    INSERT INTO ai_sdk_sessions (id, fence) SELECT %s, %s WHERE pg_try_advisory_lock(%s)
    ON CONFLICT (id) DO UPDATE SET fence = excluded.fence RETURNING records"""
_TAKE_AGAIN = """
    SELECT pg_try_advisory_lock(held.key)
    FROM unnest(%s::text[], %s::text[], %s::bigint[]) AS held (id, fence, key)
    JOIN ai_sdk_sessions USING (id, fence)"""
_IS_TAKEN = """
    SELECT FROM pg_locks JOIN pg_database ON oid = database AND datname = current_database()
    WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = %s"""


class Database:
    def __init__(self, dsn: str, lease: float) -> None:
        self._settings: dict[str, Any] = {
            "connect_timeout": 5,
            "application_name": "ai_sdk",
            # Without these, a server that has lost its power or its network is awaited for hours.
            "keepalives_idle": math.ceil(lease / 2),
            "keepalives_interval": 1,
            "tcp_user_timeout": int(lease * 1000),
            **_parse(dsn),
            "client_encoding": "utf8",
            "autocommit": True,
        }
        self._lease = lease
        self._mutex = threading.Lock()  # guards the next two
        self._fences: dict[str, str] = {}
        try:
            self._locks = self._connect()
            migrate(self._locks)
            self._schema = _rows(self._locks, "SELECT current_schema()", ())[0][0]
        except psycopg.Error as error:
            raise self._failure(error) from None
        self._pool = ConnectionPool(
            kwargs=self._settings, min_size=1, max_size=_POOL_SIZE, timeout=lease, open=True
        )
        self._is_closing = False
        self._wake_keeper: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._keeper = threading.Thread(target=self._keep, name="ai-sdk-lease", daemon=True)
        self._keeper.start()

    def begin_closing(self) -> None:
        """Takes no lock, since the garbage collector may call it on a thread that holds one."""
        self._is_closing = True
        self._wake_keeper.put(None)

    def close(self) -> None:
        self.begin_closing()
        self._keeper.join()

    def query(self, statement: str, *values: Any) -> Rows:
        """The statement must be safe to repeat: it is, for a lease, while the server is away."""

        def attempt() -> Rows:
            with self._pool.connection() as connection:
                return _rows(connection, statement, values)

        return self._patiently(attempt)

    def take(self, session_id: str, fence: str) -> int | None:
        """Lock a session and set its fence, unless it is locked. Gives its size."""

        def attempt() -> Rows:
            with self._mutex:
                if session_id in self._fences:  # the server would grant our connection's lock again
                    return []
                rows = self._on_locks(_TAKE, session_id, fence, self._key(session_id))
                if rows:
                    self._fences[session_id] = fence
                return rows

        rows = self._patiently(attempt)
        return rows[0][0] if rows else None

    def give_back(self, session_id: str) -> None:
        with self._mutex, contextlib.suppress(psycopg.Error):  # which ends the lock as well
            self._fences.pop(session_id, None)
            if not self._locks.closed:
                self._on_locks("SELECT pg_advisory_unlock(%s)", self._key(session_id))

    def is_taken(self, session_id: str) -> bool:
        return bool(self.query(_IS_TAKEN, self._key(session_id)))

    def _key(self, session_id: str) -> int:
        digest = hashlib.sha256(f"ai_sdk/{self._schema}/{session_id}".encode()).digest()
        return int.from_bytes(digest[:8]) >> 1

    def _connect(self) -> psycopg.Connection:
        connection = psycopg.connect(**self._settings)
        for name in ("idle_session_timeout", "idle_in_transaction_session_timeout"):
            milliseconds = str(int(self._lease * 1000))
            connection.execute("SELECT set_config(%s, %s, false)", (name, milliseconds))
        return connection

    def _on_locks(self, statement: str, *values: Any) -> Rows:
        try:
            if self._locks.closed:
                self._locks = self._connect()
                ids, fences = list(self._fences), list(self._fences.values())
                self._locks.execute(_TAKE_AGAIN, (ids, fences, [self._key(id) for id in ids]))
            return _rows(self._locks, statement, values)
        except psycopg.Error:
            self._locks.close()  # a failed statement may have taken a lock all the same
            raise

    def _keep(self) -> None:
        pause = self._lease / 4
        while not self._is_closing:
            try:
                self._wake_keeper.get(timeout=0.2 if self._locks.closed and self._fences else pause)
            except queue.Empty:
                with self._mutex, contextlib.suppress(psycopg.Error):
                    self._on_locks("SELECT")
        self._pool.close()
        with self._mutex:
            self._locks.close()

    def _patiently(self, attempt: Callable[[], Rows]) -> Rows:
        deadline = time.monotonic() + self._lease
        while not self._is_closing:
            try:
                return attempt()
            except psycopg.Error as error:
                if not _is_disconnection(error) or time.monotonic() > deadline:
                    raise self._failure(error) from None
            time.sleep(0.05)
        raise AgentError("The PostgreSQL store was closed while it was in use.", code="store")

    def _failure(self, error: psycopg.Error) -> AgentError:
        cause = redact_keys(str(error).partition("\n")[0], self._settings.get("password"))
        return AgentError(
            f"PostgreSQL failed: {cause}. Check the server and its address, then try again.",
            code="store",
            retryable=isinstance(error, psycopg.OperationalError),
        )


def _parse(dsn: str) -> dict[str, Any]:
    try:
        return conninfo_to_dict(dsn)
    except psycopg.Error:  # its message may quote the password
        message = "That is no PostgreSQL address. Write postgresql://user@host:port/database."
        raise ConfigurationError(message) from None


def _rows(connection: psycopg.Connection, statement: str, values: Sequence[Any]) -> Rows:
    cursor = connection.execute(statement.encode(), values)
    return cursor.fetchall() if cursor.description is not None else []


def _is_disconnection(error: psycopg.Error) -> bool:
    """No answer from the server, a connection fault (08), or the server ending it (57P)."""
    state = error.sqlstate or "08"
    return isinstance(error, psycopg.OperationalError) and state.startswith(("08", "57P"))
