"""Reads text files with plain newlines, and saves them safely in the form that they had."""

from __future__ import annotations

import hashlib
import io
import os
import re
import stat
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from ai_sdk.core.errors import ToolError
from ai_sdk.core.ids import new_id

MIB = 1024 * 1024
_MAX_READ_SIZE = 256 * MIB
MAX_WHOLE_SIZE = 32 * MIB

_BOM = "\ufeff"
_MARKED_ENCODINGS = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_LINE_ENDING = re.compile(r"\r\n?|\n")
_SAVE_AS_UTF8 = 'It has to be saved as UTF-8 (in Excel, "CSV UTF-8") or converted with iconv first.'
_SQLITE_NAME = re.compile(r"\.sqlite3?(-journal|\.copied)?$", re.I)
_process_lock = threading.Lock()


def check_regular(file: Path) -> os.stat_result:
    """Refuse what must not be opened: a folder, a database, or a pipe or device that may block."""
    status = file.stat()
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{file.name} is a folder. Name a file in it; list_files shows them.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{file.name} is a pipe, socket or device. Name a regular file.")
    if _is_database(os.path.realpath(file)):
        raise ToolError(f"{file.name} is part of a database, which these tools never open.")
    return status


def _is_database(path: str) -> bool:
    """Know SQLite's files, such as a memory's, by their names alone.

    Closing one would drop every lock that this process has on it, and committed data would be lost.
    """
    database = re.sub(r"-(wal|shm)$", "", path)
    is_in_use = os.path.isfile(f"{database}-wal") and os.path.isfile(database)
    return is_in_use or bool(_SQLITE_NAME.search(database))


def file_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def check_hash(actual: str, expected: str | None) -> None:
    """Accept the whole SHA-256, or the start of it that the tools show."""
    if expected and not (len(expected) >= 8 and actual.startswith(expected.lower())):
        raise ToolError(
            "expected_hash does not match: the file has changed since it was read, and nothing "
            "was done. Read it again without expected_hash, and go by what it holds now."
        )


@contextmanager
def open_text(
    file: Path, limit: int = _MAX_READ_SIZE, newline: str | None = None
) -> Iterator[io.TextIOWrapper]:
    """Open a file as UTF-8, or as its byte order mark says, just past that mark."""
    size = check_regular(file).st_size
    if size > limit:
        raise ToolError(
            f"{file.name} is too large: it has {size:,} bytes, and the limit is {limit // MIB} "
            "MiB. Split it, or work on it with shell commands such as head, grep and sed."
        )
    with file.open("rb") as raw:
        start = raw.read(8192)
        marked = (name for name in _MARKED_ENCODINGS if start.startswith(_BOM.encode(name)))
        encoding = next(marked, "utf-8")
        if "\0" in start.decode(encoding, "ignore"):
            raise ToolError(
                f"{file.name} ({size:,} bytes) has NUL bytes: it is binary, or UTF-16 without a "
                "byte order mark. These tools take only text; look for a text or CSV export of it."
            )
        mark = _BOM.encode(encoding)
        raw.seek(len(mark) if start.startswith(mark) else 0)
        try:
            with io.TextIOWrapper(raw, encoding, newline=newline) as stream:
                yield stream
        except UnicodeDecodeError as error:
            around = error.object[max(error.start - 15, 0) : error.start + 15]
            raise ToolError(
                f"{file.name} is not valid {encoding.upper()} at {around!r}. It is binary, or in "
                f"a legacy encoding such as Windows-1252. {_SAVE_AS_UTF8}"
            ) from None


def read_text(file: Path) -> str:
    with open_text(file, MAX_WHOLE_SIZE) as stream:
        return stream.read()


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass
class TextFile:
    """A file's text with plain newlines, and what each of them is on disk."""

    text: str
    endings: list[str]
    usual_ending: str
    encoding: str
    bom: str

    @classmethod
    def load(cls, file: Path) -> TextFile:
        with open_text(file, MAX_WHOLE_SIZE, newline="") as stream:
            bom = _BOM if stream.tell() else ""
            text = stream.read()
        endings = _LINE_ENDING.findall(text)
        usual = Counter(endings).most_common(1)[0][0] if endings else "\n"
        return cls(plain_newlines(text), endings, usual, stream.encoding, bom)

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def line_starts(self) -> list[int]:
        """Return the offset of each line, and of the line that would follow the last."""
        lines = self.text.removesuffix("\n").split("\n") if self.text else []
        return list(accumulate((len(line) + 1 for line in lines), initial=0))

    def splice(self, start: int, end: int, new: str) -> None:
        """Put `new` in place of `text[start:end]`. Lines that stay keep their own endings."""
        old_lines, new_lines = self.text[start:end].split("\n")[:-1], new.split("\n")[:-1]
        first = self.line_at(start) - 1
        region = slice(first, first + len(old_lines))
        endings = self.endings[region]
        own: defaultdict[str, list[str]] = defaultdict(list)
        for line, ending in zip(reversed(old_lines), reversed(endings), strict=True):
            own[line].append(ending)
        if len(new_lines) != len(old_lines):
            endings = [self.usual_ending] * len(new_lines)
        self.endings[region] = [
            own[line].pop() if own.get(line) else ending
            for line, ending in zip(new_lines, endings, strict=True)
        ]
        self.text = self.text[:start] + new + self.text[end:]

    def encode(self) -> bytes:
        lines = map(str.__add__, self.text.split("\n"), [*self.endings, ""])
        return (self.bom + "".join(lines)).encode(self.encoding)


@contextmanager
def exclusive(file: Path) -> Iterator[None]:
    """Hold off other writers. The lock is on the folder, since saving replaces the file."""
    if sys.platform == "win32":
        with _process_lock:
            yield
        return
    import fcntl

    folder = os.open(file.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def save(file: Path, data: bytes) -> None:
    """Replace the file in one step, keeping its permissions and, if allowed, its owner."""
    old = file.stat() if file.exists() else None
    if old and not os.access(file, os.W_OK):
        raise ToolError(f"{file.name} is read-only. Write to another file, or report this.")
    draft = file.with_name(f".{new_id()}.tmp")
    mode = 0o600 if old else 0o666
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if old:
            if sys.platform != "win32":
                with suppress(PermissionError):
                    os.chown(draft, old.st_uid, old.st_gid)
            draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
