"""A tool's result as the model reads it."""

import contextlib
import json
from collections.abc import Iterable, Mapping

from pydantic_core import to_jsonable_python

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.text import well_formed


def render_result(value: object) -> tuple[str, tuple[Attachment, ...]]:
    """Any value as text, with the attachments in it taken out. Never raises."""
    found: list[Attachment] = []
    if isinstance(value, list | tuple) and any(isinstance(it, Attachment) for it in value):
        text = "\n".join(_text(it, found) for it in value)
    else:
        text = _text(value, found)
    return well_formed(text), tuple(found)


def _text(value: object, found: list[Attachment]) -> str:
    with contextlib.suppress(Exception):
        return _as_json(value, found)
    with contextlib.suppress(Exception):
        return repr(value)
    return f"[a {type(value).__name__} that cannot be shown]"


def _as_json(value: object, found: list[Attachment]) -> str:
    if type(value) is str:
        return value
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return f"[{len(value):,} bytes of binary data]"
    plain = to_jsonable_python(value, fallback=_plain, context=found)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):  # arrays and their scalars
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and type(value).__module__ in ("builtins", "collections"):
        return repr(value) if isinstance(value, range) else list(value)
    return f"{type(value).__name__}: {value}" if isinstance(value, Exception) else str(value)
