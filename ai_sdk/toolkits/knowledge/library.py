"""Keeps the passages in memory, and in step with the files."""

import contextlib
import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from ai_sdk.core.errors import ConfigurationError, ToolError, describe
from ai_sdk.memory.embedding import Embedder, Vectors
from ai_sdk.memory.models import EmbedFunction
from ai_sdk.memory.store import batches
from ai_sdk.toolkits.knowledge.documents import Passage, check_size, read_document
from ai_sdk.toolkits.knowledge.index import Document, Index, opened
from ai_sdk.toolkits.knowledge.ranking import Shelf
from ai_sdk.toolkits.knowledge.sources import Listing, Source
from ai_sdk.toolkits.textfile import file_hash

T = TypeVar("T")
Report = Callable[[str], None]
_Stamp = tuple[int, ...]

_MAX_THREADS = 8
_MAX_PASSAGES = 200_000


class Library:
    def __init__(self, source: Source, folder: Path, embedder: str | EmbedFunction | None) -> None:
        self._source, self._folder = source, folder
        self._given = self._embedder = Embedder(embedder)
        # The default model uses one core a call. Another may not bear two calls at once.
        self._threads = min(os.cpu_count() or 1, _MAX_THREADS) if embedder is None else 1
        self._batch_size = 2 if embedder is None else 32
        self._locks = defaultdict[int, threading.Lock](threading.Lock)  # a forked child has its own
        self._stamps: dict[Path, _Stamp] = {}
        self._documents: dict[Path, Document] = {}
        self._faults: dict[Path, str] = {}
        self._listing: Listing | None = None
        self._shelf: Shelf | None = None

    def refreshed(self, report: Report) -> Shelf:
        """The passages of the files as they are now."""
        with self._locks[os.getpid()]:
            listing = self._source.listing()
            stamps = {file: _stamp(file) for file in listing.files.values()}
            if self._shelf is None or (listing, stamps) != (self._listing, self._stamps):
                if not self._documents:
                    self._embedder = self._given.suited_to(_sample(stamps))
                    self._stamps = {}
                progress = _Progress(report)
                with opened(self._folder, self._embedder, progress.tell) as index:
                    self._update(index, listing, stamps, progress)
                self._shelf = self._shelved(listing)
                self._listing, self._stamps = listing, stamps
            return self._shelf

    def _update(
        self, index: Index, listing: Listing, stamps: dict[Path, _Stamp], progress: "_Progress"
    ) -> None:
        touched = [file for file in stamps if stamps[file] != self._stamps.get(file)]
        for file in [*touched, *(self._stamps.keys() - stamps.keys())]:
            self._documents.pop(file, None)
            self._faults.pop(file, None)
            self._stamps.pop(file, None)  # so that it is tried again if this update fails
        vanished = index.vanished(stamps)
        stored = index.load([*touched, *vanished])
        changed = {}
        for file in touched:
            if version := self._attempt(file, _version_of):
                if file in stored and stored[file].version == version:
                    self._documents[file] = stored.pop(file)
                else:
                    changed[file] = version
        # An edited or moved file keeps the vectors of the passages that are still the same.
        known = {
            passage.searched: vector
            for document in stored.values()
            for passage, vector in zip(document.passages, document.vectors, strict=True)
        }
        names = {file: name for name, file in listing.files.items()}
        room = _MAX_PASSAGES - sum(len(document.passages) for document in self._documents.values())
        indexed = 0
        for number, (file, version) in enumerate(changed.items(), 1):
            if (contents := self._attempt(file, read_document)) and (passages := contents.passages):
                if (room := room - len(passages)) < 0:
                    raise ConfigurationError(f"The documents have over {_MAX_PASSAGES:,} passages.")
                heading = f"Indexing {names[file]} (file {number:,} of {len(changed):,}"
                vectors = self._embedded(passages, known, heading, progress)
                self._documents[file] = Document(version, passages, vectors, contents.unread)
                index.save(file, self._documents[file])
                indexed += 1
            elif contents and contents.unread:
                self._faults[file] = contents.unread
        index.erase(stored.keys() - self._documents.keys())
        if indexed:
            progress.report(f"Indexed {indexed:,} of {len(stamps):,} files.")

    def _attempt(self, file: Path, read: Callable[[Path], T]) -> T | None:
        try:
            return read(file)
        except ToolError as error:
            self._faults[file] = str(error)
        except OSError as error:
            self._faults[file] = f"{error.strerror or error}."
        except Exception as error:  # whatever a parser makes of a damaged file
            self._faults[file] = describe(error)
        return None

    def _embedded(
        self,
        passages: list[Passage],
        known: dict[str, Vectors],
        heading: str,
        progress: "_Progress",
    ) -> list[Vectors]:
        texts = [passage.searched for passage in passages]
        new = sorted({*texts} - known.keys(), key=lambda text: (len(text), text))  # less padding
        parts = list(batches(new, self._batch_size))
        pool = ThreadPoolExecutor(self._threads)
        try:
            results = pool.map(self._embedder.in_parts, parts)
            for number, part in enumerate(parts):
                progress.tell(f"{heading}, {number / len(parts):.0%} done)")
                known.update(zip(part, next(results), strict=True))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return [known[text] for text in texts]

    def _shelved(self, listing: Listing) -> Shelf:
        files = listing.files.items()
        documents = {name: self._documents[file] for name, file in files if file in self._documents}
        faults = {name: self._faults[file] for name, file in files if file in self._faults}
        partly = {name: document.unread for name, document in documents.items() if document.unread}
        return Shelf(documents, self._embedder, listing.unread | faults | partly)


class _Progress:
    def __init__(self, report: Report) -> None:
        self.report = report
        self._told = -math.inf

    def tell(self, text: str) -> None:
        """Report, unless the last report was less than a second ago."""
        if time.monotonic() - self._told >= 1:
            self._told = time.monotonic()
            self.report(text)


def _stamp(file: Path) -> _Stamp:
    """Its size, and whatever else changes when the file does."""
    try:
        status = file.stat()
    except OSError as error:
        return 0, error.errno or 0
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _sample(stamps: dict[Path, _Stamp]) -> str:
    """Text from a few files of middling size, to tell the documents' language by."""
    files, texts = sorted(stamps, key=lambda file: stamps[file][0]), []
    for file in files[max(len(files) // 2 - 2, 0) :][:5]:
        with contextlib.suppress(Exception):  # it is named when it is indexed
            check_size(file)
            passages = read_document(file).passages
            texts.append(passages[len(passages) // 2].text)
    return "\n".join(texts)


def _version_of(file: Path) -> str:
    check_size(file)
    return file_hash(file)
