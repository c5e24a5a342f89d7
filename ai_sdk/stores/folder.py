"""The files of one session: its log, its attachments, the snapshot and the lock."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ai_sdk.core.errors import AgentError
from ai_sdk.stores import files
from ai_sdk.stores.codec import session_named_in
from ai_sdk.stores.log import SessionLog

if TYPE_CHECKING:
    from filelock import BaseFileLock

Stamp = tuple[int, int]  # a log's size and time of change

_WRITER_PATIENCE = 0.25  # seconds: outlasts another process's `is_running` or `append`
_PROBE_PATIENCE = 0.01  # outlasts another probe
_SNAPSHOT_OPENING = '{{"log":[{},{}],"snapshot":'


class SessionFolder(SessionLog):
    """Paths are plain strings here: `pathlib` would double the time of a long listing."""

    def __init__(self, root: str, session_id: str) -> None:
        super().__init__(session_id)
        self._root = root
        self._path = f"{root}{os.sep}{session_id}"
        self._log = f"{self._path}{os.sep}records.jsonl"
        self._snapshot = f"{self._path}{os.sep}snapshot.json"
        self._attachments = f"{self._path}{os.sep}attachments"
        self._lock_path = f"{self._path}{os.sep}lock"
        self._lock: BaseFileLock | None = None
        self._size = 0  # of the log, when its writer last saw it
        self._may_be_torn = True
        self._unsynced = [self._path, root]

    def __str__(self) -> str:
        return self._log

    def check(self) -> None:
        """Refuse what is in the session's place but is not the session."""
        if not os.path.lexists(self._path):
            return
        for path in (self._path, self._attachments):
            if os.path.islink(path) or os.path.isfile(path):
                message = f"{path} is a file or a link, not a folder. Move it, or use another id."
                raise AgentError(message, code="store")
        with contextlib.suppress(FileNotFoundError):
            named = session_named_in(files.read_first_line(self._log))
            if named not in (None, self.session_id):
                raise AgentError(
                    f"{self._path} holds the session {named!r}: the folder was renamed, or this "
                    "file system ignores the difference between the two ids. Use another id.",
                    code="store",
                )

    def stamp(self) -> Stamp:
        try:
            status = os.lstat(self._log)
        except FileNotFoundError:
            return 0, 0
        return status.st_size, status.st_mtime_ns

    def read(self, last: int | None = None) -> Sequence[bytes]:
        """What follows the last line break counts as a line if it is whole."""
        try:
            data = files.read_end(self._log, last + 1) if last else files.read_file(self._log)
        except FileNotFoundError:
            return []
        *lines, tail = data.split(b"\n")
        if _is_whole(tail):
            lines.append(tail)
        return lines[-(last or 0) :]

    def append(self, lines: Sequence[bytes], attachments: Mapping[str, bytes], sync: bool) -> None:
        for sha256, attached in attachments.items():
            self._save_attachment(sha256, attached)
        if self.stamp()[0] != self._size:
            message = f"{self._log} was changed or removed while this run was writing to it."
            raise AgentError(message, code="store")
        data = self._repair_end() + b"\n".join(lines) + b"\n"
        try:
            files.write_file(self._log, data, append=True, sync=sync)
            if sync and self._unsynced:
                files.sync_folders(self._unsynced)
                self._unsynced = []
        except OSError:
            with contextlib.suppress(OSError):
                os.truncate(self._log, self._size)
            raise
        self._size += len(data)
        self._may_be_torn = False

    def _repair_end(self) -> bytes:
        """Cut off a torn last line. One that lacks only its line break is given that."""
        tail = self._may_be_torn and self._size and files.read_end(self._log, 1)
        if tail and _is_whole(tail):
            return b"\n"
        if tail:
            self._size -= len(tail)
            os.truncate(self._log, self._size)
        return b""

    def _save_attachment(self, sha256: str, data: bytes) -> None:
        path = os.path.join(self._attachments, sha256)
        if not os.path.lexists(path):
            os.makedirs(self._attachments, 0o700, exist_ok=True)
            files.write_atomically(path, data)
            files.sync_folders([self._attachments, self._path])

    def read_attachment(self, sha256: str) -> bytes | None:
        if re.fullmatch("[0-9a-f]{64}", sha256):
            with contextlib.suppress(FileNotFoundError):
                return files.read_file(os.path.join(self._attachments, sha256))
        return None

    def erase(self) -> None:
        """Only the store's own files go, and the log last, so that a crash hides no data."""
        if not os.path.lexists(self._log):
            return
        if os.path.lexists(self._attachments):
            shutil.rmtree(self._attachments)
        for path in (f"{self._snapshot}.tmp", self._snapshot, self._log):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
        self._size = 0

    def lock(self) -> bool:
        os.makedirs(self._root, 0o700, exist_ok=True)
        os.makedirs(self._path, 0o700, exist_ok=True)
        self._lock = _acquire(self._lock_path, _WRITER_PATIENCE)
        self._size = self.stamp()[0]
        return self._lock is not None

    def unlock(self) -> None:
        assert self._lock
        with contextlib.suppress(OSError):
            os.unlink(self._lock_path)  # while it is held: whoever waits for it then starts anew
            if not self._size:
                os.rmdir(self._path)
        self._lock.release()

    def is_locked(self) -> bool:
        if not os.path.exists(self._lock_path):
            return False
        if lock := _acquire(self._lock_path, _PROBE_PATIENCE):
            lock.release()
        return lock is None

    def save_snapshot(self, snapshot: str) -> None:
        """Written in place: one that is torn fails its checksum, and the log is read instead."""
        stamp = self.stamp()
        if stamp[0] == self._size:
            text = f"{_SNAPSHOT_OPENING.format(*stamp)}{snapshot}}}\n"
            files.write_file(self._snapshot, text.encode())

    def load_snapshot(self) -> str | None:
        return self.snapshot_at(self.stamp())

    def snapshot_at(self, stamp: Stamp) -> str | None:
        try:
            text = files.read_file(self._snapshot).decode()
        except (OSError, ValueError):
            return None
        opening = _SNAPSHOT_OPENING.format(*stamp)
        return text[len(opening) : -2] if text.startswith(opening) else None


def _acquire(path: str, patience: float) -> BaseFileLock | None:
    from filelock import FileLock, Timeout

    lock = FileLock(path, mode=0o600, thread_local=False)
    try:
        lock.acquire(patience, poll_interval=0.005)
    except Timeout:
        return None
    return lock


def _is_whole(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
