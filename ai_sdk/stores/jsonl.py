"""Sessions in a folder: a subfolder each, with the log, its attachments, a snapshot and a lock."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.stores.base import StateStore
from ai_sdk.stores.loading import summary_of
from ai_sdk.stores.log import SessionLog
from ai_sdk.stores.snapshot import SessionSummary, Snapshot

if TYPE_CHECKING:
    from filelock import BaseFileLock

Stamp = tuple[int, int]  # a log's size and time of change

_WRITER_PATIENCE = 0.25  # seconds: outlasts another process's `is_running` or `append`
_PROBE_PATIENCE = 0.01  # outlasts another probe
_SNAPSHOT_OPENING = '{{"log":[{},{}],"snapshot":'
_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
_HASHED = re.compile(r"~[0-9a-f]{16}$")
_NOT_ON_WINDOWS = (
    r'(?i)[<>:"|?*]|[. ]$|^(?:con|prn|aux|nul|con(?:in|out)\$|(?:com|lpt)[\d¹²³]) *(?:\.|$)'
)


class JsonlStateStore(StateStore):
    """Keeps each session in `path/<session id>/records.jsonl`, for its owner's eyes only."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike) or not path or "://" in str(path):
            raise ConfigurationError(
                "JsonlStateStore takes a folder's path. For an address, use PostgresStateStore."
            )
        self.path = Path(path).expanduser().resolve()
        self._location = self._root = str(self.path)
        self._listed: dict[str, tuple[Stamp, SessionSummary]] = {}

    def __repr__(self) -> str:
        return f"JsonlStateStore({self._root!r})"

    def log(self, session_id: str) -> SessionLog:
        folder = SessionFolder(self._root, self._folder_of(session_id), session_id)
        folder.check()
        return folder

    def session_ids(self) -> Iterable[str]:
        return [folder.session_id for folder in self._folders() if folder.stamp()[0]]

    def _folder_of(self, session_id: str) -> str:
        """A folder is named by its id. One that Windows would refuse is sanitised and hashed."""
        if not (re.search(_NOT_ON_WINDOWS, session_id) or _HASHED.search(session_id)):
            return session_id
        log = os.path.join(self._root, session_id, "records.jsonl")
        is_old = os.name == "posix" and os.path.exists(log)  # Releases once used any id as it is.
        if is_old and self._session_in(session_id) == session_id:
            return session_id
        readable = re.sub(r'[<>:"|?*.]', "_", session_id[:50])
        return f"{readable}~{hashlib.sha256(session_id.encode()).hexdigest()[:16]}"

    def _session_in(self, folder: str) -> str:
        """The id of the session in a folder. One with a hashed name has it in a file."""
        with contextlib.suppress(OSError, ValueError):
            if _HASHED.search(folder):
                return _read_file(os.path.join(self._root, folder, "id")).decode()
        return folder

    def _folders(self) -> Iterator[SessionFolder]:
        with contextlib.suppress(FileNotFoundError), os.scandir(self._root) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and not (name := entry.name).startswith("."):
                    yield SessionFolder(self._root, name, self._session_in(name))

    def _is_quick(self, sync: bool) -> bool:
        return not sync

    def _summaries(self, scope: object) -> Iterable[SessionSummary]:
        listed = self._listed = {it.session_id: self._summary(it) for it in self._folders()}
        return [summary for _, summary in listed.values()]

    def _summary(self, folder: SessionFolder) -> tuple[Stamp, SessionSummary]:
        session_id = folder.session_id
        try:
            stamp = folder.stamp()
            if (known := self._listed.get(session_id)) and known[0] == stamp:
                return known
            if saved := Snapshot.parse(folder.snapshot_at(stamp), session_id):
                return stamp, saved.summary()
            return stamp, summary_of(self.log(session_id), None)
        except (OSError, AgentError) as error:
            return (-1, -1), Snapshot(session_id).summary(describe(error))


