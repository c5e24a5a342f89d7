"""A tool's result as the model reads it."""

import contextlib
import dataclasses
import inspect
import json
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.secrets import redact_data
from ai_sdk.core.text import well_formed
from ai_sdk.tools.contents import ADDRESS, MAX_DEPTH, SCALARS, contents_of


def render_result(value: object) -> tuple[str, tuple[Attachment, ...]]:
    """Any value as text, with the attachments in it taken out. Never raises."""
    found: list[Attachment] = []
    if isinstance(value, list | tuple) and any(isinstance(item, Attachment) for item in value):
        text = "\n".join(_text(item, found) for item in value)
    else:
        text = _text(value, found)
    return well_formed(text), tuple(found)


def _text(value: object, found: list[Attachment]) -> str:
    if type(value) in (dict, list):
        with contextlib.suppress(Exception):  # most results are JSON data already
            return json.dumps(value, ensure_ascii=False)
    with contextlib.suppress(Exception):
        plain = _Converter(found).plain(value)
        return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    with contextlib.suppress(Exception):
        return ADDRESS.sub("", repr(value))
    return f"[a {type(value).__name__} that cannot be shown]"


class _Converter:
    """Turns a value into JSON data, and collects the attachments in it."""

    def __init__(self, found: list[Attachment]) -> None:
        self._found = found
        self._open: set[int] = set()

    def plain(self, value: Any) -> Any:
        if type(value) in SCALARS:
            return value
        if id(value) in self._open or len(self._open) > MAX_DEPTH:
            return "..."
        self._open.add(id(value))
        try:
            return self._converted(value)
        finally:
            self._open.remove(id(value))

    def _converted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._key(key): self.plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [self.plain(item) for item in value]
        if isinstance(value, bytes | bytearray | memoryview):
            return _decoded(bytes(value))
        if isinstance(value, BaseModel | Attachment | Enum) or hasattr(
            value, "__pydantic_config__"
        ):
            return to_jsonable_python(value, fallback=self.plain, context=self._found)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return self.plain({f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
        if (contents := contents_of(value)) is not None:
            return self.plain(contents)
        with contextlib.suppress(Exception):
            return to_jsonable_python(value, context=self._found)  # dates, decimals, paths, ...
        return self.plain(_described(value))

    def _key(self, key: Any) -> str | int | float | None:
        plain = self.plain(key)
        return plain if isinstance(plain, SCALARS) else ",".join(map(str, plain))


def _described(value: Any) -> Any:
    """An object's own text or, if that would be its address, its public attributes."""
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}"
    if inspect.isroutine(value):
        return f"[the function {value.__name__}]"
    if not ADDRESS.search(text := str(value)):
        return text
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    public = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return redact_data(public) or f"[an object of type {type(value).__name__}]"


def _decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return f"[{len(data):,} bytes of binary data]"
