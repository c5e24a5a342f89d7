"""Files that are for their owner alone, are reached through no link, and survive a power cut."""

import contextlib
import os
from collections.abc import Iterable

_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
_FIRST_BLOCK = 4096


def read_file(path: str) -> bytes:
    with open(os.open(path, os.O_RDONLY | _FLAGS), "rb", buffering=0) as file:
        return file.read()


def read_first_line(path: str) -> bytes:
    with open(os.open(path, os.O_RDONLY | _FLAGS), "rb") as file:
        return file.readline()


def read_end(path: str, line_breaks: int) -> bytes:
    """The file's end, back to the last `line_breaks` line breaks and without the first of them."""
    with open(os.open(path, os.O_RDONLY | _FLAGS), "rb", buffering=0) as file:
        blocks: list[bytes] = []
        end, found = file.seek(0, os.SEEK_END), 0
        while end and found < line_breaks:
            start = file.seek(max(end - (_FIRST_BLOCK << min(len(blocks), 6)), 0))
            blocks.append(file.read(end - start))
            end, found = start, found + blocks[-1].count(b"\n")
    data = b"".join(reversed(blocks))
    return data.split(b"\n", found - line_breaks + 1)[-1] if found >= line_breaks else data


def write_file(path: str, data: bytes, *, append: bool = False, sync: bool = False) -> None:
    """It is cut to size only afterwards: ext4 flushes a file that was emptied and written anew."""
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


def write_atomically(path: str, data: bytes) -> None:
    draft = f"{path}.tmp"
    try:
        write_file(draft, data, sync=True)
        os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


def sync_folders(paths: Iterable[str]) -> None:
    """Make new names in these folders survive a power cut. Windows neither can nor needs to."""
    for path in paths if os.name == "posix" else ():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
