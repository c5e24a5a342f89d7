"""Reads a folder that ai_sdk 0.1 wrote with Chroma 1.5, so that its entries can move to SQLite.

The files are read as they lie, since Chroma's engine hangs after a fork, and crashes on an index
whose saving was cut short. Only the released versions wrote them, so their format cannot change.
"""

import glob
import io
import os
import pickle
import re
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ai_sdk.core.errors import AgentError
from ai_sdk.memory.store import Entry, document

_DATABASE, _COPIED = "chroma.sqlite3", "chroma.sqlite3.copied"
_SAVES = "ai-sdk-saves"  # holds the last whole save of each index
_DOCUMENTS = r"ai-sdk-memory|(episodes|notes|marks|routines)-[0-9a-f]{32}"
_INDEXES = r"(confirmed|refuted|success|failure|retired)-[0-9a-f]{32}"
_INDEX_HEADER = struct.Struct("=20x4Q")  # hnswlib's: slots, their size, label's and vector's offset


def is_due(folder: Path) -> bool:
    return (folder / _DATABASE).is_file() or (folder / _COPIED).is_file()


@contextmanager
def moving_out_of(folder: Path) -> Iterator[Iterator[tuple[str, Entry]]]:
    """Give each entry with its collection, and delete Chroma's files once the block has ended.

    The block must commit them. Nobody uses the folder while `is_due`, so after a crash at any
    point it is safe to begin again.
    """
    from filelock import FileLock, Timeout

    if not is_due(folder):
        yield iter(())
        return
    try:
        # An engine's process may outlive its parent by one write.
        with FileLock(folder / "ai-sdk.lock", 0), FileLock(folder / "ai-sdk-engine.lock", 60):
            if _is_served(folder):
                message = f"A Chroma server has {folder} open. Pass its address as url=."
                raise AgentError(message, code="memory_locked")
            if (folder / _DATABASE).is_file():
                with closing(sqlite3.connect(folder / _DATABASE)) as database:
                    yield _entries(folder, database)
                (folder / _DATABASE).replace(folder / _COPIED)
            else:
                yield iter(())
            _delete_files(folder)
    except Timeout:
        message = f"An earlier ai_sdk still has {folder} open. It can be used once that has ended."
        raise AgentError(message, code="memory_locked", retryable=True) from None


def _is_served(folder: Path) -> bool:
    """`chroma run` takes no lock, but Linux shows which files each process has open."""
    for descriptor in glob.iglob("/proc/[0-9]*/fd/*"):
        with suppress(OSError):
            if os.readlink(descriptor) == str(folder / _DATABASE):
                return True
    return False


def _entries(folder: Path, database: sqlite3.Connection) -> Iterator[tuple[str, Entry]]:
    for collection, name in database.execute("SELECT id, name FROM collections").fetchall():
        if name.startswith("knowledge-1-"):
            continue  # files are read differently now, so `knowledge_tool` indexes them again
        if not re.fullmatch(f"{_DOCUMENTS}|{_INDEXES}", name):
            raise AgentError(
                f"{folder} also holds another program's Chroma collection, {name!r}, so it is "
                "left as it is. Serve it with `chroma run`, and pass the address as url=.",
                code="memory_failed",
            )
        query = "SELECT scope, id FROM segments WHERE collection = ?"
        segments = dict(database.execute(query, [collection]))
        is_index = re.fullmatch(_INDEXES, name)
        vectors = _vectors(folder, database, collection, segments["VECTOR"]) if is_index else {}
        rows = database.execute(
            """SELECT embedding_id, key, string_value
            FROM embeddings LEFT JOIN embedding_metadata USING (id)
            WHERE segment_id = ? ORDER BY id""",
            [segments["METADATA"]],
        )
        for id, group in groupby(rows, lambda row: row[0]):
            fields = {key: value for _, key, value in group if value is not None}
            if not is_index:
                yield name, document(id, fields)
            elif id in vectors:  # after damage to an index, `reindex()` finds its episodes again
                yield name, Entry(id, vectors[id], fields)


def _vectors(
    folder: Path, database: sqlite3.Connection, collection: str, segment: str
) -> dict[str, Any]:
    """Those of the index's last save, and then those that were only logged since."""
    row = database.execute("SELECT seq_id FROM max_seq_id WHERE segment_id = ?", [segment])
    copy = folder / _SAVES / segment / str((row.fetchone() or [0])[0])
    index, vectors = copy if copy.is_dir() else folder / segment, {}
    with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError, struct.error):
        saved = _PlainData(io.BytesIO((index / "index_metadata.pickle").read_bytes())).load()
        count, size, label, start = _INDEX_HEADER.unpack_from((index / "header.bin").read_bytes())
        data = (index / "data_level0.bin").read_bytes()
        for slot in range(0, min(count, len(data) // size) * size, size):
            if id := saved["label_to_id"].get(struct.unpack_from("=Q", data, slot + label)[0]):
                vectors[id] = np.frombuffer(data, np.float32, (label - start) // 4, slot + start)
    logged = database.execute(
        "SELECT id, vector FROM embeddings_queue WHERE topic LIKE ? AND vector NOT NULL"
        " ORDER BY seq_id",
        [f"%/{collection}"],
    )
    return vectors | {id: np.frombuffer(vector, np.float32) for id, vector in logged}


class _PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError("An index's ids are plain data, and name no code to run.")


def _delete_files(folder: Path) -> None:
    """An index goes too, since its free slots hold whatever its process had in memory."""
    for path in list(folder.iterdir()):
        is_index = re.fullmatch(r"[0-9a-f-]{36}", path.name) and (path / "header.bin").exists()
        if is_index:
            path = path.rename(folder / f"{_SAVES}-{path.name}")  # known even if half deleted
        if path.name.startswith(_SAVES):
            shutil.rmtree(path)
    for name in (f"{_DATABASE}-journal", "ai-sdk.erasing", _COPIED):
        (folder / name).unlink(missing_ok=True)
