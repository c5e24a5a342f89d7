"""Passages and their vectors, kept in a folder so that no file is read or embedded twice."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from ai_sdk.core.errors import AgentError
from ai_sdk.memory.embedding import Embedder, Vectors
from ai_sdk.memory.folder import FolderStore
from ai_sdk.memory.store import Entry, VectorStore, digest
from ai_sdk.toolkits.knowledge.documents import Passage

_FORMAT = 2  # a change in how files are read or split needs a new one
_FINGERPRINT = "fingerprint"
_WAIT_SECONDS = 600


@dataclass(frozen=True)
class Document:
    """A file as it was when it had the SHA-256 `version`. `unread` names what it lacks."""

    version: str
    passages: list[Passage]
    vectors: list[Vectors]  # several for a passage that is too long for the model
    unread: str


class Index:
    """Has an entry for each file, whose vectors lie end to end. Many sources may share one."""

    def __init__(self, store: VectorStore, embedder: Embedder) -> None:
        self._store = store
        self._width = len(embedder.fingerprint[0])
        self._name = f"knowledge-{_FORMAT}-{digest(embedder.name, self._width)}"
        stored = [self._rows(entry) for entry in store.get(self._name, [_FINGERPRINT])]
        if not any(map(embedder.has_fingerprint, stored)):
            store.delete(self._name)  # another embedder's vectors
            store.put(self._name, [_entry(_FINGERPRINT, embedder.fingerprint)])

    def load(self, files: Collection[Path]) -> dict[Path, Document]:
        """What is stored of these files."""
        documents = {}
        for file in files:
            for entry in self._store.get(self._name, [_id(file)]):
                version, passages, counts, unread = json.loads(entry.fields["document"] or "")
                passages = [Passage(*passage) for passage in passages]
                vectors = np.split(self._rows(entry), np.cumsum(counts)[:-1])
                documents[file] = Document(version, passages, vectors, unread)
        return documents

    def vanished(self, known: Collection[Path]) -> list[Path]:
        """The stored files, apart from the `known` ones, that are no longer on disk."""
        others = set(self._store.ids(self._name)) - {_FINGERPRINT, *map(_id, known)}
        files = (Path(os.fsdecode(bytes.fromhex(id))) for id in others)
        return [file for file in files if not os.path.exists(file)]

    def save(self, file: Path, document: Document) -> None:
        passages, counts = list(map(astuple, document.passages)), list(map(len, document.vectors))
        text = json.dumps([document.version, passages, counts, document.unread], ensure_ascii=False)
        entry = _entry(_id(file), np.concatenate(document.vectors), document=text)
        self._store.put(self._name, [entry])

    def erase(self, files: Collection[Path]) -> None:
        """Leave no text of these files in the folder."""
        if files:
            with self._store.transaction():
                self._store.delete(self._name, list(map(_id, files)))
                self._store.erase_deleted()

    def _rows(self, entry: Entry) -> Vectors:
        return np.asarray(entry.vector, np.float32).reshape(-1, self._width)


@contextlib.contextmanager
def opened(folder: Path, embedder: Embedder, report: Callable[[str], None]) -> Iterator[Index]:
    """Workers that start together take turns, so that only the first embeds the files."""
    with contextlib.closing(FolderStore(folder)) as store, contextlib.ExitStack() as turn:
        lock, deadline = FileLock(folder / "indexing.lock"), time.monotonic() + _WAIT_SECONDS
        while not lock.is_locked:
            try:
                turn.enter_context(lock.acquire(timeout=0.2))
            except Timeout:
                if time.monotonic() > deadline:
                    message = f"Another process is still writing the index in {folder}."
                    raise AgentError(message, code="memory_locked", retryable=True) from None
                report(f"Waiting for another process to write the index in {folder}")
        yield Index(store, embedder)


def _entry(id: str, vectors: Any, **fields: str) -> Entry:
    return Entry(id, vectors.ravel(), fields)


def _id(file: Path) -> str:
    return os.fsencode(file).hex()  # a path need not be valid text
