"""Reads words, numbers, days and times from a task, and compares values with them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from ai_sdk.checks.values import values_in
from ai_sdk.core.vocabulary import fold, places_in
from ai_sdk.routines import cues

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese, Chinese: a word a sign
_WORD = re.compile(rf"[{_UNSPACED}]|\d+(?:[.,]\d+)*|[^\W\d_{_UNSPACED}]+")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?![\w-])|\d{4}-\d\d-\d\d(?=T)")
_MAY_BE_DATED = re.compile(r"(?<![\d#])\d\d?(?!\d)")  # a day or an hour
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")
_MAX_MIXED = 200
_MAX_TASK = 4_000  # as much as an episode keeps


class Word(NamedTuple):
    stem: str
    start: int
    end: int


def words_in(text: str) -> list[Word]:
    return [Word(cues.stem(match[0]), *match.span()) for match in _WORD.finditer(text)]


def stems(text: str) -> tuple[str, ...]:
    return _stems_of_short(text) if len(text) <= _MAX_MIXED else _stems(text)


def _stems(text: str) -> tuple[str, ...]:
    return tuple(map(cues.stem, _WORD.findall(text)))


_stems_of_short = lru_cache(8_192)(_stems)


def as_text(value: Any) -> str:
    """A value in the form in which values are compared: 30, 30.0 and "30" are the same."""
    if isinstance(value, str):
        return value.strip().casefold()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str).casefold()


def leaves(value: Any) -> Iterator[str]:
    """The texts and numbers in an argument."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield str(value)


def as_number(value: Any) -> float | None:
    text = as_text(value)
    return float(text) if _NUMBER.fullmatch(text) else None


def as_day(value: Any) -> date | None:
    """The day of an ISO date or time."""
    match = _ISO_DAY.match(value) if isinstance(value, str) and len(value) < 36 else None
    try:
        return date.fromisoformat(match[0]) if match else None
    except ValueError:
        return None


@dataclass(frozen=True, eq=False)
class Task:
    """A task, read on the day `today`.

    Attributes:
        undated: Its text with the dates and times blanked out.
        dates: The days that it names, earliest first; likewise `weekdays`, each at its latest.
        times: For each time of day, its readings: "3:30" may be "15:30".
        day_count: The length of a period such as "the next 3 days".
    """

    text: str
    today: date
    undated: str
    stems: tuple[str, ...]
    dates: tuple[date, ...]
    weekdays: tuple[date, ...]
    times: tuple[tuple[str, ...], ...]
    numbers: tuple[float, ...]
    day_count: int | None

    def quotes(self, text: str) -> bool:
        """Whether these words stand in the task, letter case and punctuation aside."""
        words = stems(text) if len(text) <= len(self.text) * 2 else ()
        return bool(words) and f" {' '.join(words)} " in self._line

    @cached_property
    def _line(self) -> str:
        return f" {' '.join(self.stems)} "

    def pieces_of(self, text: str) -> list[str]:
        """The longest stretches of a short text that the task quotes."""
        words, pieces = words_in(text[:_MAX_MIXED]), []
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
        if len(text) > _MAX_MIXED or " " in text or not ("@" in text or "." in text):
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
    found = values_in(text) if _MAY_BE_DATED.search(text) else ()  # that search is the slow part
    values = [value for value in found if value.kind in ("date", "time")]
    for value in values:
        undated = undated[: value.start] + " " * len(value.text) + undated[value.end :]
    words = stems(undated)
    weekdays = {
        today - timedelta((today.weekday() - number) % 7)
        for number in places_in("weekdays", fold(undated))
    }
    counts = [
        int(word) * cues.DAYS_IN[unit]
        for word, unit in pairwise(words)
        if word.isdecimal() and len(word) < 5 and unit in cues.DAYS_IN
    ]
    dates = {value.as_date(today) for value in values if value.days}
    return Task(
        text=text,
        today=today,
        undated=undated,
        stems=stems(text),
        dates=tuple(sorted(day for day in dates if 1000 < day.year < 9000)),
        weekdays=tuple(sorted(weekdays)),
        times=tuple(tuple(map(_clock, value.minutes)) for value in values if value.minutes),
        numbers=tuple(number for word in words if (number := as_number(word)) is not None),
        day_count=counts[0] if counts else None,
    )


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
