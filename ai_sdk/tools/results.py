"""A tool's result as the model reads it."""

import contextlib
import json
from collections.abc import Iterable, Mapping

from pydantic_core import to_jsonable_python

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.text import well_formed


def render_result(value: object) -> tuple[str, tuple[Attachment, ...]]:
    """Any value as text, with the attachments that it is or lists taken out. Never raises."""
    items = value if isinstance(value, list | tuple) else [value]
    attachments = tuple(it for it in items if isinstance(it, Attachment))
    text = "\n".join(map(_text, items)) if attachments else _text(value)
    return well_formed(text), attachments


def _text(value: object) -> str:
    for render in (_as_json, repr):
        with contextlib.suppress(Exception):
            return render(value)
    return f"[a {type(value).__name__} that cannot be shown]"


def _as_json(value: object) -> str:
    if isinstance(value, Attachment):
        return f"[attached: {value.name or value.media_type}]"
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return f"[{len(value):,} bytes of binary data]"
    plain = value if type(value) is str else to_jsonable_python(value, fallback=_plain)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):  # arrays and their scalars
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and type(value).__module__ in ("builtins", "collections"):
        return repr(value) if isinstance(value, range) else list(value)
    return f"{type(value).__name__}: {value}" if isinstance(value, Exception) else str(value)
