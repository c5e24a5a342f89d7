"""The connections to PostgreSQL, its tables, and the locks that this process has there.

A session's lock is an advisory lock, so it ends with its connection: at once if the process dies,
and after the lease if it freezes. A pooler such as PgBouncer shares connections between clients,
so behind one the lock is a lease in the session's row. Each kind of lock excludes the other.
"""

import contextlib
import hashlib
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.secrets import redact_keys

T = TypeVar("T")
Rows = list[tuple[Any, ...]]

_POOL_SIZE = 8
# A released migration never changes; add another.
# Lines and scopes are JSON in `text`: `jsonb` refuses NUL, lone surrogates and NaN.
MIGRATIONS = (
    """
    CREATE TABLE ai_sdk_sessions (
        id text PRIMARY KEY,
        fence text NOT NULL,
        records integer NOT NULL DEFAULT 0,
        scope text,
        summary text
    );
    CREATE TABLE ai_sdk_records (
        session_id text REFERENCES ai_sdk_sessions ON DELETE CASCADE,
        position integer,
        line text NOT NULL,
        PRIMARY KEY (session_id, position)
    );
    CREATE TABLE ai_sdk_attachments (
        session_id text REFERENCES ai_sdk_sessions ON DELETE CASCADE,
        sha256 text,
        data bytea NOT NULL,
        PRIMARY KEY (session_id, sha256)
    )""",
    "ALTER TABLE ai_sdk_sessions ADD leased_until timestamptz",
)
_TAKE = """
    WITH lock AS (SELECT {}(%s) AS is_granted), session AS (
        INSERT INTO ai_sdk_sessions AS old (id, fence, leased_until)
        SELECT %s, %s, now() + %s::interval FROM lock WHERE is_granted
        ON CONFLICT (id) DO UPDATE SET fence = excluded.fence, leased_until = excluded.leased_until
        WHERE old.fence = excluded.fence OR coalesce(old.leased_until < now(), true)
        RETURNING records
    )
    SELECT is_granted, (SELECT records FROM session) FROM lock"""
_TAKE_AGAIN = """
    SELECT pg_try_advisory_lock(held.key)
    FROM unnest(%s::text[], %s::text[], %s::bigint[]) AS held (id, fence, key)
    JOIN ai_sdk_sessions USING (id, fence)"""
_LEASE = """
    UPDATE ai_sdk_sessions SET leased_until = now() + %s::interval
    WHERE (id, fence) IN (SELECT * FROM unnest(%s::text[], %s::text[]))"""
_IS_TAKEN = """
    SELECT FROM pg_locks JOIN pg_database ON oid = database AND datname = current_database()
    WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = %s
    UNION ALL SELECT FROM ai_sdk_sessions WHERE id = %s AND leased_until > now()"""


