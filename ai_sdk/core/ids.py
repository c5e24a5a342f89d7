"""Session and run ids. A run's id begins with its session's, so finding it needs no index."""

import os
import re

from ai_sdk.core.errors import ConfigurationError

_SESSION_ID = re.compile(r"[^\x00-\x1f\x7f/\\.\ud800-\udfff][^\x00-\x1f\x7f/\\\ud800-\udfff]*")
_RUN_ID = re.compile(r".+\.[0-9a-f]{10,16}")
_MAX_SESSION_ID_BYTES = 200


def new_id(size: int = 8) -> str:
    return os.urandom(size).hex()


def new_run_id(session_id: str) -> str:
    return f"{session_id}.{new_id(5)}"


def session_of(run_id: str) -> str:
    return run_id.rpartition(".")[0]


def looks_like_run_id(id: object) -> bool:
    return isinstance(id, str) and bool(_RUN_ID.fullmatch(id))


def is_session_id(id: object) -> bool:
    is_segment = isinstance(id, str) and _SESSION_ID.fullmatch(id)
    return bool(is_segment) and len(str(id).encode()) <= _MAX_SESSION_ID_BYTES


def check_session_id(session_id: str) -> str:
    """Refuse an id that is not a single path segment."""
    if not is_session_id(session_id):
        raise ConfigurationError(
            f"{session_id!r:.80} is not a session id: use 1 to {_MAX_SESSION_ID_BYTES} bytes of "
            "text without slashes, control characters or a leading dot."
        )
    return session_id
