"""Times that follow from a result: a row's own time moved, or the first that is free."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, Literal

from ai_sdk.core.routines import FromSchedule
from ai_sdk.core.vocabulary import name_words
from ai_sdk.routines import cues
from ai_sdk.routines.history import Call, History
from ai_sdk.routines.rows import Row
from ai_sdk.routines.schedule import Slot, as_moment, first_gap, have_lengths
from ai_sdk.routines.task import Task
from ai_sdk.routines.text import as_day, as_text

_WORKING_DAY = timedelta(hours=9)
_MOVES: tuple[Literal["later", "earlier", "other_day"], ...] = ("later", "earlier", "other_day")


def schedule_origins(call: Call, argument: str, history: History) -> Iterator[FromSchedule]:
    moment, task = as_moment(call.arguments[argument], whole_days=True), history.task
    if moment is None or not call.is_write or any(f"{moment:%H:%M}" in each for each in task.times):
        return
    for source in reversed(history.reads):
        for field in _dated_fields(source):
            starts = filter(None, (as_moment(row.get(field)) for row in source.rows))
            opens = f"{min(each.time() for each in (moment, *starts)):%H:%M}"
            forms = [FromSchedule(source.tool, field, form) for form in _MOVES]
            for origin in (*forms, FromSchedule(source.tool, field, "gap", opens)):
                if time_from(origin, source, task, call.arguments) == moment:
                    yield origin


def time_from(
    origin: FromSchedule, source: Call, task: Task, arguments: dict[str, Any]
) -> datetime | None:
    """The call's other `arguments` tell which row it is about. `None` if that is not plain."""
    row = _row_of(arguments, source)
    if origin.form == "gap":
        return None if row else _gap(origin, source, task)
    if row is None or (start := as_moment(row.get(origin.field), whole_days=True)) is None:
        return None
    if origin.form == "other_day":
        if not as_moment(row[origin.field]):
            return None  # without a time of day, that is just the task's day
        others = [day for day in task.dates(ahead=True) if day != start.date()]
        return datetime.combine(others[0], start.time()) if len(others) == 1 else None
    if task.length is None:
        return None
    return start + task.length if origin.form == "later" else start - task.length


def _gap(origin: FromSchedule, source: Call, task: Task) -> datetime | None:
    """Only for a task that asks for a free time, and sets it no limit of its own."""
    days = {day for day in map(as_day, source.arguments.values()) if day}
    opening = as_moment(f"{days.pop()}T{origin.opens}") if len(days) == 1 else None
    is_asked = (cues.FREE | cues.FIRST).intersection(task.stems) and not task.times
    if not (is_asked and opening and task.minutes and have_lengths(source.rows, origin.field)):
        return None
    start = first_gap(source.rows, origin.field, Slot.of(opening, task.minutes))
    return start if start + timedelta(minutes=task.minutes) <= opening + _WORKING_DAY else None


def _dated_fields(source: Call) -> list[str]:
    return [name for row in source.rows[:1] for name, value in row.items() if as_day(value)]


def _row_of(arguments: dict[str, Any], source: Call) -> Row | None:
    """The one row that an argument points to by its id."""
    for name, value in arguments.items():
        rows = [row for row, field in source.cells.get(as_text(value), ()) if _is_key(field, name)]
        if len(rows) == 1:
            return rows[0]
    return None


def _is_key(field: str, argument: str) -> bool:
    return "id" in name_words(field).split() and "id" in name_words(argument).split()
