"""Turns what a tool returns into the text that the model reads.

Tables, rows and arrays are known by their shape, so that their libraries need not be imported.
"""

import asyncio
import contextlib
import dataclasses
import inspect
import itertools
import json
import operator
import re
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ai_sdk.core import bridge
from ai_sdk.core.attachments import Attachment
from ai_sdk.core.secrets import redact_data
from ai_sdk.core.text import well_formed

_SCALARS = (str, int, float, bool, type(None))
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=[>;,:])")
_MAX_DEPTH = 64
_SMALL = 2000  # values
_MAX_ITEMS = 1_000_000  # of one lazy result, which may have no end
_MAX_OBJECTS_DEEP = 4


async def result_of(call: Callable[[], Any], *, is_async: bool) -> Any:
    """Call a tool and evaluate a lazy result, so that its time and errors count as the call's."""
    # In the function's own thread, as a database's cursor works in no other.
    result = call() if is_async else await bridge.in_thread(lambda: _evaluated(call(), set()))
    was_awaited = False
    while inspect.isawaitable(result) or isinstance(result, Future):
        result = await (asyncio.wrap_future(result) if isinstance(result, Future) else result)
        was_awaited = True
    if isinstance(result, AsyncIterable) and not isinstance(result, Iterable):
        return await _collected(result)
    if not was_awaited or _is_small_data(result):
        return result
    if hasattr(result, "fetchall"):  # a cursor that was opened on the loop's thread
        return _evaluated(result, set())
    return await bridge.in_thread(_evaluated, result, set())


async def arender_result(value: object) -> tuple[str, tuple[Attachment, ...]]:
    """`render_result`, off the event loop unless the value is small."""
    if _is_small_data(value):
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
        return _ADDRESS.sub("", repr(value))
    return f"[a {type(value).__name__} that cannot be shown]"


class _Converter:
    """Turns a value into JSON data, and collects the attachments in it."""

    def __init__(self, found: list[Attachment]) -> None:
        self._found = found
        self._open: set[int] = set()
        self._shown: dict[int, Any] = {}  # kept, so that no id is used again
        self._objects_deep = 0

    def plain(self, value: Any) -> Any:
        if type(value) in _SCALARS:
            return value
        if id(value) in self._open or len(self._open) > _MAX_DEPTH:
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
        if (contents := _contents_of(value, self.plain)) is not None:
            return contents
        with contextlib.suppress(Exception):
            return to_jsonable_python(value, context=self._found)  # dates, decimals, paths, ...
        return self._object(value)

    def _object(self, value: Any) -> Any:
        """Describe an object. A nested one is shown only once, as objects refer to each other."""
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
        return plain if isinstance(plain, _SCALARS) else ",".join(map(str, plain))


def _described(value: Any) -> Any:
    """An object's own text or, if that would be its address, its public attributes."""
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}"
    if inspect.isroutine(value):
        return f"[the function {value.__name__}]"
    text = str(value)
    if not (_ADDRESS.search(text) and text.startswith("<")):
        return _ADDRESS.sub("", text)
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


def _is_small_data(value: Any) -> bool:
    """Whether it is JSON data of a size that is quicker to handle at once than in a thread."""
    values = [value]
    for item in values:  # which grows
        if type(item) in (dict, list, tuple) and len(values) + len(item) <= _SMALL:
            values += item.values() if type(item) is dict else item
        elif type(item) not in _SCALARS:
            return False
    return True


def _contents_of(value: Any, convert: Callable[[Any], Any]) -> Any:
    """A table, a row, an array or a lazy result as lists and dicts; None for anything else.

    Each item is converted before the next is asked for, which may use it up, as `groupby` does.
    """
    if type(value).__name__ == "LazyFrame":  # of polars
        value = value.collect()
    with contextlib.suppress(Exception):  # it only looked like one of them
        if (data := _as_data(value)) is not None:
            return convert(data)
    if not _hides_its_items(value):
        return None
    items = [convert(item) for item in itertools.islice(value, _MAX_ITEMS + 1)]
    _check_count(items)
    return items


def _as_data(value: Any) -> Any:
    kind = type(value)
    if hasattr(kind, "iloc"):
        return _pandas_table(value)
    if hasattr(kind, "iter_rows") and hasattr(kind, "schema"):  # a polars DataFrame
        return {"columns": value.columns, "rows": list(value.iter_rows())}
    if hasattr(kind, "_asdict") and not isinstance(value, tuple):  # a row of SQLAlchemy's
        return value._asdict()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(kind, "keys") and kind.__name__ in ("Row", "Record"):  # of sqlite3, of asyncpg
        pairs = list(zip(value.keys(), value, strict=True))
        return named if len(named := dict(pairs)) == len(pairs) else pairs  # a join repeats names
    if hasattr(kind, "dtype") and getattr(value.dtype, "names", None):  # numpy's records
        return {"columns": value.dtype.names, "rows": value.reshape(-1).tolist()}
    if hasattr(kind, "dtype") and getattr(value.dtype, "kind", "") in ("M", "m"):
        return value.astype(str).tolist()  # numpy's own list would have nanoseconds for dates
    for method in "tolist", "to_pylist", "to_list":  # numpy and torch, pyarrow, polars
        if hasattr(kind, method) and not isinstance(value, memoryview):
            return getattr(value, method)()
    return None


def _pandas_table(value: Any) -> dict[str, Any]:
    """A frame or series as columns and rows. Its index comes first, unless it only counts."""
    is_frame = hasattr(value, "itertuples")
    frame = value if is_frame else value.to_frame("value" if value.name is None else value.name)
    columns, rows = list(frame.columns), list(frame.itertuples(index=False, name=None))
    names, labels = list(frame.index.names), list(frame.index)
    if names != [None] or labels != list(range(len(labels))):
        columns = ["index" if name is None else name for name in names] + columns
        labels = labels if len(names) > 1 else [(label,) for label in labels]
        rows = [(*label, *row) for label, row in itertools.zip_longest(labels, rows, fillvalue=())]
    return {"columns": columns, "rows": rows}


def _hides_its_items(value: Any) -> bool:
    """Whether it is an iterable whose text would be its address or a shortened printout."""
    if isinstance(value, str | bytes | bytearray | memoryview | range | BaseModel | type):
        return False
    if isinstance(value, Iterator) or not isinstance(value, Iterable):
        return isinstance(value, Iterator)
    if type(value).__module__ in ("builtins", "collections"):
        return type(value).__name__ != "UserString"
    return "..." in (text := str(value)) or _ADDRESS.search(text) is not None


def _evaluated(value: Any, within: set[int]) -> Any:
    """Replace each lazy part of the value, and each table, by its contents."""
    if type(value) in _SCALARS or id(value) in within or len(within) > _MAX_DEPTH:
        return value
    within = within | {id(value)}
    if isinstance(value, dict | list | tuple):
        before = value.values() if isinstance(value, dict) else value
        after = [_evaluated(item, within) for item in before]
        if all(map(operator.is_, before, after)):
            return value
        return dict(zip(value, after, strict=True)) if isinstance(value, dict) else after
    contents = _contents_of(value, lambda item: _evaluated(item, within))
    return value if contents is None else contents


async def _collected(source: AsyncIterable[Any]) -> list[Any]:
    items = []
    async for item in source:
        items.append(item)
        if len(items) % 1000 == 0:
            _check_count(items)
            await asyncio.sleep(0)  # a generator that never waits could not be timed out
    return items


def _check_count(items: list[Any]) -> None:
    if len(items) > _MAX_ITEMS:
        raise ValueError(f"The tool yielded more than {_MAX_ITEMS:,} items.")
