"""A task with its words, numbers, days and times read, to be compared with values."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache
from itertools import pairwise

from ai_sdk.checks.derivation.durations import durations_in
from ai_sdk.checks.values import Value, values_in
from ai_sdk.core.vocabulary import fold, has, pattern
from ai_sdk.routines import cues
from ai_sdk.routines.days import Day, days_in
from ai_sdk.routines.text import QUOTED, SHORT, as_number, stems, words_in

_MAY_BE_DATED = re.compile(r"(?<![\d#])\d\d?(?!\d)")  # a day or an hour
_BARE_HOUR = re.compile(r"(?<=\bat )(?:[1-9]|1\d)(?![\w%]|[.,:]\d)")  # "on Friday at 3"
_DIGIT = re.compile(r"\d")
_MINUTES_IN = {"minute": 1, "hour": 60}
_MAX_TASK = 4_000  # as much as an episode keeps
_MOST_MINUTES = 100_000


@dataclass(frozen=True, eq=False)
class Task:
    """A task, read on the day `today`.

    Attributes:
        undated: Its text with the days and times blanked out.
        times: For each time of day, its readings: "3:30" may be "15:30".
        word_before_time: Such as "at" or "after", before its first time.
        day_count: The length of a period such as "the next 3 days".
    """

    text: str
    today: date
    undated: str
    stems: tuple[str, ...]
    days: tuple[Day, ...]
    times: tuple[tuple[str, ...], ...]
    word_before_time: str
    numbers: tuple[float, ...]
    day_count: int | None

    def dates(self, ahead: bool) -> list[date]:
        """The days that it names, in its own order. `ahead` says which day a weekday means."""
        return list(dict.fromkeys(day.later if ahead else day.earlier for day in self.days))

    @cached_property
    def minutes(self) -> float | None:
        """The one length of time that it names, or else the time between its two times."""
        text = fold(QUOTED.sub(" ", self.undated))
        found = durations_in(text) if pattern(*_MINUTES_IN).search(text) else ()
        named = [count * _MINUTES_IN[unit] for count, unit in found if unit in _MINUTES_IN]
        if has("half", text):  # "half an hour" or "an hour and a half", but not "two and a half"
            named = named[-1:] if named[:1] != [30] else [] if " and a half" in text else [30]
        if not named and len(clocks := [*filter(None, map(likeliest, self.times))]) == 2:
            first, last = map(_as_minutes, clocks)
            named = [last - first] if first < last else []
        return named[0] if len(set(named)) == 1 and 0 < named[0] < _MOST_MINUTES else None

    @cached_property
    def length(self) -> timedelta | None:
        """Its one length of time, which may be in days or weeks too."""
        found = durations_in(QUOTED.sub(" ", self.undated))
        days = {count * cues.DAYS_IN[unit] for count, unit in found if unit in cues.DAYS_IN}
        if self.minutes:
            return None if days else timedelta(minutes=self.minutes)
        return timedelta(days.pop()) if len(days) == 1 and 0 < min(days) < 1_000 else None

    @property
    def has_open_weekday(self) -> bool:
        """Whether it names a weekday that may mean either of two days."""
        return self.dates(ahead=True) != self.dates(ahead=False)

    @property
    def clock(self) -> str | None:
        """Its one time of day, if that is plain."""
        return likeliest(self.times[0]) if len(self.times) == 1 else None

    @property
    def looks_ahead(self) -> bool:
        """Whether its `day_count` is of the days to come."""
        return any(self.quotes(f"{word} {self.day_count}") for word in cues.AHEAD)

    def quotes(self, text: str) -> bool:
        """Whether these words stand in the task, letter case and punctuation aside."""
        words = stems(text) if len(text) <= len(self.text) * 2 else ()
        return bool(words) and f" {' '.join(words)} " in self._line

    @cached_property
    def _line(self) -> str:
        return f" {' '.join(self.stems)} "

    def pieces_of(self, text: str) -> list[str]:
        """The longest stretches of a short text that the task quotes."""
        words, pieces = words_in(text[:SHORT]), []
        while words:
            length = 0
            while words[length:] and self.quotes(text[words[0].start : words[length].end]):
                length += 1
            if any(word.stem not in cues.FILLERS for word in words[:length]):
                pieces.append(text[words[0].start : words[length - 1].end])
            del words[: max(length, 1)]
        return pieces

    def names(self, text: str) -> bool:
        """Whether the task quotes this value, or the name that it begins with."""
        return self.quotes(text) or self.completes(text)

    def completes(self, text: str) -> bool:
        if len(text) > SHORT or " " in text or not ("@" in text or "." in text):
            return False
        first, *others = stems(text) or [""]
        return (
            bool(others) and first.isalpha() and first in self.stems and first not in cues.FILLERS
        )

    def has(self, cue: frozenset[str]) -> bool:
        """Whether it has one of these phrases, and not only as in "next week" or "any time"."""
        return not cue.isdisjoint(self._phrases)

    @cached_property
    def _phrases(self) -> set[str]:
        """Its words, and its pairs of words with a space between and without."""
        pairs = list(pairwise([*self.stems, ""]))
        words = {word for word, then in pairs if not (then.isdecimal() or then in cues.TIMES)}
        unspaced = ("".join(pair) for pair in pairs if not pair[0].isascii())
        return words.union(map(" ".join, pairs), unspaced)


@lru_cache(1_024)
def read_task(text: str, today: date) -> Task:
    text = undated = text[:_MAX_TASK]
    own = QUOTED.sub(_without_prose, text)
    values = list(values_in(own)) if _MAY_BE_DATED.search(own) else []  # that search is slow
    days, times = days_in(own, values, today), [value for value in values if value.minutes]
    if days and not times:
        times = list(map(_bare_hour, _BARE_HOUR.finditer(own)))
    for start, end in [*(day[:2] for day in days), *((time.start, time.end) for time in times)]:
        undated = undated[:start] + " " * (end - start) + undated[end:]
    words = stems(QUOTED.sub(_without_prose, undated))
    counts = [
        int(word) * cues.DAYS_IN[unit]
        for word, unit in pairwise(words)
        if word.isdecimal() and len(word) < 5 and unit in cues.DAYS_IN
    ]
    return Task(
        text=text,
        today=today,
        undated=undated,
        stems=stems(text),
        days=days,
        times=tuple(tuple(map(_clock, time.minutes)) for time in times),
        word_before_time="".join(stems(text[: times[0].start])[-1:]) if times else "",
        numbers=tuple(number for word in stems(undated) if (number := as_number(word)) is not None),
        day_count=counts[0] if counts else None,
    )


def likeliest(readings: tuple[str, ...]) -> str | None:
    """The reading that is nearest to the middle of the day. Seven or eight could be either."""
    if len(readings) > 1 and min(readings)[:2] in ("07", "08"):
        return None
    return min(readings, key=lambda reading: abs(int(reading[:2]) - 13.5))


def _without_prose(quote: re.Match[str]) -> str:
    """A day in a quoted message or title is none of the task's own."""
    may_be_a_day = quote[0].count(" ") <= 2 and _DIGIT.search(quote[0])
    return quote[0] if may_be_a_day else " " * len(quote[0])


def _bare_hour(hour: re.Match[str]) -> Value:
    minutes = 60 * int(hour[0])
    return Value("time", hour[0], hour.start(), minutes=(minutes, (minutes + 720) % 1440))


def _as_minutes(clock: str) -> int:
    return int(clock[:2]) * 60 + int(clock[3:])


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
