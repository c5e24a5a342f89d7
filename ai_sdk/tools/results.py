"""A tool's result as the model reads it."""

import contextlib
import dataclasses
import inspect
import json
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ai_sdk.core import bridge
from ai_sdk.core.attachments import Attachment
from ai_sdk.core.secrets import redact_data
from ai_sdk.core.text import well_formed
from ai_sdk.tools.contents import ADDRESS, MAX_DEPTH, SCALARS, contents_of, is_small_data

_MAX_OBJECTS_DEEP = 4


async def arender_result(value: object) -> tuple[str, tuple[Attachment, ...]]:
    """`render_result`, off the event loop unless the value is small."""
    if is_small_data(value):
        return render_result(value)
    return await bridge.in_thread(render_result, value)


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
        self._shown: dict[int, Any] = {}  # kept, so that no id is used again
        self._objects_deep = 0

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
        if (contents := contents_of(value, self.plain)) is not None:
            return contents
        with contextlib.suppress(Exception):
            return to_jsonable_python(value, context=self._found)  # dates, decimals, paths, ...
        return self._object(value)

    def _object(self, value: Any) -> Any:
        """Objects refer to one another without end, so those inside another are shown once."""
        described = _described(value)
        if isinstance(described, str):
            return described
        if self._objects_deep >= _MAX_OBJECTS_DEEP or (
            self._objects_deep and id(value) in self._shown
        ):
            return "..."
        self._shown[id(value)] = value
        self._objects_deep += 1
        try:
            return self.plain(described)
        finally:
            self._objects_deep -= 1

    def _key(self, key: Any) -> str | int | float | None:
        plain = self.plain(key)
        return plain if isinstance(plain, SCALARS) else ",".join(map(str, plain))


def _described(value: Any) -> Any:
    """An object's own text or, if that would be its address, its public attributes."""
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}"
    if inspect.isroutine(value):
        return f"[the function {value.__name__}]"
    text = str(value)
    if not (ADDRESS.search(text) and text.startswith("<")):
        return ADDRESS.sub("", text)
    if hasattr(value, "itertext"):  # an XML element
        from xml.etree.ElementTree import tostring

        return tostring(value, encoding="unicode")
    public = {}
    stored = [name for name in getattr(value, "__dict__", ()) if not name.startswith("_")]
    for name in stored or dir(value):  # slots and properties, if there is nothing else
        with contextlib.suppress(Exception):  # from a property
            if not name.startswith("_") and not callable(attribute := getattr(value, name)):
                public[name] = attribute
    return redact_data(public) or f"[an object of type {type(value).__name__}]"


def _decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return f"[{len(data):,} bytes of binary data]"
