"""Where an argument may have come from, and what an origin gives for another task."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import chain
from typing import Any

from ai_sdk.core.routines import (
    Composed,
    Constant,
    FromDate,
    FromResult,
    FromTask,
    Origin,
    Period,
    Pick,
    RowFilter,
)
from ai_sdk.routines import cues
from ai_sdk.routines.history import Call, History
from ai_sdk.routines.rows import Row, due_fields, passing, picked, rank_of
from ai_sdk.routines.schedule_origins import schedule_origins
from ai_sdk.routines.task import Task
from ai_sdk.routines.text import as_day, as_number, as_text, leaves, stems

_CUES: dict[Pick, frozenset[str]] = {
    "each": cues.EACH,
    "commonest": cues.MOST,
    "rarest": cues.FEWEST,
    "lowest": cues.FIRST,
    "highest": cues.LAST | cues.MOST,
}
_PERIODS: tuple[Period, ...] = ("by_time", "at_time", "future", "past")
_SCALES = (-1, 60, 100, 1_000)  # a debit, hours as minutes, money as cents, kilo-units
_NEAR_DAYS = 62  # a day farther from today is a fixed one
_NEAR_MENTION = 31
_MAX_CONSTANT_WORDS = 6
_MOST_WORDS = 0.6
_SHORTEST_PIECE = 4
_ENDS_OF_DAY = ("", "00:00", "23:59")


def origins_of(call: Call, argument: str, history: History) -> list[Origin]:
    """Every origin that gives this argument's value, likeliest first. There is always one."""
    value, task = call.arguments[argument], history.task
    from_results = list(_from_results(call, argument, history))
    if day := as_day(value):
        return [
            *schedule_origins(call, argument, history),
            *_of_day(value, day, task, from_results),
        ]
    found: list[Origin] = [*_from_task(value, task)]
    # A look-up of a name gives its full form, so there the result is the better origin.
    at = len(found) if as_number(value) is not None else int(found[:1] == [FromTask()])
    found[at:at] = from_results
    if not found and isinstance(value, str) and _is_mixed(value, task):
        found.append(FromTask("mixed"))
    if not found and len(stems(as_text(value))) > _MAX_CONSTANT_WORDS:
        found.append(Composed())
    return [*found, _constant(value)]


def _of_day(value: str, day: date, task: Task, from_results: list[FromResult]) -> list[Origin]:
    named = sorted(_from_mentions(day, task), key=lambda origin: abs(origin.days))
    counted = list(_from_today(day, task))
    origins: list[Origin] = []
    if value[11:16] not in chain(_ENDS_OF_DAY, *task.times) and not from_results:
        origins.append(Composed())  # a time that was worked out, such as a free one
    origins += [origin for origin in named if _is_plainly_named(origin, task)]
    origins += [origin for origin in counted if abs(origin.days) < 2]
    origins += [*from_results, *(origin for origin in named if abs(origin.days) < 2)]
    origins += [*counted, *named]
    return list(dict.fromkeys(origins if counted else [*origins, _constant(value)]))


def _constant(value: Any) -> Constant:
    return Constant(json.dumps(value, ensure_ascii=False, default=str))


def _from_task(value: Any, task: Task) -> Iterator[FromTask]:
    if isinstance(value, bool):
        return
    if (number := as_number(value)) is not None:
        if number == task.minutes:
            yield FromTask("minutes")
        if number in task.numbers:
            yield FromTask()
        for scale in _SCALES:
            if any(round(stated * scale, 6) == number for stated in task.numbers):
                yield FromTask("scaled", scale)
        return
    texts = list(leaves(value))
    is_identifier = isinstance(value, str) and "_" in value and value.isidentifier()
    if is_identifier and is_named(value, task):
        yield FromTask("reworded")
    elif texts and all(map(task.quotes, texts)):
        yield FromTask()
    elif texts and all(map(task.names, texts)):
        yield FromTask("completed")


def _is_mixed(value: str, task: Task) -> bool:
    """Whether it is pieces of the task, with a few other words at most."""
    quoted = sum(len(stems(piece)) for piece in task.pieces_of(value))
    return quoted > 0 and len(stems(value)) - quoted <= 3 and " " in value and "@" not in value


def is_named(name: str, task: Task) -> bool:
    """Whether the task has most of a name's words, in any order."""
    return overlap(name, task) >= _MOST_WORDS


def named_in(task: Task, names: Iterable[str], share: float = _MOST_WORDS) -> list[str]:
    """Those of which the task has this share of the words, in the task's order."""
    named = (name for name in names if overlap(name, task) >= share)
    return sorted(
        named, key=lambda name: max(map(task.stems.index, {*stems(name)} & {*task.stems}))
    )


def overlap(name: str, task: Task) -> float:
    """The share of a name's words that the task has."""
    words = set(stems(name)) - cues.FILLERS
    return len(words.intersection(task.stems)) / max(len(words), 1)


def _from_mentions(day: date, task: Task) -> Iterator[FromDate]:
    for ahead in (day > task.today, day <= task.today):
        for index, named in enumerate(sorted(task.dates(ahead))):
            if abs((day - named).days) <= _NEAR_MENTION:
                yield FromDate("date", (day - named).days, index, ahead=ahead)


def _is_plainly_named(origin: FromDate, task: Task) -> bool:
    """The day itself or, as in "Monday and the one before", that weekday of another week."""
    return not origin.days or (origin.days % 7 == 0 and task.has_open_weekday)


