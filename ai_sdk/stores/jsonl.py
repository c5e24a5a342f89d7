"""Sessions in a folder, one subfolder each."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.stores.base import StateStore
from ai_sdk.stores.codec import Entry
from ai_sdk.stores.folder import SessionFolder, Stamp, is_whole, open_private, sync_folders
from ai_sdk.stores.history import Stored, summarise
from ai_sdk.stores.holding import busy
from ai_sdk.stores.summary import SessionSummary

if TYPE_CHECKING:
    from filelock import BaseFileLock

_WRITER_PATIENCE = 0.25  # seconds: outlasts another process's `is_running` or `append`
_PROBE_PATIENCE = 0.01  # outlasts another probe


class JsonlStateStore(StateStore):
    """Keeps each session in `path/<session id>/records.jsonl`, for its owner's eyes only."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike) or not path or "://" in str(path):
            raise ConfigurationError(
                "JsonlStateStore takes a folder's path. For an address, use PostgresStateStore."
            )
        self.path = Path(path).expanduser().resolve()
        self._place = self._root = str(self.path)
        self._listed: dict[str, tuple[Stamp, SessionSummary]] = {}

    def __repr__(self) -> str:
        return f"JsonlStateStore({self._root!r})"

    def _folder(self, session_id: str) -> SessionFolder:
        folder = SessionFolder(self._root, session_id)
        folder.check()
        return folder

    def _lock(self, session_id: str) -> _Log:
        folder = self._folder(session_id)
        os.makedirs(self._root, 0o700, exist_ok=True)
        os.makedirs(folder.path, 0o700, exist_ok=True)
        if lock := _acquire(folder.lock, _WRITER_PATIENCE):
            return _Log(folder, lock)
        raise busy(session_id)

    def _is_locked(self, session_id: str) -> bool:
        path = self._folder(session_id).lock
        if not os.path.exists(path):
            return False
        if lock := _acquire(path, _PROBE_PATIENCE):
            lock.release()
        return lock is None

    def _read(self, session_id: str) -> Stored:
        return self._folder(session_id).read()[0]

    def _summaries(self, scope: object) -> Iterable[SessionSummary]:
        listed = {}
        with contextlib.suppress(FileNotFoundError), os.scandir(self._root) as entries:
            for entry in entries:
                if not entry.name.startswith(".") and entry.is_dir(follow_symlinks=False):
                    listed[entry.name] = self._look_at(SessionFolder(self._root, entry.name))
        self._listed = listed
        return [summary for _, summary in listed.values() if summary.records or summary.error]

    def _look_at(self, folder: SessionFolder) -> tuple[Stamp, SessionSummary]:
        try:
            stamp = folder.stamp()
            if (known := self._listed.get(folder.session_id)) and known[0] == stamp:
                return known
            if summary := folder.load_snapshot(stamp):
                return stamp, summary
            folder.check()
            return stamp, summarise(folder.read()[0])
        except (OSError, AgentError) as error:
            empty = summarise(Stored(folder.session_id, folder.log, (), {}))
            return (-1, -1), replace(empty, error=describe(error))


def _acquire(path: str, patience: float) -> BaseFileLock | None:
    from filelock import FileLock, Timeout

    lock = FileLock(path, mode=0o600, thread_local=False)
    try:
        lock.acquire(patience, poll_interval=0.005)
    except Timeout:
        return None
    return lock


class _Log:
    def __init__(self, folder: SessionFolder, lock: BaseFileLock) -> None:
        self._folder = folder
        self._lock = lock
        self._size = 0  # of the file, when this writer last saw it
        self._tail = b""  # what follows its last newline
        self._unsynced = [folder.path, os.path.dirname(folder.path)]

    def read(self) -> Stored:
        stored, self._tail = self._folder.read()
        self._size = self._folder.stamp()[0]
        return stored

    def saved_summary(self) -> SessionSummary | None:
        stamp = self._folder.stamp()
        self._size = stamp[0]
        return self._folder.load_snapshot(stamp)  # none is saved while there is a tail

    def write(self, entries: Sequence[Entry], durable: bool) -> None:
        for entry in entries:
            for sha256, data in entry.blobs.items():
                self._folder.save_blob(sha256, data)
        data = b"".join(entry.line + b"\n" for entry in entries)
        if self._folder.stamp()[0] != self._size:
            message = f"{self._folder.log} was changed or removed while this run was writing to it."
            raise AgentError(message, code="store")
        if self._tail and is_whole(self._tail):
            data = b"\n" + data
        elif self._tail:
            self._size -= len(self._tail)
            os.truncate(self._folder.log, self._size)
        try:
            self._append(data, durable)
        except OSError:
            with contextlib.suppress(OSError):
                os.truncate(self._folder.log, self._size)
            raise
        self._size += len(data)
        self._tail = b""

    def _append(self, data: bytes, durable: bool) -> None:
        with open_private(self._folder.log, "ab") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
                sync_folders(self._unsynced)
                self._unsynced = []

    def erase(self) -> bool:
        """Only the store's own files go, and the log last, so that a crash hides no data."""
        folder = self._folder
        if not os.path.lexists(folder.log):
            return False
        if os.path.lexists(folder.attachments):
            shutil.rmtree(folder.attachments)
        for path in (f"{folder.snapshot}.tmp", folder.snapshot, folder.log):
            Path(path).unlink(missing_ok=True)
        self._size, self._tail = 0, b""
        return True

    def release(self, summary: SessionSummary | None) -> None:
        folder = self._folder
        with contextlib.suppress(OSError):
            stamp = folder.stamp()
            is_ours = stamp[0] == self._size and not self._tail
            if summary and is_ours and summary != folder.load_snapshot(stamp):
                folder.save_snapshot(summary)
        with contextlib.suppress(OSError):
            os.unlink(folder.lock)  # while it is held: whoever waits for it then starts anew
            os.rmdir(folder.path)  # fails unless the session never came to exist, or was erased
        self._lock.release()
