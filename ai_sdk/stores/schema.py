"""The PostgreSQL tables. A released migration never changes; add another."""

import psycopg

from ai_sdk.core.errors import AgentError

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
)


def migrate(connection: psycopg.Connection) -> None:
    """Bring the tables up to date. If they are, this needs no right but to read."""
    if _version(connection) == len(MIGRATIONS):
        return
    connection.execute("SELECT pg_advisory_lock(hashtext('ai_sdk_migrations'))")
    with connection.transaction():
        connection.execute("CREATE TABLE IF NOT EXISTS ai_sdk_migrations (version integer)")
        for version in range(_version(connection), len(MIGRATIONS)):
            connection.execute(MIGRATIONS[version].encode())
            connection.execute("INSERT INTO ai_sdk_migrations VALUES (%s)", (version + 1,))
    connection.execute("SELECT pg_advisory_unlock(hashtext('ai_sdk_migrations'))")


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
