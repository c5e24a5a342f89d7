"""Passages and their vectors, kept in Chroma so that no file is read or embedded twice."""

import contextlib
import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ai_sdk.core.errors import AgentError
from ai_sdk.memory.chroma import ChromaFolder
from ai_sdk.memory.embedding import Embedder, Vectors
from ai_sdk.memory.store import Entry, VectorStore, batches
from ai_sdk.toolkits.knowledge.reading import Passage

_FORMAT = 1  # a change in how files are read or split needs a new one
_BATCH = 500
_PROBES = ("probe0", "probe1")
_WAIT_SECONDS = 600


@dataclass(frozen=True)
class Document:
    """A file as it was when it had the SHA-256 `version`."""

    version: str
    passages: list[Passage]
    vectors: Vectors


class Index:
    """An entry's id is its file's key and its number. Any number of sources may share one."""

    def __init__(self, store: VectorStore, embedder: Embedder) -> None:
        self._store = store
        width = len(embedder.fingerprint[0])
        self._name = f"knowledge-{_FORMAT}-{_key(embedder.name)}-{width}"
        probes = sorted(store.get(self._name, _PROBES), key=lambda entry: entry.id)
        if not embedder.has_fingerprint([probe.vector for probe in probes]):
            store.delete(self._name)  # another embedder's vectors
            store.put(self._name, list(map(Entry, _PROBES, embedder.fingerprint)))
        self._ids: defaultdict[str, list[str]] = defaultdict(list)
        for id in store.ids(self._name):
            if id not in _PROBES:
                self._ids[id.partition("-")[0]].append(id)

    def load(self, files: Collection[Path]) -> dict[Path, Document]:
        """What is stored of these files. One whose writing was cut short has no version."""
        by_key = {_key(file): file for file in files}
        ids = sorted(id for key in by_key for id in self._ids.get(key, ()))
        entries = defaultdict(list)
        for batch in batches(ids, _BATCH):
            for entry in sorted(self._store.get(self._name, batch), key=lambda entry: entry.id):
                vector: Any = np.array(entry.vector, np.float32)  # an eighth of a list's size
                entries[by_key[entry.id.partition("-")[0]]].append(replace(entry, vector=vector))
        return {file: _document(stored) for file, stored in entries.items()}

    def vanished(self, known: Collection[Path]) -> list[Path]:
        """The stored files, apart from the `known` ones, that are no longer on disk."""
        others = self._ids.keys() - set(map(_key, known))
        firsts = self._store.get(self._name, [self._ids[key][0] for key in others])
        files = (Path(os.fsdecode(bytes.fromhex(str(entry.fields["file"])))) for entry in firsts)
        return [file for file in files if not os.path.exists(file)]

    def save(self, file: Path, document: Document) -> None:
        self._delete(file)
        shared = {
            "file": os.fsencode(file).hex(),  # a path need not be valid text
            "version": document.version,
            "count": str(len(document.passages)),
        }
        entries = [
            Entry(
                f"{_key(file)}-{number:08}",
                document.vectors[number],
                {**shared, "text": p.text, "place": p.place, "subject": p.subject},
            )
            for number, p in enumerate(document.passages)
        ]
        self._store.put(self._name, entries)

    def erase(self, files: Collection[Path]) -> None:
        """Leave no text of these files in the folder."""
        for file in files:
            self._delete(file)
        if files:
            self._store.erase_deleted()

    def _delete(self, file: Path) -> None:
        if ids := self._ids.pop(_key(file), None):
            self._store.delete(self._name, ids)


@contextlib.contextmanager
def opened(folder: Path, embedder: Embedder, report: Callable[[str], None]) -> Iterator[Index]:
    """Chroma serves one process at a time, so it is held only to read or change the index."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            store = ChromaFolder.shared(folder)
            break
        except AgentError as error:
            if error.code != "memory_locked":
                raise
            if time.monotonic() > deadline:
                message = f"Another process keeps the index in {folder} open; pass another path=."
                raise AgentError(message, code=error.code, retryable=True) from None
            report(f"Waiting for another process to close the index in {folder}")
            time.sleep(0.2)
    with contextlib.closing(store):
        yield Index(store, embedder)


def _document(entries: list[Entry]) -> Document:
    fields = [{name: value or "" for name, value in entry.fields.items()} for entry in entries]
    version = fields[0]["version"]
    is_whole = all(f["version"] == version and f["count"] == str(len(fields)) for f in fields)
    return Document(
        version if is_whole else "",
        [Passage(f["text"], f["place"], f["subject"]) for f in fields],
        np.array([entry.vector for entry in entries], dtype=np.float32),
    )


def _key(name: Path | str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