class Database:
    """One process's pool for queries, and one more connection that holds all of its locks.

    A thread keeps that connection, or the leases, alive.
    """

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
        self._lease, self._lease_interval = lease, timedelta(seconds=lease)
        self._mutex = threading.Lock()  # guards the next two
        self._fences: dict[str, str] = {}
        try:
            self._locks = self._connect()
            self._is_pooled = _is_pooled(self._locks)
            _migrate(self._locks)
            self._schema = _rows(self._locks, "SELECT current_schema()", ())[0][0]
        except psycopg.Error as error:
            raise self._failure(error) from None
        if self._is_pooled:  # A prepared statement stays with the server's connection.
            self._settings["prepare_threshold"] = None
        self._pool = ConnectionPool(
            kwargs=self._settings, min_size=1, max_size=_POOL_SIZE, timeout=lease, open=True
        )
        self._is_closing = False
        self._wake_keeper: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._keeper = threading.Thread(target=self._keep, name="ai-sdk-lease", daemon=True)
        self._keeper.start()

    def begin_closing(self) -> None:
        """Have the keeper close all. It takes no lock, since the garbage collector may call it."""
        self._is_closing = True
        self._wake_keeper.put(None)

    def close(self) -> None:
        self.begin_closing()
        self._keeper.join()

    def query(self, statement: str, *values: Any) -> Rows:
        """Run a statement that is safe to repeat. While the server is away, retry for a lease."""

        def attempt() -> Rows:
            with self._pool.connection() as connection:
                return _rows(connection, statement, values)

        return self._with_retries(attempt)

    def take(self, session_id: str, fence: str) -> int | None:
        """Lock a session and set its fence. Return its size, or `None` if it is locked already."""
        key, lease = self._key(session_id), self._lease_interval if self._is_pooled else None
        take = _TAKE.format("pg_try_advisory_xact_lock" if lease else "pg_try_advisory_lock")

        def attempt() -> int | None:
            with self._mutex:
                if session_id in self._fences:  # the server would grant our connection's lock again
                    return None
                [(is_granted, size)] = self._on_locks(take, key, session_id, fence, lease)
                if size is not None:
                    self._fences[session_id] = fence
                elif is_granted and not lease:  # another process has a lease
                    self._on_locks("SELECT pg_advisory_unlock(%s)", key)
                return None if size is None else int(size)

        return self._with_retries(attempt)

    def release(self, session_id: str) -> None:
        with self._mutex, contextlib.suppress(psycopg.Error):  # which ends the lock as well
            fence = self._fences.pop(session_id)
            if self._is_pooled:
                self._on_locks(_LEASE, None, [session_id], [fence])
            elif not self._locks.closed:
                self._on_locks("SELECT pg_advisory_unlock(%s)", self._key(session_id))

    def is_taken(self, session_id: str) -> bool:
        return bool(self.query(_IS_TAKEN, self._key(session_id), session_id))

    def _key(self, session_id: str) -> int:
        digest = hashlib.sha256(f"ai_sdk/{self._schema}/{session_id}".encode()).digest()
        return int.from_bytes(digest[:8]) >> 1

    def _connect(self) -> psycopg.Connection:
        connection = psycopg.connect(**self._settings)
        if not _is_pooled(connection):  # whose other clients would get the setting
            connection.execute(f"SET idle_session_timeout = {int(self._lease * 1000)}".encode())
        return connection

    def _on_locks(self, statement: str, *values: Any) -> Rows:
        try:
            if self._locks.closed:
                self._locks = self._connect()
                if not self._is_pooled:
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
                    if self._is_pooled and (held := self._fences):
                        self._on_locks(_LEASE, self._lease_interval, [*held], [*held.values()])
                    else:
                        self._on_locks("SELECT")
        self._pool.close()
        with self._mutex:
            self._locks.close()

    def _with_retries(self, attempt: Callable[[], T]) -> T:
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


def _is_pooled(connection: psycopg.Connection) -> bool:
    """A pooler makes up the process id that it gives its client."""
    return _rows(connection, "SELECT pg_backend_pid()", ()) != [(connection.info.backend_pid,)]


def _migrate(connection: psycopg.Connection) -> None:
    """Bring the tables up to date. If they are, this needs no right but to read."""
    if _version(connection) == len(MIGRATIONS):
        return
    with connection.transaction():
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = '15s'")
        connection.execute("SELECT pg_advisory_xact_lock(hashtext('ai_sdk_migrations'))")
        connection.execute("CREATE TABLE IF NOT EXISTS ai_sdk_migrations (version integer)")
        for version in range(_version(connection), len(MIGRATIONS)):
            connection.execute(MIGRATIONS[version].encode())
            connection.execute("INSERT INTO ai_sdk_migrations VALUES (%s)", (version + 1,))


def _version(connection: psycopg.Connection) -> int:
    if connection.execute("SELECT to_regclass('ai_sdk_migrations')").fetchone() == (None,):
        return 0
    versions = connection.execute("SELECT version FROM ai_sdk_migrations")
    version = max((int(version) for (version,) in versions), default=0)
    if version > len(MIGRATIONS):
        raise AgentError(
            f"The tables in PostgreSQL have the newer version {version}, and this version of "
            f"ai_sdk knows {len(MIGRATIONS)}. Upgrade ai_sdk to use them.",
            code="newer_format",
        )
    return version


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
