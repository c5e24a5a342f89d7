"""Finds the specific values in a text, in a form that does not depend on their spelling."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? \d{4}\b)?"
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_UNIT = (
    r"(?i:st|nd|rd|th|s|x|[kcm]?m|[km]?g|m?l|lbs?|oz|ms|h|hrs?|mins?|[kmgt]i?b|px|k?w|mph)"
    r"|[CFV]|[kMG]?Hz"
)
_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP)"
_VALUE = re.compile(
    rf"""
    (?P<link>https?://[^\s"'<>()\[\]]{{1,2000}}(?<![.,;:!?*])
        |(?<![\w.+-])[\w.+-]{{1,64}}@[\w-]{{1,63}}(?:\.[\w-]{{1,63}}){{1,8}})
    |(?<!\w)(?:
        (?P<date>\d{{4}}[-/]\d\d?[-/]\d\d?(?:T|\b)|\d\d?[-/.]\d\d?[-/.]\d{{4}}\b
            |\d\d?/\d\d?/\d\d\b
            |{_MONTH}[ ]{_DAY}{_YEAR.replace(" ", "[ ]")}
            |{_DAY}[ -](?:of[ ])?{_MONTH}{_YEAR.replace(" ", "[ -]")})
        |(?P<currency>{_CURRENCY}[ ]?)?
            (?P<digits>\d{{1,3}}(?:[ \u00a0\u202f']\d{{3}}){{1,5}}(?:[.,]\d{{1,2}})?(?!\d)
                |\d{{1,30}}(?:[.,]\d{{1,30}}){{0,30}})
            (?:(?P<scale>[kKM]|bn|[ ](?:thousand|million|billion))|{_UNIT})?
            (?![\w:]\d|\w|[ ]?[apAP]\.?[mM]\b|-[A-Z]*\d+[A-Z])
            (?P<paid>[ ]?(?:{_CURRENCY}|dollars|euros|pounds)(?![ ]?\d))?
    )
    |(?<![\d:])(?P<time>[0-2]?\d(?::[0-5]\d){{1,2}}(?:\.\d+)?Z?(?:[ ]?[apAP]\.?[mM]\b)?
        |[01]?\d[ ]?[apAP]\.?[mM]\b)
    |(?P<word>[A-Za-z0-9]+(?:(?:_+|-(?=[A-Za-z]{{0,8}}\d|[A-Z]))[A-Za-z0-9]+)*)
    """,
    re.VERBOSE,
)
_HEDGE = re.compile(r"(?:about|around|approx\w*\.?|roughly|nearly|almost|over|[~≈]) ?$", re.I)


@dataclass(frozen=True, slots=True)
class Value:
    """A value as it was written, and what it may mean: "1,234" and "3/4/2025" are ambiguous."""

    kind: Literal["word", "code", "number", "amount", "date", "time"]
    text: str
    start: int
    keys: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()
    tolerance: float = 0.0  # how far from it a number may be that was rounded to this


def values_in(text: str) -> Iterator[Value]:
    for match in _VALUE.finditer(text):
        written, start = match[0], match.start()
        if match["word"]:
            is_code = not written.isalpha() and any(map(str.isdigit, written))
            yield Value("code" if is_code else "word", written, start, (key_of(written),))
        elif match["digits"]:
            yield _number(match)
        elif match["link"]:
            yield Value("code", written, start, (key_of(written.partition("://")[2] or written),))
        elif match["date"]:
            yield Value("date", written.removesuffix("T"), start, tuple(_dates(written)))
        else:
            hour, minute, *_ = *map(int, re.findall(r"\d{1,2}", written)), 0
            yield Value("time", written, start, (f"{hour % 12}:{minute}",))


def key_of(code: str) -> str:
    return (code if code.isalnum() else re.sub(r"[\W_]", "", code)).lower()


def _number(match: re.Match[str]) -> Value:
    digits = re.sub(r"[^\d.,]", "", match["digits"])
    scale = _SCALES[match["scale"].strip().lower()] if match["scale"] else 1
    readings = list(_readings(digits))
    if not readings:  # a version, an address or a list without spaces
        return Value("code", match[0], match.start(), (key_of(digits),))
    whole, _, decimals = readings[0].partition(".")
    zeros = len(whole) - len(whole.rstrip("0"))
    is_hedged = zeros and _HEDGE.search(match.string, max(match.start() - 16, 0), match.start())
    is_rounded = not decimals and (is_hedged or 3 <= zeros <= len(whole) - 2)
    return Value(
        "amount" if match["currency"] or match["paid"] else "number",
        match[0],
        match.start(),
        keys=(whole,) if digits.isdigit() else (),
        numbers=tuple(float(reading) * scale for reading in readings),
        tolerance=0.5001 * scale * 10.0 ** (zeros if is_rounded else -len(decimals)),
    )


def _readings(digits: str) -> Iterator[str]:
    """With a decimal point, then with a decimal comma, where the grouping allows it."""
    if digits.isdigit():
        yield digits
        return
    for group, point in (",.", ".,"):
        if re.fullmatch(
            rf"(?:\d+|\d{{1,3}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})(?:[{point}]\d+)?", digits
        ):
            yield digits.replace(group, "").replace(point, ".")


def _dates(written: str) -> Iterator[str]:
    """Keys such as "5/19/2024", with an empty year where none is written."""
    numbers = [int(number) for number in re.findall(r"\d+", written)]
    if name := re.search(_MONTH, written):
        day, *year = numbers
        yield f"{_MONTHS.index(name[0][:3].lower()) + 1}/{day}/{''.join(map(str, year))}"
    elif numbers[0] > 31:
        yield f"{numbers[1]}/{numbers[2]}/{numbers[0]}"
    else:
        first, second, last = numbers
        for month, day in ((first, second), (second, first)):
            yield f"{month}/{day}/{last if last > 99 else 2000 + last}"
