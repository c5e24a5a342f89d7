"""Reads a result as rows, and chooses among them."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import Any

from ai_sdk.core.routines import FromResult, RowFilter
from ai_sdk.routines import cues
from ai_sdk.routines.schedule import Slot, slot_of
from ai_sdk.routines.task import Task
from ai_sdk.routines.text import as_day, as_number, as_text, stems

Row = dict[str, Any]

_FLAT_OBJECT = re.compile(r"\{[^{}]*\}")
_LABELLED_LINE = re.compile(r"^\W*(\w[\w ]{0,30}): +(.+)$", re.M)
_MAX_ROWS = 500
_MAX_BARE_VALUE = 100


@lru_cache(32)  # each check of a run reads its results again
def rows_in(result: str) -> list[Row]:
    """A bare value is a row whose field is "". So is each number of a series, beside its `key`."""
    try:
        return _rows(json.loads(result))[:_MAX_ROWS]
    except (ValueError, RecursionError):
        pass
    if whole := [row for text in _FLAT_OBJECT.findall(result) for row in _object(text)]:
        return whole[:_MAX_ROWS]  # what is left of JSON that was cut short
    if labelled := _LABELLED_LINE.findall(result):
        return [dict(labelled)]
    return [{"": result.strip()}] if 0 < len(result.strip()) <= _MAX_BARE_VALUE else []


def _object(text: str) -> list[Row]:
    try:
        return [json.loads(text)]
    except ValueError:
        return []


def _rows(data: Any) -> list[Row]:
    if isinstance(data, list):
        return [_flat(item) if isinstance(item, dict) else {"": item} for item in data]
    if not isinstance(data, dict):
        return [] if data is None else [{"": data}]
    if data and all(as_day(key) for key in data):
        return [{"key": key, "": value} for key, value in data.items()]
    lists = [value for value in data.values() if isinstance(value, list)]
    if len(lists) == 1 and all(isinstance(item, dict) for item in lists[0]):
        outer = _flat(data)
        return [outer | _flat(item) for item in lists[0]]
    return [_flat(data)] if data else []


def _flat(data: dict[str, Any], prefix: str = "") -> Row:
    row: Row = {}
    for name, value in data.items():
        if isinstance(value, dict):
            row |= _flat(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            row[prefix + name] = value
    return row


def passing(
    rows: Iterable[Row], where: Sequence[RowFilter], task: Task, besides: Container[str] = ()
) -> list[Row]:
    """`besides` are values that the task names for another purpose, as a status to be set."""
    return [row for row in rows if all(_passes(row, test, task, besides) for test in where)]


def due_fields(row: Row) -> list[str]:
    """The dates by which a row can be overdue: its only one, or those that are named so."""
    dated = [name for name, value in row.items() if as_day(value)]
    return [name for name in dated if len(dated) == 1 or cues.DUE.intersection(stems(name))]


def can_apply(test: RowFilter, task: Task) -> bool:
    """Whether the task says all that the filter needs."""
    if test.period in ("at_time", "by_time"):
        has_side = task.word_before_time in cues.SIDES
        return task.clock is not None and has_side == (test.period == "by_time")
    return test.period not in ("next_days", "last_days") or task.day_count is not None


def _passes(row: Row, test: RowFilter, task: Task, besides: Container[str]) -> bool:
    value = row.get(test.field)
    if test.period is None:
        return isinstance(value, str) and as_text(value) not in besides and task.names(value)
    day, today, days = as_day(value), task.today, timedelta(task.day_count or 0)
    if day is None:
        return False
    match test.period:
        case "future":
            return day >= today
        case "past":
            return day < today
        case "next_days":
            return today <= day < today + days
        case "last_days":
            return today - days <= day < today
        case "at_time" | "by_time":
            return _is_timely(row, test, task)


def _is_timely(row: Row, test: RowFilter, task: Task) -> bool:
    """The task's time is taken to be on the row's own day."""
    if not (task.clock and can_apply(test, task)) or (slot := slot_of(row, test.field)) is None:
        return False
    moment = datetime.combine(slot.start, time.fromisoformat(task.clock))
    if test.period == "by_time":
        return (slot.start < moment) == (task.word_before_time in cues.BEFORE)
    return slot.overlaps(Slot.of(moment, task.minutes))


def picked(origin: FromResult, rows: Sequence[Row]) -> list[Row]:
    """The rows that the origin's pick takes, one for each value of its field. Ties give several."""
    field = origin.field or ""
    rows = [row for row in rows if row.get(field) is not None]
    if origin.pick in ("first", "last"):
        return rows[:1] if origin.pick == "first" else rows[-1:]
    if origin.pick in ("lowest", "highest"):
        ranked = [(rank, row) for row in rows if (rank := rank_of(row.get(origin.by)))]
        extreme = min if origin.pick == "lowest" else max
        best = extreme((rank for rank, _ in ranked), default=None)
        rows = [row for rank, row in ranked if rank == best]
    distinct = {as_text(row[field]): row for row in rows}
    if origin.pick in ("commonest", "rarest") and rows:
        counts = Counter(as_text(row[field]) for row in rows)
        wanted = (max if origin.pick == "commonest" else min)(counts.values())
        return [row for text, row in distinct.items() if counts[text] == wanted]
    return [] if origin.pick == "only" and len(distinct) > 1 else list(distinct.values())


def rank_of(value: Any) -> tuple[float, str] | None:
    """What orders amounts and ISO times; `None` for other values."""
    if as_day(value):
        return 0.0, value
    number = as_number(value)
    return None if number is None else (number, "")
