"""Times of day: in another zone, from a Unix time, or some minutes from another."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, cached_property
from itertools import chain, combinations, pairwise, permutations
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from ai_sdk.checks.derivation.dates import Calendar, moments_in
from ai_sdk.checks.derivation.units import durations_in, time_unit
from ai_sdk.checks.evidence import Evidence
from ai_sdk.checks.values import Value, values_in
from ai_sdk.core.vocabulary import fold, has, places_in

_DAY = 24 * 60
_MAX_TIMES = 30
_MAX_DURATIONS = 10
_MAX_CROWD = 24  # times that follow, above which a match tells nothing
_OFFSET = re.compile(r"(?:UTC|GMT|\d:\d\d:\d\d)([+\u2212-])(\d\d?)(?::?(\d\d))?")
_HOURS_FROM_UTC = {
    "UTC": 0, "GMT": 0, "AoE": -12, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2,
    "EEST": 3, "MSK": 3, "IST": 5.5, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_ZONE_NAMES = {
    "Eastern": "New York", "ET": "New York", "Central": "Chicago", "CT": "Chicago",
    "Mountain": "Denver", "Pacific": "Los Angeles", "PT": "Los Angeles", "UK": "London",
    "San Francisco": "Los Angeles", "Seattle": "Los Angeles", "Boston": "New York",
    "India": "Kolkata", "Beijing": "Shanghai", "北京": "Shanghai", "日本": "Tokyo",
}  # fmt: skip


class Clock:
    """Derives the times of one answer or call."""

    def __init__(self, evidence: Evidence, text: str, calendar: Calendar) -> None:
        self._evidence, self._text, self._calendar = evidence, text, calendar

    def derives(self, value: Value, stated: list[Value]) -> bool:
        """`stated` are the other times in the text that have been confirmed."""
        return any(
            len(candidates) <= _MAX_CROWD and not candidates.isdisjoint(value.minutes)
            for candidates in self._tiers([each.minutes[0] for each in stated])
        )

    def is_moment(self, value: Value) -> bool:
        """Whether a number is the Unix time of a day that stands in the evidence or follows."""
        for moment in moments_in([value]):
            for hours in (0, -12, 12):
                day = (moment + timedelta(hours=hours)).date()
                dated = Value("date", str(day), days=((day.year, day.month, day.day),))
                known = (each.days[0][1:] for each in self._evidence.values if each.days)
                if (day.month, day.day) in known or self._calendar.derives(dated):
                    return True
        return False

    def spans(self, unit: str) -> Iterator[list[float]]:
        """The minutes between times of day or zones, in this unit or as in "2 h 35 min"."""
        unit = time_unit(unit) or ("minute" if unit == "m" else "")
        if unit not in ("hour", "minute"):
            return
        stated = [each.minutes[0] for each in values_in(self._text) if each.minutes]
        counted = [
            each.amount for each in self._evidence.values if each.numbers and each.amount > 60
        ]
        groups = (pairwise(stated), pairwise(self._times), combinations(self._times[:8], 2))
        between = [[(b - a) % _DAY for a, b in group] for group in groups]
        for spans in (*between, list(map(abs, self._shifts)), list(map(round, counted[:60]))):
            yield [span / 60 if unit == "hour" else span for span in spans]
            yield [span // 60 if unit == "hour" else span % 60 for span in spans]

    def _tiers(self, stated: list[int]) -> Iterator[set[int]]:
        asked = self._evidence.user_words
        yield {0, _DAY - 1}
        yield set(_as_people_say(asked))
        for times in (stated, self._times, list(_as_people_say(asked))):
            yield {
                (time + sign * each) % _DAY
                for time in times
                for each in _minutes(asked)
                for sign in (1, -1)
            }
        for _, values in self._evidence.known:  # a row's start, and the duration that follows it
            yield set(_ends(values))
        durations = list(dict.fromkeys(chain.from_iterable(map(_minutes, self._calendar.texts))))
        for times in (stated, self._times):
            signed = [sign * each for each in durations[:_MAX_DURATIONS] for sign in (1, -1)]
            yield {(time + each) % _DAY for time in times for each in signed}
        epochs = [moment.hour * 60 + moment.minute for moment in moments_in(self._evidence.values)]
        yield set(epochs)
        for times in (epochs, stated, self._times):
            yield {(time + shift) % _DAY for time in times for shift in self._shifts}
            for shift in self._shifts:
                yield {(time + shift) % _DAY for time in times}

    @cached_property
    def _times(self) -> list[int]:
        times = (each.minutes[0] for each in self._evidence.values if each.minutes)
        return list(dict.fromkeys(times))[:_MAX_TIMES]

    @cached_property
    def _shifts(self) -> set[int]:
        """The minutes between the zones that are named. Half a day only swaps AM and PM."""
        today = self._calendar.today
        days = [today, *(each.as_date(today) for each in self._evidence.values if each.days)][:4]
        noons = [datetime(day.year, day.month, day.day, 12) for day in days]
        offsets = {0, *_offsets("\n".join(self._calendar.texts), noons)}
        return {a - b for a, b in permutations(sorted(offsets)[:8], 2)} - {_DAY // 2, -_DAY // 2}


def _as_people_say(text: str) -> Iterator[int]:
    """In "at 3", "half past six" or "9:30", a user leaves the half of the day to be understood."""
    values = list(values_in(text))
    yield from (minutes for value in values for minutes in value.minutes)
    bare = [value for value in values if value.numbers and not time_unit(value.unit)]
    hours = {int(value.amount) for value in bare if value.amount in range(1, 25)}
    hours |= {
        int(value.amount) for value in values if value.unit in ("h", "heures", "horas", "uur")
    }
    hours |= {place + 1 for place in places_in("numbers", fold(text)) if place}
    shifts = [30, -30] if has("half", fold(text)) else []  # "halb drei" is 2:30
    shifts += (15, -15) if has("quarter", fold(text)) else ()
    for hour in hours:
        for each in (hour, hour + 12) if hour <= 12 else (hour,):
            yield from ((each * 60 + shift) % _DAY for shift in (0, *shifts))


def _minutes(text: str) -> Iterator[int]:
    hours = 0.0
    for count, unit in durations_in(text):
        if unit == "hour":
            yield round(count * 60)
        elif unit == "minute":
            yield from {round(count), round(hours * 60 + count)}  # "7 h 15 min"
        hours = count if unit == "hour" else 0


def _ends(values: tuple[Value, ...]) -> Iterator[int]:
    start = None
    for value in values:
        start = value.minutes[0] if value.minutes else start
        is_duration = value.numbers and time_unit(value.label.rpartition("_")[2]) == "minute"
        if start is not None and is_duration:
            yield round(start + value.amount) % _DAY


def _offsets(text: str, days: list[datetime]) -> Iterator[int]:
    for sign, hours, minutes in _OFFSET.findall(text):
        yield (int(hours) * 60 + int(minutes or 0)) * (1 if sign == "+" else -1)
    words = re.findall(r"北京|日本|[A-Z][A-Za-z]+", text)
    for name in {*words, *map(" ".join, pairwise(words))}:
        if name in _HOURS_FROM_UTC:
            yield round(_HOURS_FROM_UTC[name] * 60)
        elif key := _cities().get(_ZONE_NAMES.get(name, name)):
            with suppress(ZoneInfoNotFoundError, OverflowError):
                for day in days:
                    yield round((ZoneInfo(key).utcoffset(day) or timedelta()).total_seconds() / 60)


@cache
def _cities() -> dict[str, str]:
    keys = (key for key in available_timezones() if "/" in key and not key.startswith("Etc"))
    return {key.rpartition("/")[2].replace("_", " "): key for key in keys}
