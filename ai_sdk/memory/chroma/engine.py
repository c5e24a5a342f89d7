"""Chroma's database engine on a folder, without the package around it.

`chromadb.PersistentClient` makes these same calls, but importing it takes most of a second. The
bindings are no public interface, so `pyproject.toml` holds chromadb to one minor version.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import chromadb_rust_bindings as bindings

from ai_sdk.memory.chroma.base import SETTINGS, NoCollection

_DATABASE = {"tenant": "default_tenant", "database": "default_database"}
_FILES_AN_INDEX = 5
_DELETE = 3  # an operation in the write-ahead log
# The log is only replayed for its vectors; a write is applied to the fields before it returns.
_BLANK_DELETED = f"""
    UPDATE embeddings_queue SET metadata = NULL
    FROM (
        SELECT topic, id, max(seq_id) AS at FROM embeddings_queue
        WHERE operation = {_DELETE} GROUP BY topic, id
    ) AS deleted
    WHERE embeddings_queue.topic = deleted.topic AND embeddings_queue.id = deleted.id
        AND seq_id < deleted.at
"""
# Without a guess at the table's size, SQLite answers a filter by scanning the whole collection.
_GUIDE_PLANNER = """
    BEGIN;
    ANALYZE sqlite_master;
    INSERT INTO sqlite_stat1
        SELECT 'embeddings', 'sqlite_autoindex_embeddings_1', '100000 50000 1'
        WHERE NOT EXISTS (SELECT * FROM sqlite_stat1 WHERE tbl = 'embeddings');
    COMMIT;
"""


class Engine:
    """For one thread at a time, in the one process that has the folder."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "chroma.sqlite3"
        self._bindings = bindings.Bindings(
            allow_reset=False,
            sqlite_db_config=bindings.SqliteDBConfig(
                url=str(self._file),
                hash_type=bindings.MigrationHash.MD5,
                migration_mode=bindings.MigrationMode.Apply,
            ),
            persist_path=str(folder),
            hnsw_cache_size=_open_file_limit() // _FILES_AN_INDEX,
        )
        self._execute(_GUIDE_PLANNER)
        # Known beforehand, since the engine imports chromadb to say that one is missing.
        listed = self._bindings.list_collections(None, 0, **_DATABASE)
        self._ids = {collection.name: str(collection.id) for collection in listed}

    def send(self, collection: str, method: str, **arguments: Any) -> Any:
        if collection not in self._ids:
            if method != "upsert":
                raise NoCollection
            created = self._bindings.create_collection(
                collection, json.dumps(SETTINGS), **_DATABASE
            )
            self._ids[collection] = str(created.id)
        if method == "drop":
            self._bindings.delete_collection(collection, **_DATABASE)
            del self._ids[collection]
            return None
        if arguments.get("where"):
            arguments["where"] = json.dumps(arguments["where"])
        if method == "query":
            arguments["ids"] = None
        result = getattr(self._bindings, method)(
            collection_id=self._ids[collection], **arguments, **_DATABASE
        )
        if "include" in arguments:
            return {name: getattr(result, name) for name in ("ids", *arguments["include"])}
        return None

    def erase_deleted(self) -> None:
        """Deleted text stays in the log and in free pages, until the file is written anew."""
        self._execute(f"{_BLANK_DELETED}; VACUUM")

    def _execute(self, script: str) -> None:
        with closing(sqlite3.connect(self._file, isolation_level=None)) as database:
            database.executescript(script)


def _open_file_limit() -> int:
    if sys.platform == "win32":
        return 512
    import resource

    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