class SessionFolder(SessionLog):
    """One session's files. Paths are strings, as `pathlib` would double the time of a listing."""

    def __init__(self, root: str, name: str, session_id: str) -> None:
        super().__init__(session_id)
        self._root = root
        self._path = f"{root}{os.sep}{name}"
        self._log = f"{self._path}{os.sep}records.jsonl"
        self._snapshot = f"{self._path}{os.sep}snapshot.json"
        self._attachments = f"{self._path}{os.sep}attachments"
        self._id_file = f"{self._path}{os.sep}id"
        self._is_hashed = name != session_id
        self._lock_path = f"{self._path}{os.sep}lock"
        self._lock: BaseFileLock | None = None
        self._size = 0  # of the log, when its writer last saw it
        self._may_be_torn = True
        self._unsynced = [self._path, root]

    def __str__(self) -> str:
        return self._log

    def check(self) -> None:
        """Raise if the path is a file, a link, or another session's folder."""
        for path in (self._path, self._attachments):
            if os.path.islink(path) or os.path.isfile(path):
                message = f"{path} is a file or a link, not a folder. Move it, or use another id."
                raise AgentError(message, code="store")
        if (named := _session_named_in(self._log)) not in (None, self.session_id):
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
        """Read the lines. What follows the last line break counts as one if it is whole JSON."""
        try:
            data = _read_end(self._log, last + 1) if last else _read_file(self._log)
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
        if self._is_hashed and not self._size:
            _write_file(self._id_file, self.session_id.encode(), sync=True)
        data = self._repair_end() + b"\n".join(lines) + b"\n"
        try:
            _write_file(self._log, data, append=True, sync=sync)
            if sync and self._unsynced:
                _sync_folders(self._unsynced)
                self._unsynced = []
        except OSError:
            with contextlib.suppress(OSError):
                os.truncate(self._log, self._size)
            raise
        self._size += len(data)
        self._may_be_torn = False

    def _repair_end(self) -> bytes:
        """Cut off a torn last line. One that lacks only its line break is given that."""
        tail = self._may_be_torn and self._size and _read_end(self._log, 1).rpartition(b"\n")[2]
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
            try:
                _write_file(f"{path}.tmp", data, sync=True)
                os.replace(f"{path}.tmp", path)
            finally:
                Path(f"{path}.tmp").unlink(missing_ok=True)
            _sync_folders([self._attachments, self._path])

    def read_attachment(self, sha256: str) -> bytes | None:
        if re.fullmatch("[0-9a-f]{64}", sha256):
            with contextlib.suppress(FileNotFoundError):
                return _read_file(os.path.join(self._attachments, sha256))
        return None

    def erase(self) -> None:
        """Delete the store's own files. The log goes last, so that a crash leaves none unlisted."""
        if not os.path.lexists(self._log):
            return
        if os.path.lexists(self._attachments):
            shutil.rmtree(self._attachments)
        for path in (f"{self._snapshot}.tmp", self._snapshot, self._log, self._id_file):
            Path(path).unlink(missing_ok=True)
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
        """Overwrite the snapshot. A torn one fails its checksum, and the log is read instead."""
        stamp = self.stamp()
        if stamp[0] == self._size:
            text = f"{_SNAPSHOT_OPENING.format(*stamp)}{snapshot}}}\n"
            _write_file(self._snapshot, text.encode())

    def load_snapshot(self) -> str | None:
        return self.snapshot_at(self.stamp())

    def snapshot_at(self, stamp: Stamp) -> str | None:
        try:
            text = _read_file(self._snapshot).decode()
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


def _open(path: str) -> BinaryIO:
    """Open a file for reading, but never through a link."""
    return open(os.open(path, os.O_RDONLY | _FLAGS), "rb")


def _read_file(path: str) -> bytes:
    with _open(path) as file:
        return file.read()


def _session_named_in(log: str) -> str | None:
    """The session id in a log's first line, unless the log is missing or that line is damaged."""
    try:
        with _open(log) as file:
            return str(json.loads(file.readline())["session"])
    except (FileNotFoundError, ValueError, LookupError, TypeError, RecursionError):
        return None


def _read_end(path: str, line_breaks: int) -> bytes:
    """Read an end of the file that has at least so many line breaks, or else all of it."""
    with _open(path) as file:
        start, data = file.seek(0, os.SEEK_END), b""
        while start and data.count(b"\n") < line_breaks:
            start = file.seek(max(start - len(data) - 4096, 0))
            data = file.read()
    return data


def _write_file(path: str, data: bytes, *, append: bool = False, sync: bool = False) -> None:
    """Write for the owner only. It is truncated afterwards, since ext4 flushes an emptied file."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND * append | _FLAGS, 0o600)
    try:
        written = 0
        while written < len(data):
            written += os.write(descriptor, data[written:])
        if not append:
            os.ftruncate(descriptor, written)
        if sync:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_folders(paths: Iterable[str]) -> None:
    """Make new names in these folders survive a power cut. Windows neither can nor needs to."""
    for path in paths if os.name == "posix" else ():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