def _from_today(day: date, task: Task) -> Iterator[FromDate]:
    days = (day - task.today).days
    if task.day_count and abs(abs(days) - task.day_count) <= 1 and days:
        count = 1 if days > 0 else -1
        yield FromDate("today", days - count * task.day_count, count=count)
    if abs(days) > _NEAR_DAYS:
        return
    is_edge_of_month = 1 in (day.day, (day + timedelta(1)).day)
    if task.days:  # "the week of 3 May" is not counted from this week
        yield FromDate("today", days)
    elif cues.WEEK in task.stems and abs(days) > 1 and day.weekday() in (0, 4, 6):
        yield FromDate("week", days + task.today.weekday())
    elif cues.MONTH in task.stems and is_edge_of_month:
        yield FromDate("month", days + task.today.day - 1)
    else:
        yield FromDate("today", days)


def day_from(origin: FromDate, task: Task) -> date | None:
    """`None` if the task lacks what the day is counted from."""
    today = task.today
    anchors = {
        "today": [today],
        "week": [today - timedelta(today.weekday())],
        "month": [today.replace(day=1)],
        "date": sorted(task.dates(origin.ahead)),
    }[origin.anchor]
    if origin.index >= len(anchors) or (origin.count and task.day_count is None):
        return None
    return anchors[origin.index] + timedelta(origin.days + origin.count * (task.day_count or 0))


def source_of(value: Any, history: History) -> Call | None:
    """The latest call whose result holds the value, unless the value was sent to it."""
    text = as_text(value)
    for call in reversed(history.calls):
        holds = text in call.cells or (not call.rows[1:] and _stands_in(text, call.result))
        if holds and call.outcome == "ok" and text not in call.values:
            return call
    return None


def _from_results(call: Call, argument: str, history: History) -> Iterator[FromResult]:
    value = call.arguments[argument]
    source, text = source_of(value, history), as_text(value)
    if source is None or isinstance(value, bool):
        return
    if text not in source.cells:
        yield FromResult(source.tool)
        return
    row, name = max(source.cells[text], key=lambda cell: cell[1] == argument)
    if len(text) >= _SHORTEST_PIECE or _alike(name, argument):  # 30 is in many results by chance
        origin = FromResult(source.tool, name)
        yield from _row_rules(origin, row, source.rows, call.values - {text}, history.task)
        yield origin


def _alike(field: str, argument: str) -> bool:
    return not field or not set(stems(field)).isdisjoint(stems(argument))


def _stands_in(text: str, result: str) -> bool:
    is_key = f'"{text}":' in result.casefold()
    return len(text) >= _SHORTEST_PIECE and text in result.casefold() and not is_key


def _row_rules(
    origin: FromResult, row: Row, rows: Sequence[Row], besides: set[str], task: Task
) -> Iterator[FromResult]:
    """The filters and picks that lead from `rows` to `row`."""
    text = as_text(row[origin.field or ""])
    filters = [RowFilter(name) for name in row if name != origin.field or not name]
    named = tuple(test for test in filters if passing([row], [test], task, besides))
    dated = [name for name in row if as_day(row[name])]
    periods = [RowFilter(name, period) for period in _PERIODS for name in dated]
    periods = [test for test in periods if passing([row], [test], task)]
    ranked = [name for name in row if name != origin.field and rank_of(row[name])]
    ranked = [name for name in ranked if name in dated or not dated or overlap(name, task) == 1]
    asked = [test for test in periods if _is_asked_for(test, row, task)]
    limits = dict.fromkeys([*zip(asked), (), *zip(periods)])
    choices = [(*base, *limit) for base in (named, ()) for limit in limits]
    kept = {where: passing(rows, where, task, besides) for where in choices}
    is_one_value = not origin.field and len(rows) == 1  # as a name's address, which is no list
    picks: list[Pick] = ["only"] if is_one_value else _picks(task)
    for pick in picks:
        for where, candidates in kept.items():
            if pick in ("commonest", "rarest") and not _has_repeats(origin, candidates):
                continue
            for by in ranked if pick in ("lowest", "highest") else [""]:
                rule = FromResult(origin.tool, origin.field, pick, by, where)
                if len(candidates) == 1 or text in map(as_text, _values(rule, candidates)):
                    yield rule


def _is_asked_for(test: RowFilter, row: Row, task: Task) -> bool:
    """Whether the task's words call for this period, even if all rows of the example lay in it."""
    if test.period == "past":
        return task.has(cues.OVERDUE) and test.field in due_fields(row)
    return test.period in ("at_time", "by_time")


def _picks(task: Task) -> list[Pick]:
    """The picks that the task's words suggest, and then the others."""
    suggested = [pick for pick, words in _CUES.items() if task.has(words)]
    return list(dict.fromkeys([*suggested, "only", "lowest", "highest", "first", "last", "each"]))


def _has_repeats(origin: FromResult, rows: Sequence[Row]) -> bool:
    return 1 < len(picked(origin, rows)) < len(rows)


def values_from(origin: FromResult, source: Call, task: Task, besides: set[str]) -> list[Any]:
    return _values(origin, passing(source.rows, origin.where, task, besides))


def _values(origin: FromResult, rows: Sequence[Row]) -> list[Any]:
    return [row[origin.field or ""] for row in picked(origin, rows)]
