"""Chroma's database engine on a folder, without the package around it.

`chromadb.PersistentClient` makes these same calls, but importing it takes most of a second. The
bindings are no public interface, so `pyproject.toml` holds chromadb to one minor version.

This file also runs as a program (see `process.py`), so it imports nothing of ai_sdk.
"""

import json
import pickle
import sys
from contextlib import suppress
from math import isqrt
from pathlib import Path
from typing import Any

import chromadb_rust_bindings as bindings
from filelock import BaseFileLock, FileLock

_DATABASE = {"tenant": "default_tenant", "database": "default_database"}
_FILES_AN_INDEX = 5
_SMALL, _SAVE_EVERY = 2_000, 16  # entries
_LONGEST_WRITE = 60  # seconds


def engine_lock(folder: Path) -> BaseFileLock:
    """Held by an engine's process, which may outlive its parent by one write."""
    return FileLock(folder / "ai-sdk-engine.lock", timeout=_LONGEST_WRITE)


class Engine:
    """For one thread at a time. A missing collection is a `KeyError`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._bindings = self._connect()
        # Known beforehand, since the engine imports chromadb to say that one is missing.
        listed = self._bindings.list_collections(None, 0, **_DATABASE)
        self._ids = {collection.name: str(collection.id) for collection in listed}
        self._until_tuning: dict[str, int] = {}  # entries to be written, for each collection

    def send(self, collection: str, method: str, **arguments: Any) -> Any:
        if method == "prepare":
            return self._prepare(collection, **arguments)
        id = self._ids[collection]
        if method == "drop":
            self._bindings.delete_collection(collection, **_DATABASE)
            del self._ids[collection]
            return None
        if arguments.get("where"):
            arguments["where"] = json.dumps(arguments["where"])
        if method == "query":
            arguments["ids"] = None
        result = getattr(self._bindings, method)(collection_id=id, **arguments, **_DATABASE)
        if "include" in arguments:
            return {name: getattr(result, name) for name in ("ids", *arguments["include"])}
        return None

    def close(self) -> None:
        del self._bindings

    def _connect(self) -> Any:
        return bindings.Bindings(
            allow_reset=False,
            sqlite_db_config=bindings.SqliteDBConfig(
                url=str(self._folder / "chroma.sqlite3"),
                hash_type=bindings.MigrationHash.MD5,
                migration_mode=bindings.MigrationMode.Apply,
            ),
            persist_path=str(self._folder),
            hnsw_cache_size=_open_file_limit() // _FILES_AN_INDEX,
        )

    def _prepare(self, collection: str, added: int) -> None:
        """Make the collection, or tune how often its index is saved.

        Each write reads the log back to the last save, and a save rewrites every id. So the
        cheapest interval grows with the root of the collection's size.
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


def _open_file_limit() -> int:
    if sys.platform == "win32":
        return 512
    import resource

    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def _serve(engine: Engine) -> None:
    reply: tuple[Any, Exception | None] = None, None
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the parent is gone
        while True:
            sys.stdout.buffer.write(pickle.dumps(reply))
            sys.stdout.buffer.flush()
            collection, method, arguments = pickle.load(sys.stdin.buffer)
            try:
                reply = engine.send(collection, method, **arguments), None
            except KeyError as error:
                reply = None, error
            except Exception as error:  # to unpickle one of Chroma's would import it
                reply = None, RuntimeError(str(error))


if __name__ == "__main__":
    with engine_lock(Path(sys.argv[1])):
        _serve(Engine(Path(sys.argv[1])))
