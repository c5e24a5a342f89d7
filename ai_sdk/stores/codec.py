"""The stored format: one record as one line of JSON.

The lines are ASCII, and are written by `json`, not by pydantic, because that keeps
what models really send: NUL, lone surrogates, NaN and integers of any width.
"""

import dataclasses
import json
import re
from collections.abc import Mapping
from datetime import datetime
from functools import cache, partial
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.records import Record

# A reader of format 1 would overlook what it does not know, such as a call's edited arguments.
FORMAT = 2

_KINDS: dict[str, type[Record]] = {kind.type: kind for kind in get_args(Record)}
_USUAL_OPENING = re.compile(rb'{"format":[1-%d],"type":"(\w+)"' % FORMAT)


class NewerFormat(ValueError):
    """The line was written by a later version."""


def encode(record: Record, attachments: dict[str, bytes], session_id: str | None = None) -> bytes:
    """The record's line. Its attachments' bytes go into `attachments`, by their hash.

    A session's first line also carries `session_id`.
    """
    fields: dict[str, Any] = {"format": FORMAT, "type": record.type}
    if session_id is not None:
        fields["session"] = session_id
    return to_json(fields | _plain(attachments, record), attachments).encode()


def to_json(value: object, attachments: dict[str, bytes] | None = None) -> str:
    plain = partial(_plain, {} if attachments is None else attachments)
    return json.dumps(value, default=plain, separators=(",", ":"), check_circular=False)


def _plain(attachments: dict[str, bytes], value: Any) -> Any:
    """Leave out the fields that have their defaults, and set the bytes of attachments aside."""
    if defaults := _defaults(value.__class__):
        return {
            name: field
            for name, default in defaults
            if (field := getattr(value, name)) is not default and field != default
        }
    if isinstance(value, Attachment):
        attachments[value.sha256] = value.data
        return {"sha256": value.sha256, "media_type": value.media_type, "name": value.name}
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True)
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__} is not JSON")


@cache
def _defaults(kind: type) -> list[tuple[str, object]]:
    if kind is Attachment or not dataclasses.is_dataclass(kind):
        return []
    return [(field.name, field.default) for field in dataclasses.fields(kind)]


def decode(line: bytes, attachments: Mapping[str, bytes]) -> Record:
    """Raises `ValueError`, saying what is wrong with the line."""
    if (usual := _USUAL_OPENING.match(line)) and (kind := usual[1].decode()) in _KINDS:
        try:  # over twice as quick, but it refuses lone surrogates and deep nesting
            return _adapter(kind).validate_json(line, context=attachments)
        except (ValidationError, KeyError, TypeError):
            pass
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
        return _adapter(fields["type"]).validate_python(fields, context=attachments)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (KeyError, TypeError):
        raise ValueError("an attachment is missing or was changed") from None


@cache
def _adapter(kind: str) -> TypeAdapter[Record]:
    return TypeAdapter(_KINDS[kind])
