"""A `VectorStore` in a folder: one SQLite database, which any number of processes may share."""

from __future__ import annotations

import functools
import json
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.memory import migration
from ai_sdk.memory.embedding import Vectors, cosines, unit
from ai_sdk.memory.store import Entry, VectorStore

_DATABASE = "memory.sqlite3"
_VERSION = 1
_WAIT = 30  # seconds, for another process's write
_BLOCK = 512  # vectors
_IS_SHORT = "length(value) <= 64"  # only such values are indexed
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE entries (
        entry INTEGER PRIMARY KEY, collection TEXT, id TEXT, UNIQUE (collection, id)
    );
    CREATE TABLE fields (
        entry INTEGER REFERENCES entries ON DELETE CASCADE,
        collection TEXT, name TEXT, value TEXT, UNIQUE (entry, name)
    );
    CREATE INDEX fields_by_value ON fields (collection, name, value, entry) WHERE {_IS_SHORT};
    CREATE TABLE vectors (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,  -- never used twice, so a cache can go by it
        entry INTEGER UNIQUE REFERENCES entries ON DELETE CASCADE, collection TEXT, vector BLOB
    );
    CREATE INDEX vectors_by_collection ON vectors (collection);
    CREATE TABLE erasures_due (serial INTEGER PRIMARY KEY AUTOINCREMENT);
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""
_AMONG = "IN (SELECT value FROM json_each(?))"


def is_memory_folder(path: str | os.PathLike[str]) -> bool:
    """Whether this version, or an earlier one, has stored something there."""
    folder = Path(path).expanduser()
    return (folder / _DATABASE).is_file() or migration.is_due(folder)


