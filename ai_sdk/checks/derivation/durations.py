"""The lengths of time that a text names, such as "30 days", "eine Woche" or `duration: 90`."""

import re
from collections.abc import Iterator

from ai_sdk.checks.derivation.units import SECONDS, time_unit
from ai_sdk.checks.values import values_in
from ai_sdk.core.vocabulary import fold, has, name_words, pattern, places

_REACH = 20  # characters between a count and its unit


def durations_in(text: str) -> Iterator[tuple[float, str]]:
    """Each as a count and a unit: `minute` to `year`, or `working day`."""
    for value in values_in(text):
        after = fold(text[value.end : value.end + _REACH])
        if value.numbers and value.unit not in ("money", "cents", "percent"):
            words = [
                value.unit,
                *name_words(value.label).split(),
                *re.findall(r"[^\W\d]+", after)[:2],
            ]
            if unit := next(filter(None, map(time_unit, words)), None):
                yield from _readings(value.amount, unit, after)
            elif has("payment_term", fold(text[max(value.start - 5, 0) : value.start])):
                yield value.amount, "day"
    folded = fold(text)
    for unit in SECONDS:
        for match in pattern(unit).finditer(folded):
            before = folded[max(match.start() - _REACH, 0) : match.start()]
            if before.rstrip(" -")[-1:].isdecimal():
                continue  # in "a 30 minute call", "a" is no count
            words = [*re.findall(r"[^\W\d]+", before)[-2:], before[-1:]]
            counts = [places("numbers")[word] + 1 for word in words if word in places("numbers")]
            if has("half", before):
                yield from ((0.5, unit), (1.5, unit))
            for count in counts[-1:]:
                yield from _readings(count, unit, before + folded[match.start() :][:_REACH])


def _readings(count: float, unit: str, context: str) -> Iterator[tuple[float, str]]:
    yield count, unit
    if unit == "day" and has("working", context):
        yield count, "working day"
    if has("half", context):
        yield count + 0.5, unit
