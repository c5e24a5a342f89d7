"""The days that a task names, however it spells them: "3 May", "Friday" or "in two weeks"."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from ai_sdk.checks.values import Value
from ai_sdk.core.vocabulary import fold, matches_by_place, places
from ai_sdk.routines import cues

_COUNTED = re.compile(
    r"\b(?P<within>in )?(?P<count>\d{1,3}|[a-z]+) (?P<unit>day|week)s?"
    r"(?: (?P<ago>ago)| (?P<on>from (?:today|now)))?\b"
)
_WEEK = re.compile(r" (?:of )?(next|last|this) week")
_BEFORE_WEEKDAY = re.compile(r"\b(next|last|this)(?: week,?(?: on)?)? $")
_WEEKS_ON = {"next": 1, "this": 0, "last": -1}
_TODAY = 2  # its place among the near days
_ADJACENT = 5  # characters, as in "Friday the 8th of May"


class Day(NamedTuple):
    """Its two readings differ only for a weekday, which may be past or to come."""

    start: int
    end: int
    earlier: date
    later: date


def days_in(text: str, values: Iterable[Value], today: date) -> tuple[Day, ...]:
    """In the text's order. `values` are those that were found in it."""
    dated = ((value, value.as_date(today)) for value in values if value.days)
    days = [Day(each.start, each.end, day, day) for each, day in dated if 1000 < day.year < 9000]
    folded = fold(text)
    for day in _in_words(folded, today):
        is_new = all(day.end <= other.start or other.end <= day.start for other in days)
        if is_new and not any(_is_weekday_of(day, other) for other in days):
            days.append(day)
    return tuple(sorted(days))


def _in_words(folded: str, today: date) -> Iterator[Day]:
    """A phrase comes before its parts: "a week from today" does not name today."""
    for match in _COUNTED.finditer(folded):
        word = match["count"]
        count = int(word) if word.isdecimal() else places("numbers").get(word, -1) + 1
        if count and (match["within"] or match["ago"] or match["on"]):
            sign = -1 if match["ago"] else 1
            day = today + timedelta(sign * count * cues.DAYS_IN[match["unit"]])
            yield Day(*match.span(), day, day)
    for place, match in matches_by_place("near_days", folded):
        day = today + timedelta(place - _TODAY)
        yield Day(*match.span(), day, day)
    for weekday, match in matches_by_place("weekdays", folded):
        yield _weekday(weekday, match, today)


def _weekday(weekday: int, match: re.Match[str], today: date) -> Day:
    start, end = match.span()
    past = today - timedelta((today.weekday() - weekday) % 7)
    which = _WEEK.match(match.string, end) or _BEFORE_WEEKDAY.search(match.string, 0, start)
    if not which:
        return Day(start, end, past, past + timedelta(7))
    day = today + timedelta(weekday - today.weekday() + 7 * _WEEKS_ON[which[1]])
    if which[0] == "last ":  # "last Monday" may lie in this week
        day = past - timedelta(7 * (past == today))
    nearer = past + timedelta(7) if which[0] == "next " else day  # as some mean "next Friday"
    return Day(min(start, which.start()), max(end, which.end()), nearer, day)


def _is_weekday_of(day: Day, other: Day) -> bool:
    gap = max(other.start - day.end, day.start - other.end)
    is_same_weekday = day.earlier.weekday() == other.earlier.weekday()
    return gap <= _ADJACENT and day.earlier != day.later and is_same_weekday
