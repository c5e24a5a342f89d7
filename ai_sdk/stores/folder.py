"""The files of one session: its log, its attachments, and the snapshot."""

import contextlib
import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterable
from typing import BinaryIO

from ai_sdk.core.errors import AgentError
from ai_sdk.stores.codec import FORMAT, session_named_in
from ai_sdk.stores.history import Stored
from ai_sdk.stores.summary import SessionSummary, dump_summary, load_summary

Stamp = tuple[int, int]  # a log's size and time of change

_SNAPSHOT_HEAD = '{{"format": {}, "check": "{:08x}", "summary": '
_SNAPSHOT_HEAD_SIZE = len(_SNAPSHOT_HEAD.format(FORMAT, 0))


class SessionFolder:
    """Paths are plain strings here: `pathlib` would double the time of a long listing."""

    def __init__(self, root: str, session_id: str) -> None:
        self.session_id = session_id
        self.path = f"{root}{os.sep}{session_id}"
        self.log = f"{self.path}{os.sep}records.jsonl"
        self.snapshot = f"{self.path}{os.sep}snapshot.json"
        self.attachments = f"{self.path}{os.sep}attachments"
        self.lock = f"{self.path}{os.sep}lock"

    def check(self) -> None:
        """Refuse what is in the session's place but is not the session."""
        for path in (self.path, self.attachments):
            if os.path.islink(path) or os.path.isfile(path):
                message = f"{path} is a file or a link, not a folder. Move it, or use another id."
                raise AgentError(message, code="store")
        with contextlib.suppress(FileNotFoundError), open_private(self.log, "rb") as file:
            named = session_named_in(file.readline())
            if named not in (None, self.session_id):
                raise AgentError(
                    f"{self.path} holds the session {named!r}: the folder was renamed, or this "
                    "file system ignores the difference between the two ids. Use another id.",
                    code="store",
                )

    def stamp(self) -> Stamp:
        try:
            status = os.lstat(self.log)
        except FileNotFoundError:
            return 0, 0
        return status.st_size, status.st_mtime_ns

    def read(self) -> tuple[Stored, bytes]:
        """The log, and what follows its last newline. That counts as a line if it is whole."""
        try:
            with open_private(self.log, "rb") as file:
                *lines, tail = file.read().split(b"\n")
        except FileNotFoundError:
            lines, tail = [], b""
        if is_whole(tail):
            lines.append(tail)
        return Stored(self.session_id, self.log, lines, _Blobs(self.attachments)), tail

    def save_blob(self, sha256: str, data: bytes) -> None:
        path = os.path.join(self.attachments, sha256)
        if not os.path.lexists(path):
            os.makedirs(self.attachments, 0o700, exist_ok=True)
            _replace(path, data, durable=True)
            sync_folders([self.attachments, self.path])

    def load_snapshot(self, stamp: Stamp) -> SessionSummary | None:
        """The saved summary, unless it is missing, damaged, or of another state of the log."""
        try:
            with open_private(self.snapshot, "rb") as file:
                text = file.read().decode()
        except (OSError, ValueError):
            return None
        summary = text[_SNAPSHOT_HEAD_SIZE:-2]
        return load_summary(summary) if text == self._snapshot_text(summary, stamp) else None

    def save_snapshot(self, summary: SessionSummary) -> None:
        text = self._snapshot_text(dump_summary(summary), self.stamp())
        _replace(self.snapshot, text.encode(), durable=False)

    def _snapshot_text(self, summary: str, stamp: Stamp) -> str:
        check = zlib.crc32(ascii((self.session_id, stamp)).encode() + summary.encode())
        return f"{_SNAPSHOT_HEAD.format(FORMAT, check)}{summary}}}\n"


class _Blobs(dict[str, bytes]):
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __missing__(self, sha256: str) -> bytes:
        if re.fullmatch("[0-9a-f]{64}", sha256):
            path = os.path.join(self._folder, sha256)
            with contextlib.suppress(FileNotFoundError), open_private(path, "rb") as file:
                data = file.read()
                if hashlib.sha256(data).hexdigest() == sha256:
                    return self.setdefault(sha256, data)
        raise KeyError(sha256)


def is_whole(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def open_private(path: str, mode: str) -> BinaryIO:
    """Follows no link, and creates for the owner alone."""

    def opener(path: str, flags: int) -> int:
        return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0), 0o600)

    return open(path, mode, opener=opener)  # type: ignore[return-value]


def sync_folders(paths: Iterable[str]) -> None:
    """Make new names in these folders survive a power cut. Windows neither can nor needs to."""
    for path in paths if os.name == "posix" else ():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _replace(path: str, data: bytes, durable: bool) -> None:
    draft = f"{path}.tmp"
    try:
        with open_private(draft, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
