"""Dates counted from today or from a date in the evidence."""

import re
from calendar import monthrange
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from itertools import combinations, pairwise, product

from ai_sdk.checks.derivation.units import SECONDS, durations_in, time_unit
from ai_sdk.checks.evidence import Evidence
from ai_sdk.checks.matching import is_same_day
from ai_sdk.checks.values import Value, values_in
from ai_sdk.core.vocabulary import fold, has, places, places_in, words_in

_MAX_ANCHORS = 12
_MAX_DURATIONS = 12
_MAX_SHARE = 0.4  # of the days around a date that may follow, for the match to tell something
_BESIDE = 24  # characters
_DAY = timedelta(days=1)


def today_in(text: str) -> date | None:
    """The day that instructions state: one that follows "today", or else their first full date."""
    dated = [value for value in values_in(text) if value.days and value.days[0][0]]
    for value in dated:
        before = fold(text[max(value.start - 40, 0) : value.start])
        if 2 in places_in("near_days", before) or re.search("current|now", before):
            return value.as_date(date.min)
    return dated[0].as_date(date.min) if dated else None


def moments_in(values: Iterable[Value]) -> Iterator[datetime]:
    """The numbers that may be Unix times, in seconds or milliseconds."""
    for value in values:
        for number in value.numbers[:1]:
            seconds = number / 1000 if number > 1e11 else number
            if 9e8 < seconds < 4e9:
                yield datetime.fromtimestamp(seconds, UTC)


