"""Changing a file so that a crash leaves it whole and two writers lose nothing."""

import os
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ai_sdk.core.errors import ToolError
from ai_sdk.core.ids import new_id

_process_lock = threading.Lock()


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