class _Connection:
    """A connection that is opened when it is needed, and used by one thread at a time."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.database: sqlite3.Connection | None = None

    def close(self) -> None:
        if self.database:
            self.database.close()
        self.database = None


class FolderStore(VectorStore):
    """Reads have a connection of their own, so that they do not queue behind waiting writes."""

    _has_cheap_collections = True

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if "://" in str(path):
            raise ConfigurationError(f"{path} is an address, not a folder; pass it as url=.")
        self.folder = Path(path).expanduser().resolve()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            message = f"Cannot keep memory in {self.folder}: {error.strerror}."
            raise ConfigurationError(message) from error
        self._writer, self._reader = _Connection(), _Connection()
        self._writing = threading.local()  # has `database` while its thread is in a transaction
        self._blocks = functools.lru_cache(4_096)(lambda _: list[tuple[Any, Vectors]]())
        self._is_closed = False
        with _forking:
            _stores.add(self)

    def put(self, collection: str, entries: Sequence[Entry]) -> None:
        with self.transaction():
            for entry in entries:
                _put(self._writing.database, collection, entry)

    def get(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        with self._reading() as database:
            return _get(database, collection, ids)

    def ids(self, collection: str, where: tuple[str, str] | None = None) -> list[str]:
        query = "SELECT id FROM entries WHERE collection = ?"
        if where:
            query = f"""SELECT id FROM fields JOIN entries USING (entry)
                WHERE fields.collection = ? AND name = ? AND value = ?
                AND {_IS_SHORT if len(where[1]) <= 64 else "true"}"""
        with self._reading() as database:
            rows = database.execute(f"{query} ORDER BY entry", (collection, *(where or ())))
            return [id for (id,) in rows]

    def nearest(self, collection: str, vector: Sequence[float], k: int) -> list[Entry]:
        """Compare every vector, from a copy in this process that is brought up to date first."""
        with self._using(self._reader) as database:
            blocks = self._blocks(collection)
            _read_new_vectors(database, collection, blocks)
            while blocks:
                serials = np.concatenate([serials for serials, _ in blocks])
                distances = -np.concatenate([cosines(vectors, vector) for _, vectors in blocks])
                best = serials[distances.argpartition(k)[:k] if k < len(serials) else slice(None)]
                query = f"SELECT id FROM vectors JOIN entries USING (entry) WHERE serial {_AMONG}"
                ids = [id for (id,) in database.execute(query, [json.dumps(best.tolist())])]
                if len(ids) == len(best):
                    return _get(database, collection, ids)
                _drop_deleted_vectors(database, collection, blocks)
            return []

    def delete(self, collection: str, ids: Sequence[str] | None = None) -> None:
        query, arguments = "DELETE FROM entries WHERE collection = ?", [collection]
        if ids is not None:
            query, arguments = f"{query} AND id {_AMONG}", [collection, json.dumps(list(ids))]
        with self.transaction():
            self._writing.database.execute(query, arguments)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if hasattr(self._writing, "database"):
            yield
            return
        with self._using(self._writer) as database:
            database.execute("BEGIN IMMEDIATE")
            self._writing.database, self._writing.erases = database, False
            self._writing.changes = database.total_changes
            try:
                with database:  # commits, or rolls back
                    yield
            finally:
                del self._writing.database
            if self._writing.erases:
                _erase(database)

    def erase_deleted(self) -> None:
        """The duty is committed with the deletions, so the next process takes it over if needed."""
        database = getattr(self._writing, "database", None)
        found_nothing = database and database.total_changes == self._writing.changes
        with self.transaction():
            if not found_nothing:  # or else there is only an earlier one to finish
                self._writing.database.execute("INSERT INTO erasures_due DEFAULT VALUES")
            self._writing.erases = True

    def close(self) -> None:
        self._is_closed = True
        for connection in (self._writer, self._reader):
            with connection.lock:
                connection.close()
        self._blocks.cache_clear()

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        """A transaction sees its own writes."""
        if database := getattr(self._writing, "database", None):
            yield database
        else:
            with self._using(self._reader) as database:
                yield database

    @contextmanager
    def _using(self, connection: _Connection) -> Iterator[sqlite3.Connection]:
        with connection.lock:
            if self._is_closed:  # work that a run abandoned has woken up
                raise AgentError(f"The memory in {self.folder} is closed.", code="memory_closed")
            try:
                connection.database = connection.database or self._open()
                yield connection.database
            except (sqlite3.Error, OSError) as error:
                message = f"Memory in {self.folder} failed: {error}."
                raise AgentError(message, code="memory_failed") from error

    def _open(self) -> sqlite3.Connection:
        database = sqlite3.connect(
            self.folder / _DATABASE, timeout=_WAIT, isolation_level=None, check_same_thread=False
        )
        with ExitStack() as on_failure:
            on_failure.enter_context(closing(database))
            # Not a write-ahead log: that needs locks between transactions too, which a process
            # loses, and commits with them, when any of its code closes the file, as a backup does.
            database.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA foreign_keys = ON")
            if _version(database) == 0 or migration.is_due(self.folder):
                self._set_up(database)
            if _version(database) > _VERSION:
                message = f"A newer ai_sdk wrote the memory in {self.folder}; upgrade this one."
                raise AgentError(message, code="newer_format")
            with suppress(sqlite3.OperationalError):  # a full disk must not stop the reading
                _erase(database)
            on_failure.pop_all()
        return database

    def _set_up(self, database: sqlite3.Connection) -> None:
        """Of several workers that start at once, one does this while the others wait."""
        from filelock import FileLock

        with FileLock(self.folder / "set-up.lock"):
            if _version(database) == 0:
                database.executescript(_SCHEMA)
            with migration.moving_out_of(self.folder) as entries, database:
                database.execute("BEGIN IMMEDIATE")
                for collection, entry in entries:
                    if not _get(database, collection, [entry.id]):  # or it was moved before
                        _put(database, collection, entry)


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _put(database: sqlite3.Connection, collection: str, entry: Entry) -> None:
    key = (collection, entry.id)
    vector = np.asarray(entry.vector, "<f4").tobytes()
    known = database.execute(
        "SELECT entry, vector FROM entries JOIN vectors USING (entry)"
        " WHERE entries.collection = ? AND id = ?",
        key,
    ).fetchone()
    new = "INSERT INTO entries VALUES (NULL, ?, ?)"
    row, old_vector = known or (database.execute(new, key).lastrowid, None)
    if vector != old_vector:
        database.execute("REPLACE INTO vectors VALUES (NULL, ?, ?, ?)", (row, collection, vector))
    for name, text in entry.fields.items():
        if text is None:
            database.execute("DELETE FROM fields WHERE entry = ? AND name = ?", (row, name))
        else:
            database.execute("REPLACE INTO fields VALUES (?,?,?,?)", (row, collection, name, text))


def _get(database: sqlite3.Connection, collection: str, ids: Sequence[str]) -> list[Entry]:
    found: dict[str, tuple[Any, dict[str, str]]] = {}
    for id, vector, name, value in database.execute(
        f"""SELECT id, vector, name, value
        FROM entries CROSS JOIN vectors USING (entry) LEFT JOIN fields USING (entry)
        WHERE entries.collection = ? AND id {_AMONG}""",
        (collection, json.dumps(list(ids))),
    ):
        if id not in found:
            found[id] = np.frombuffer(vector, "<f4"), {}
        if name is not None:
            found[id][1][name] = value
    return [Entry(id, vector, fields) for id, (vector, fields) in found.items()]


def _read_new_vectors(
    database: sqlite3.Connection, collection: str, blocks: list[tuple[Any, Vectors]]
) -> None:
    """A collection is cached in blocks of serials and vectors, so that growth copies only one."""
    last = int(blocks[-1][0][-1]) if blocks else 0
    query = "SELECT serial, vector FROM vectors WHERE collection = ? AND serial > ? ORDER BY serial"
    with closing(database.execute(query, (collection, last))) as cursor:
        while rows := cursor.fetchmany(_BLOCK):
            serials = np.array([serial for serial, _ in rows])
            vectors = unit(np.stack([np.frombuffer(vector, "<f4") for _, vector in rows]))
            if blocks and len(blocks[-1][0]) < _BLOCK:
                older_serials, older_vectors = blocks.pop()
                serials = np.concatenate([older_serials, serials])
                vectors = np.concatenate([older_vectors, vectors])
            blocks.append((serials, vectors))


def _drop_deleted_vectors(
    database: sqlite3.Connection, collection: str, blocks: list[tuple[Any, Vectors]]
) -> None:
    query = "SELECT json_group_array(serial) FROM vectors WHERE collection = ?"
    stored = np.array(json.loads(database.execute(query, [collection]).fetchone()[0]), int)
    kept = [(np.isin(serials, stored), serials, vectors) for serials, vectors in blocks]
    blocks[:] = [(s, v) if is_in.all() else (s[is_in], v[is_in]) for is_in, s, v in kept]
    blocks[:] = [block for block in blocks if len(block[0])]


def _erase(database: sqlite3.Connection) -> None:
    """Deleted text stays in the free space of its pages, until they are written anew."""
    if due := database.execute("SELECT max(serial) FROM erasures_due").fetchone()[0]:
        database.execute("VACUUM")
        database.execute("DELETE FROM erasures_due WHERE serial <= ?", [due])


def _close_before_fork() -> None:
    """A child would take SQLite's file locks for its own, though it inherits none of them."""
    _forking.acquire()
    for store in list(_stores):
        for connection in (store._writer, store._reader):
            _held_for_fork.enter_context(connection.lock)
            connection.close()


def _go_on_after_fork() -> None:
    _held_for_fork.close()
    _forking.release()


_stores = weakref.WeakSet[FolderStore]()
_forking, _held_for_fork = threading.RLock(), ExitStack()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_close_before_fork,
        after_in_parent=_go_on_after_fork,
        after_in_child=_go_on_after_fork,
    )
