"""What Chroma leaves undone in its folder. Call it only while the engine is idle."""

import os
import shutil
import sqlite3
import struct
from contextlib import closing, suppress
from pathlib import Path

_INDEX_HEADER = struct.Struct("=20xQQ")  # hnswlib's: slots in use, and bytes a slot
_ID_MAP = "index_metadata.pickle"
_SAVED = ("data_level0.bin", "length.bin", "link_lists.bin", _ID_MAP)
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
_INDEX_OF = """
    SELECT segments.id FROM segments JOIN collections ON collections.id = collection
    WHERE name = ? AND scope = 'VECTOR'
"""


class Files:
    """Each index has a folder, which Chroma overwrites in place when it saves.

    One that is killed halfway crashes the next process. So a copy is kept of the last whole save,
    named after the position in the log that it reaches; Chroma keeps the log from there on.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._database = folder / "chroma.sqlite3"
        self._copies = folder / "ai-sdk-saves"
        self._erasing = folder / "ai-sdk.erasing"
        self._indexes: dict[str, Path] = {}
        self._copied: dict[Path, object] = {}

    @property
    def size(self) -> int:
        return self._database.stat().st_size if self._database.exists() else 0

    def recover(self) -> None:
        """Before an engine opens: undo saves, and finish an erasing, that were cut short."""
        for copy in list(self._copies.glob("*/[0-9]*")):
            index = self._folder / copy.parent.name
            if (
                copy.name == "0" or _outline(index) != _outline(copy)
            ) and copy.name == self._position(index):
                shutil.rmtree(index, ignore_errors=True)
                if any(copy.iterdir()):
                    shutil.copytree(copy, index)
        if self._erasing.exists():
            self.erase_deleted()

    def guide_planner(self) -> None:
        self._execute(_GUIDE_PLANNER)

    def before_write(self, collection: str) -> None:
        """Copy the index, if it has been saved since the last time."""
        if not (index := self._index_of(collection)):
            return
        id_map = index / _ID_MAP
        saved_at = id_map.stat().st_mtime_ns if id_map.exists() else None
        if self._copied.get(index, ...) == saved_at:
            return
        copy = self._copies / index.name / self._position(index)
        if not copy.exists():
            shutil.rmtree(copy.parent, ignore_errors=True)
            unfinished = copy.with_name("unfinished")
            unfinished.mkdir(parents=True)
            if saved_at:
                _clear_free_slots(index)
                shutil.copytree(index, unfinished, dirs_exist_ok=True)
            unfinished.rename(copy)
        self._copied[index] = saved_at

    def clear_free_slots(self, collection: str) -> None:
        if index := self._index_of(collection):
            _clear_free_slots(index)

    def remove_index(self, collection: str) -> None:
        """After its collection was dropped. `before_write` has looked it up."""
        if index := self._indexes.pop(collection, None):
            for folder in (self._copies / index.name, index):
                shutil.rmtree(folder, ignore_errors=True)

    def erase_deleted(self) -> None:
        """Deleted text stays in the log, and in the database's free pages."""
        self._erasing.touch()
        self._execute(f"{_BLANK_DELETED}; VACUUM")
        for index in self._folder.iterdir():
            _clear_free_slots(index)
        self._erasing.unlink()

    def _index_of(self, collection: str) -> Path | None:
        if collection not in self._indexes and (name := self._ask(_INDEX_OF, collection)):
            self._indexes[collection] = self._folder / name
        return self._indexes.get(collection)

    def _position(self, index: Path) -> str:
        return self._ask("SELECT seq_id FROM max_seq_id WHERE segment_id = ?", index.name) or "0"

    def _ask(self, query: str, argument: str) -> str | None:
        with closing(sqlite3.connect(self._database)) as database:
            row = database.execute(query, [argument]).fetchone()
        return str(row[0]) if row else None

    def _execute(self, script: str) -> None:
        with closing(sqlite3.connect(self._database, isolation_level=None)) as database:
            database.executescript(script)


def _outline(index: Path) -> list[object]:
    """Tells one save from another, and from a part of one: they begin with the header."""
    with suppress(FileNotFoundError):
        sizes = [(index / name).stat().st_size for name in _SAVED]
        return [(index / "header.bin").read_bytes(), *sizes]
    return []


def _clear_free_slots(index: Path) -> None:
    """A new index fills them with whatever the process had in its memory, secrets too."""
    with suppress(FileNotFoundError, NotADirectoryError, struct.error):
        count, slot_size = _INDEX_HEADER.unpack_from((index / "header.bin").read_bytes())
        for name, used in (("data_level0.bin", count * slot_size), ("length.bin", count * 4)):
            with (index / name).open("r+b") as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(used)
                file.write(bytes(max(size - used, 0)))
