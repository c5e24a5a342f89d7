"""The stored format: one record as one line of JSON.

The lines are ASCII, and are written and parsed by `json`, not by pydantic, because that keeps
what models really send: NUL, lone surrogates, NaN and integers of any width.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from ai_sdk.core.records import Record

FORMAT = 1

_KINDS: dict[str, type[Record]] = {kind.type: kind for kind in get_args(Record)}


class NewerFormat(ValueError):
    """The line was written by a later version."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A record as it is stored: its line, and the bytes of its attachments by their hash."""

    line: bytes
    blobs: dict[str, bytes]


def encode(record: Record, session_id: str | None = None) -> Entry:
    """A session's first line also carries `session_id`."""
    blobs: dict[str, bytes] = {}
    fields: dict[str, Any] = {"format": FORMAT, "type": record.type}
    if session_id is not None:
        fields["session"] = session_id
    fields |= _adapter(record.type).dump_python(
        record, context=blobs, exclude_defaults=True, warnings=False
    )
    return Entry(json.dumps(fields, separators=(",", ":")).encode(), blobs)


def decode(line: bytes, blobs: Mapping[str, bytes]) -> Record:
    """Raises `ValueError`, saying what is wrong with the line."""
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("format"), int):
        raise ValueError("it is not a record")
    if fields["format"] > FORMAT:
        raise NewerFormat(fields["format"])
    if str(fields.get("type")) not in _KINDS:
        raise ValueError(f"{fields.get('type')!r:.40} is not a type of record")
    try:
        return _adapter(fields["type"]).validate_python(fields, context=blobs)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (KeyError, TypeError):
        raise ValueError("an attachment is missing or was changed") from None


def session_named_in(first_line: bytes) -> Any:
    try:
        return json.loads(first_line)["session"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


@cache
def _adapter(kind: str) -> TypeAdapter[Record]:
    return TypeAdapter(_KINDS[kind])
