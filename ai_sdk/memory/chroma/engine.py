"""Chroma's database engine on a folder, without the package around it.

`chromadb.PersistentClient` makes these same calls, but importing it takes most of a second. The
bindings are no public interface, so `pyproject.toml` holds chromadb to one minor version.

This file also runs as a program (see `process.py`), so it imports nothing of ai_sdk.
"""

import json
import os
import pickle
import shutil
import sqlite3
import struct
import sys
from collections.abc import Iterable
from contextlib import closing, suppress
from math import isqrt
from pathlib import Path
from typing import Any

import chromadb_rust_bindings as bindings
from filelock import FileLock

_DATABASE = {"tenant": "default_tenant", "database": "default_database"}
_FILES_AN_INDEX = 5
_SMALL, _SAVE_EVERY = 2_000, 16  # entries
_LONGEST_WRITE = 60  # seconds
_INDEX_HEADER = struct.Struct("=20xQQ")  # hnswlib's: slots in use, and bytes a slot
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
    """For one thread at a time. Whoever opens it holds the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "chroma.sqlite3"
        # A process that outlives its parent by one write keeps the next engine waiting.
        self._lock = FileLock(folder / "ai-sdk-engine.lock", thread_local=False)
        self._lock.acquire(timeout=_LONGEST_WRITE)
        self._bindings = self._connect()
        self._execute(_GUIDE_PLANNER)
        self._erasing = folder / "ai-sdk.erasing"
        if self._erasing.exists():
            self._erase()
        # Known beforehand, since the engine imports chromadb to say that one is missing.
        listed = self._bindings.list_collections(None, 0, **_DATABASE)
        self._ids = {collection.name: str(collection.id) for collection in listed}
        self._until_tuning: dict[str, int] = {}  # entries to be written, for each collection

    def send(self, collection: str, method: str, **arguments: Any) -> Any:
        if method == "erase":
            return self._erase()
        if method == "upsert":
            self._prepare(collection, len(arguments["ids"]))
        if collection not in self._ids:
            raise KeyError(collection)
        if method == "drop":
            folders = self._index_folders(collection)
            self._bindings.delete_collection(collection, **_DATABASE)
            del self._ids[collection]
            self._cleared.clear()
            for folder in folders:  # Chroma leaves them
                shutil.rmtree(folder, ignore_errors=True)
            return None
        if arguments.get("where"):
            arguments["where"] = json.dumps(arguments["where"])
        if method == "query":
            arguments["ids"] = None
        result = getattr(self._bindings, method)(
            collection_id=self._ids[collection], **arguments, **_DATABASE
        )
        if (collection, method) not in self._cleared:  # its index may just have been made
            self._cleared.add((collection, method))
            _clear_unused(self._index_folders(collection))
        if "include" in arguments:
            return {name: getattr(result, name) for name in ("ids", *arguments["include"])}
        return None

    def close(self) -> None:
        del self._bindings
        self._lock.release()

    def _connect(self) -> Any:
        self._cleared: set[tuple[str, str]] = set()
        return bindings.Bindings(
            allow_reset=False,
            sqlite_db_config=bindings.SqliteDBConfig(
                url=str(self._file),
                hash_type=bindings.MigrationHash.MD5,
                migration_mode=bindings.MigrationMode.Apply,
            ),
            persist_path=str(self._file.parent),
            hnsw_cache_size=_open_file_limit() // _FILES_AN_INDEX,
        )

    def _prepare(self, collection: str, added: int) -> None:
        """Each write reads the log back to the index's last save, and a save rewrites every id.

        So the cheapest interval between saves grows with the root of the collection's size.
        """
        if collection not in self._ids:
            settings = json.dumps({"hnsw": {"space": "cosine", "sync_threshold": _SAVE_EVERY}})
            created = self._bindings.create_collection(collection, settings, **_DATABASE)
            self._ids[collection], self._until_tuning[collection] = str(created.id), _SMALL
        is_in_use = collection in self._until_tuning
        self._until_tuning[collection] = self._until_tuning.get(collection, 0) - added
        if self._until_tuning[collection] < 0:
            size = self._bindings.count(self._ids[collection], **_DATABASE) + added
            settings = json.dumps({"hnsw": {"sync_threshold": max(_SAVE_EVERY, isqrt(size))}})
            self._bindings.update_collection(self._ids[collection], None, None, settings)
            self._until_tuning[collection] = max(_SMALL, 3 * size)
            if is_in_use:  # an index takes its settings when it is loaded
                self._bindings = self._connect()

    def _erase(self) -> None:
        """Deleted text stays in the log, and in the file's free pages."""
        self._erasing.touch()  # if this is killed, the next engine finishes it
        self._execute(f"{_BLANK_DELETED}; VACUUM")
        _clear_unused(self._file.parent.iterdir())
        self._erasing.unlink()

    def _index_folders(self, collection: str) -> list[Path]:
        with closing(sqlite3.connect(self._file)) as database:
            query = "SELECT id FROM segments WHERE collection = ? AND scope = 'VECTOR'"
            return [
                self._file.parent / id for (id,) in database.execute(query, [self._ids[collection]])
            ]

    def _execute(self, script: str) -> None:
        with closing(sqlite3.connect(self._file, isolation_level=None)) as database:
            database.executescript(script)


def _clear_unused(index_folders: Iterable[Path]) -> None:
    """A new index fills its free slots with whatever the process had in memory, secrets too."""
    for folder in index_folders:
        with suppress(FileNotFoundError, NotADirectoryError, struct.error):
            count, slot_size = _INDEX_HEADER.unpack_from((folder / "header.bin").read_bytes())
            for name, used in (("data_level0.bin", count * slot_size), ("length.bin", count * 4)):
                with (folder / name).open("r+b") as file:
                    size = file.seek(0, os.SEEK_END)
                    file.seek(used)
                    file.write(bytes(max(size - used, 0)))


def _open_file_limit() -> int:
    if sys.platform == "win32":
        return 512
    import resource

    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def _serve(engine: Engine) -> None:
    with suppress(EOFError, BrokenPipeError):
        while True:
            collection, method, arguments = pickle.load(sys.stdin.buffer)
            reply: tuple[Any, Exception | None]
            try:
                reply = engine.send(collection, method, **arguments), None
            except KeyError as error:
                reply = None, error
            except Exception as error:  # to unpickle one of Chroma's would import it
                reply = None, RuntimeError(str(error))
            sys.stdout.buffer.write(pickle.dumps(reply))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(Engine(Path(sys.argv[1])))
