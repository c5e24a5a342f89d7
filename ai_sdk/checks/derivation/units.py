"""Quantities: their other units, and the durations and numbers that a text spells out."""

import re
from collections.abc import Iterator

from ai_sdk.checks.values import values_in
from ai_sdk.core.vocabulary import fold, has, name_words, pattern, places, places_in

# Each unit's names, and its size in the smallest common unit of its kind.
_KINDS: tuple[dict[str, float], ...] = (
    {
        "mm": 0.001, "cm": 0.01, "m meter meters metre metres 米": 1, "in inch inches": 0.0254,
        "km kilometer kilometers kilometre kilometres 公里": 1000, "ft foot feet": 0.3048,
        "yd yards": 0.9144, "mi mile miles meilen millas": 1609.344,
    },
    {
        "mg": 0.001, "g gram grams": 1, "kg kilo kilos kilogram kilograms 公斤": 1000,
        "t ton tons tonne tonnes": 1e6, "oz ounce ounces": 28.349523,
        "lb lbs pound pounds": 453.59237,
    },
    {
        "ml": 1, "l liter liters litre litres": 1000, "cup cups": 236.588, "tbsp": 14.787,
        "tsp": 4.929, "gal gallon gallons": 3785.41,
    },
    {"km/h kph": 1, "mph": 1.609344, "m/s": 3.6, "kn knots": 1.852},
    {"byte bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    {"byte bytes": 1, "kb kib": 2**10, "mb mib": 2**20, "gb gib": 2**30, "tb tib": 2**40},
    {"w wh": 1, "kw kwh": 1e3, "mw mwh": 1e6},
    {"sq sqft": 0.092903, "m² sqm": 1, "acres": 4046.856, "ha hectares": 1e4},
)  # fmt: skip
SECONDS = {
    "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800, "month": 2_629_800,
    "year": 31_557_600,
}  # fmt: skip
_REACH = 20  # characters between a count and its unit
_BELOW_A_MINUTE = {"ms": 0.001, "milliseconds": 0.001, "s": 1, "sec": 1, "seconds": 1, "秒": 1}
_PERIODS_IN = {
    "year": (12, 52, 365, 2, 4),
    "month": (12, 30, 3),
    "week": (7, 52),
    "day": (7, 30, 365),
}
_BELOW_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: number for number, word in enumerate(_BELOW_TWENTY.split())}
_NUMBER_WORDS |= {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
_FACTORS = {"hundred": 100, "thousand": 1000, "grand": 1000, "million": 1_000_000}
_WORD = "|".join([*_NUMBER_WORDS, *_FACTORS])
_NUMBER = rf"\b(?:{_WORD})\b(?:[ -](?:and )?(?:{_WORD})\b){{0,9}}"
_READ_CHARACTERS = 4_000


def time_unit(word: str) -> str | None:
    """`minute` to `year`, if the word, or the text without spaces, begins with such a unit."""
    found = ((match.end(), name) for name in SECONDS if (match := pattern(name).match(word)))
    return max(found, default=(0, None))[1]


def converted(number: float, given: str, wanted: str) -> Iterator[float]:
    """The number in the unit `wanted`. If its own unit is not known, it may be any of the kind."""
    if wanted in ("°f", "f", "fahrenheit", "degrees"):
        yield number * 9 / 5 + 32
    if wanted in ("°c", "c", "celsius", "degrees"):
        yield from ((number - 32) * 5 / 9, number - 273.15)
    for sizes in (*_KINDS, None):
        target = _size(wanted, sizes)
        if target and (size := _size(given, sizes)):
            yield number * size / target
        elif target and not given:
            every = sizes.values() if sizes else (0.001, 1, 60, 3600, 86_400)
            yield from (number * each / target for each in every if each != target)


def period_factors(folded: str) -> set[int]:
    """What turns an amount for one period into that for another that the text names."""
    return {each for name, factors in _PERIODS_IN.items() if has(name, folded) for each in factors}


def _size(unit: str, sizes: dict[str, float] | None) -> float | None:
    if not unit:
        return None
    if sizes is None:
        return _BELOW_A_MINUTE.get(unit) or SECONDS.get(time_unit(unit) or "")
    return next((size for names, size in sizes.items() if unit in names.split()), None)


def durations_in(text: str) -> Iterator[tuple[float, str]]:
    """Yield "30 days" or "eine Woche" as a count and `minute` to `year`, or `working day`."""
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


def spelt_numbers(text: str) -> set[int]:
    """Return the numbers written as words: any in English, up to twelve in other languages."""
    folded = fold(text[:_READ_CHARACTERS])
    small = {place + 1 for place in places_in("numbers", folded)}
    return small | set(map(_value_of, re.findall(_NUMBER, folded)))


def _value_of(words: str) -> int:
    total = group = 0
    for word in re.split(r"[ -]", words):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _FACTORS:
            total, group = total + (group or 1) * _FACTORS[word], 0
        else:
            group += _NUMBER_WORDS.get(word, 0)
    return total + group
