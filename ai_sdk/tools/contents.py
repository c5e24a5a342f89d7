"""What tables, rows, arrays and lazy results hold. They are known by shape, not imported."""

import asyncio
import contextlib
import inspect
import itertools
import operator
import re
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any

from pydantic import BaseModel

from ai_sdk.core import bridge

SCALARS = (str, int, float, bool, type(None))
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=[>;,:])")
MAX_DEPTH = 64
_SMALL = 2000  # values
_MAX_ITEMS = 1_000_000  # of one lazy result, which may have no end


async def result_of(call: Callable[[], Any], *, is_async: bool) -> Any:
    """Call, and do the work that the result has put off: its time and errors are the call's."""
    # In the function's own thread, as a database's cursor works in no other.
    result = call() if is_async else await bridge.in_thread(lambda: _evaluated(call(), set()))
    was_awaited = False
    while inspect.isawaitable(result) or isinstance(result, Future):
        result = await (asyncio.wrap_future(result) if isinstance(result, Future) else result)
        was_awaited = True
    if isinstance(result, AsyncIterable) and not isinstance(result, Iterable):
        return await _collected(result)
    if not was_awaited or is_small_data(result):
        return result
    if hasattr(result, "fetchall"):  # a cursor that was opened on the loop's thread
        return _evaluated(result, set())
    return await bridge.in_thread(_evaluated, result, set())


def is_small_data(value: Any) -> bool:
    """Whether it is JSON data of a size that is quicker to handle at once than in a thread."""
    values = [value]
    for item in values:  # which grows
        if type(item) in (dict, list, tuple) and len(values) + len(item) <= _SMALL:
            values += item.values() if type(item) is dict else item
        elif type(item) not in SCALARS:
            return False
    return True


def contents_of(value: Any, convert: Callable[[Any], Any]) -> Any:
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
    """Rows are lists, as labels may repeat. An index that only counts the rows is left out."""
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
    return "..." in (text := str(value)) or ADDRESS.search(text) is not None


def _evaluated(value: Any, within: set[int]) -> Any:
    """The value with its contents in the place of whatever in it is lazy or a table."""
    if type(value) in SCALARS or id(value) in within or len(within) > MAX_DEPTH:
        return value
    within = within | {id(value)}
    if isinstance(value, dict | list | tuple):
        before = value.values() if isinstance(value, dict) else value
        after = [_evaluated(item, within) for item in before]
        if all(map(operator.is_, before, after)):
            return value
        return dict(zip(value, after, strict=True)) if isinstance(value, dict) else after
    contents = contents_of(value, lambda item: _evaluated(item, within))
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
