"""Reads what is piped into `ai-sdk run` and `chat`."""

import json
import select
import sys
from collections.abc import Iterator

from ai_sdk.core.errors import ConfigurationError

_MAX_BYTES = 10_000_000
_PATIENCE = 3  # seconds: a caller may have left a pipe open that it never writes to


def whole_task(task: str | None, reads_stdin: bool | None) -> str:
    """Put the piped text under the task. Without a task, or with "-", that text is the task."""
    if task in (None, "-"):
        if reads_stdin is False or (task is None and _is_keyboard()):
            raise ConfigurationError("Say what the agent is to do, or pipe that in.")
        return _read()
    if reads_stdin is None:
        reads_stdin = not _is_keyboard() and _has_begun()
    return "\n\n".join(filter(None, [task, _read() if reads_stdin else ""]))


def lines() -> Iterator[str]:
    """Yield each line as soon as it comes."""
    for number, raw in enumerate(sys.stdin.buffer, 1):
        try:
            yield from map(str.strip, raw.decode("utf-8-sig").splitlines())
        except UnicodeDecodeError:
            raise ConfigurationError(
                f"Line {number} of the input is not UTF-8 text: save it as UTF-8."
            ) from None


def _is_keyboard() -> bool:
    return sys.stdin is None or sys.stdin.isatty()


def _has_begun() -> bool:
    try:
        if select.select([sys.stdin], [], [], _PATIENCE)[0]:
            return True
    except OSError:  # Windows cannot poll a pipe
        return True
    advice = "--stdin waits for it, and --no-stdin does not."
    print(f"Nothing was piped in within {_PATIENCE} s: going on without. {advice}", file=sys.stderr)
    return False


def _read() -> str:
    data = sys.stdin.buffer.read(_MAX_BYTES + 1) if sys.stdin else b""
    if len(data) > _MAX_BYTES:
        raise ConfigurationError(f"The piped input has more than {_MAX_BYTES:,} bytes.")
    try:
        text = data.decode(json.detect_encoding(data))  # PowerShell writes UTF-16
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ConfigurationError("The piped input is not UTF-8 text: save it as UTF-8.")
    return text.replace("\r\n", "\n").lstrip("\n").rstrip()