class Calendar:
    """Derives the dates of one answer or call. `now` is when the run began.

    `texts` are the answer and the opening of each recent source, which may name durations.
    """

    def __init__(self, evidence: Evidence, text: str, now: float) -> None:
        self._evidence, self._text = evidence, text
        self._now = datetime.fromtimestamp(now, UTC).date()
        self.texts = [text, *(source.text[:4_000] for source in evidence.recent)]

    def derives(self, value: Value, stated: Sequence[Value] = ()) -> bool:
        """`stated` are the other values in the text that have been confirmed."""
        wanted = value.as_date(self.today)
        # Beside a time of day, it may be the day after: past midnight, or in another zone.
        if any(each.minutes and abs(each.start - value.start) < _BESIDE for each in stated):
            days = (each for each in (*stated, *self._evidence.values[:_MAX_ANCHORS]) if each.days)
            if any(abs(each.as_date(self.today) - wanted) == _DAY for each in days):
                return True
        for candidates in self._tiers:
            is_match = any(
                is_same_day(day, (each.year, each.month, each.day))
                for each in candidates
                for day in value.days
            )
            crowd = sum(abs((each - wanted).days) <= 15 for each in candidates)
            if is_match and (crowd <= _MAX_SHARE * 31 or candidates is self._tiers[0]):
                return True
        return False

    def spans(self, unit: str) -> Iterator[list[float]]:
        """The time from today to each date, and then between any two, in this unit."""
        length = SECONDS.get(time_unit(unit) or "", 0) / SECONDS["day"]
        if length < 1:
            return
        stated = [value.as_date(self.today) for value in values_in(self._text) if value.days]
        dates = list(dict.fromkeys([*stated[:_MAX_ANCHORS], *self._anchors]))
        for pairs in (product([self.today], dates), pairwise(dates), combinations(dates, 2)):
            spans = [abs((second - first).days) / length for first, second in pairs]
            yield spans
            yield [span + 1 if length == 1 else span // 1 for span in spans]  # both ends, or an age

    @cached_property
    def today(self) -> date:
        by_origin = sorted(self._evidence.recent, key=lambda source: source.origin != "system")
        for source in by_origin:
            is_clock = len(source.text) < 120 or has("near_days", fold(source.text[:200]))
            tells_time = source.origin == "system" or (source.origin == "result" and is_clock)
            if tells_time and (day := today_in(source.text[:20_000])):
                return day
        return self._now

    @cached_property
    def _anchors(self) -> list[date]:
        """The dates in the user's words and the results, the newest source first."""
        values = self._evidence.values
        dates = [value.as_date(self.today) for value in values if value.days]
        dates += [moment.date() for moment in moments_in(values)]
        return [each for each in dict.fromkeys(dates) if 100 < each.year < 9000][:_MAX_ANCHORS]

    @cached_property
    def _tiers(self) -> list[set[date]]:
        values = self._evidence.values
        zones = (timedelta(hours=hours) for hours in (-8, 0, 9))
        epochs = {(moment + zone).date() for zone in zones for moment in moments_in(values)}
        asked = self._evidence.user_words
        today, anchors = self.today, [self.today, *self._anchors]
        return [
            epochs | {today, today - _DAY} | set(_named(fold(asked), today)),
            set(_counted([today], [asked])),
            # The date in the instructions may be another day's, such as that of a policy.
            {*_named(fold(asked), self._now), *_counted([self._now], [asked])},
            set(self._from_notes()),
            set(_counted(anchors, [asked])),
            set(_counted([today], self.texts)),
            set(_counted(anchors, self.texts)),
            {each for anchor in self._anchors[:3] for each in _named(fold(asked), anchor)},
        ]

    def _from_notes(self) -> Iterator[date]:
        """A note's "tomorrow" counts from the day on which it was written."""
        notes = [source for source in self._evidence.recent if source.origin == "note"]
        for note, after in pairwise(notes):
            if note.place.id == after.place.id and (day := today_in(after.text)):
                yield from (*_named(fold(note.text), day), *_counted([day], [note.text]))


def _named(folded: str, today: date) -> Iterator[date]:
    """The days that "tomorrow", "Friday" or "last month" may mean."""
    yield from (today + (place - 2) * _DAY for place in places_in("near_days", folded))
    monday = today - today.weekday() * _DAY
    weekdays = places_in("weekdays", folded)
    for weekday in weekdays:
        yield from (monday + (weekday + 7 * week) * _DAY for week in (-2, -1, 0, 1))
        if weekday < today.weekday():
            yield monday + (weekday + 14) * _DAY
    if has("week", folded) and not weekdays:
        yield from (today + 7 * week * _DAY for week in (-1, 1))
        yield from (monday + (day + 7 * week) * _DAY for week in (-1, 0, 1) for day in (0, 4, 6))
    months = {places("months")[word] + 1 for word in words_in(folded) if word in places("months")}
    firsts = [date(today.year + year, month, 1) for month in months for year in (-1, 0, 1)]
    if has("month", folded):
        firsts += [_months_later(today.replace(day=1), count) for count in (-1, 0, 1)]
        yield from (_months_later(today, count) for count in (-1, 1))
    if has("month", folded) or has("year", folded):
        firsts += [date(today.year, month, 1) for month in (1, 3, 4, 6, 7, 9, 10, 12)]
        firsts += [date(today.year - 1, month, 1) for month in (1, 10, 12)]
    for first in firsts:
        yield from (first, first.replace(day=monthrange(first.year, first.month)[1]))
    for day in re.findall(r"(?<![\d月])([0-3]?\d)(?:st|nd|rd|th|日|号|일|\.(?!\d))", folded):
        for count in (0, 1):
            with suppress(ValueError):
                yield _months_later(today, count).replace(day=int(day))


def _counted(anchors: list[date], texts: list[str]) -> Iterator[date]:
    """Each duration in the texts, before and after each anchor."""
    durations = dict.fromkeys(each for text in texts for each in durations_in(text))
    for count, unit in [each for each in durations if each[1] != "minute"][:_MAX_DURATIONS]:
        for anchor in anchors if 0 < count < 1_000 else ():
            for signed in (int(count), -int(count)):
                with suppress(ValueError, OverflowError):
                    yield from _later(anchor, signed, unit)


def _later(anchor: date, count: int, unit: str) -> Iterator[date]:
    if unit in ("month", "year"):
        yield _months_later(anchor, count * (12 if unit == "year" else 1))
    elif unit == "working day":
        step = _DAY if count > 0 else -_DAY
        for _ in range(abs(count)):
            anchor += step
            while anchor.weekday() > 4:
                anchor += step
        yield anchor
    elif unit == "hour":
        yield anchor + int(count / 24) * _DAY
    else:
        yield anchor + count * (7 if unit == "week" else 1) * _DAY


def _months_later(day: date, count: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
