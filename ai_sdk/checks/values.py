"""Finds the identifiers, numbers, dates and times in a text, however they are spelt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Literal

from ai_sdk.core.vocabulary import fold, has, pattern, places, tables

Day = tuple[int | None, int, int]  # the year, if it is written, the month and the day

_SCALES = {
    "k": 1e3, "thousand": 1e3, "千": 1e3, "万": 1e4, "萬": 1e4, "만": 1e4, "lakh": 1e5, "m": 1e6,
    "million": 1e6, "millionen": 1e6, "millones": 1e6, "millions": 1e6, "milhões": 1e6, "mio": 1e6,
    "млн": 1e6, "crore": 1e7, "亿": 1e8, "億": 1e8, "억": 1e8, "b": 1e9, "bn": 1e9, "billion": 1e9,
    "mrd": 1e9, "milliarden": 1e9, "млрд": 1e9, "trillion": 1e12,
}  # fmt: skip
_CURRENCY = r"(?:[$€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|CAD|AUD)"
_LABEL = re.compile(r"([\w-]{1,40})[\"']?\s?[:=]\s?[\"']?$")
_DECIMAL_COMMA = re.compile(r"(?<![\d,])\d[\d.]*,\d\d? ?(?:[€%]|[A-Za-z])")
_CENTS = re.compile(r"(?:^|[_-])(?:cents?|pence|minor)(?:$|[_-])|[a-z]Cents")
_LAST_PART = re.compile(r"(.+[^/])(?:[/=#?]|-(?=\d+$))([^/=#?]{3,})")
_NEXT_WORD = re.compile(r"\**[ -]?(°\s?[CF]|[^\W\d_]{1,15}(?:/[hs]\b)?)")


@dataclass(frozen=True, slots=True)
class Value:
    """A value as it was written, and all that it may mean: "1,234" and "3/4/2025" are ambiguous.

    Attributes:
        tolerance: How far from it a number may be that was rounded to this.
        is_rough: It follows a word such as "about".
        unit: `money`, `cents`, `percent`, or else the word after the number.
        label: The field or argument whose value it is.
        minutes: A time of day, counted from midnight.
    """

    kind: Literal["identifier", "number", "date", "time"]
    text: str
    start: int = 0
    numbers: tuple[float, ...] = ()
    tolerance: float = 0.0
    is_rough: bool = False
    unit: str = ""
    label: str = ""
    days: tuple[Day, ...] = ()
    minutes: tuple[int, ...] = ()

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def amount(self) -> float:
        """The number in its likeliest reading, with cents as whole units."""
        return self.numbers[0] / 100 if self.unit == "cents" else self.numbers[0]

    def as_date(self, near: date) -> date:
        """The date in its likeliest reading; without a year, the one closest to `near`."""
        year, month, day = self.days[0]
        years = [year] if year else range(max(near.year - 4, 1), min(near.year + 4, 9999))
        dates = (date(each, month, day) for each in years if _exists((each, month, day)))
        return min(dates, key=lambda each: abs(each - near), default=near)


@cache
def _grammar() -> re.Pattern[str]:
    month = f"(?i:{'|'.join(sorted(places('months'), key=len, reverse=True))})(?![^\\W\\d])\\.?"
    halves = (tables()[code] for code in ("zh", "ja", "ko"))
    half = "|".join(f"{words['morning']}, {words['evening']}" for words in halves)
    scale = "|".join(sorted((word for word in _SCALES if len(word) > 2), key=len, reverse=True))
    return re.compile(
        rf"""
        (?:(?<![A-Za-z0-9])|(?<=\dT))(?=[^\s\d@:]{{0,64}}(?:[\d@:]|[ ]\d))(?:
        (?P<link>https?://[!#-&*-;=?-Z^_a-z~]{{1,2000}}(?<![.,;:!?*_])
            |[A-Za-z0-9][\w.+-]{{0,63}}@[A-Za-z0-9-]{{1,63}}(?:\.[A-Za-z0-9-]{{1,63}}){{1,8}})
        |(?P<grouped>[A-Z]{{2}}\d\d(?:[ ][A-Z\d]{{4}}){{2,7}}(?:[ ]\d{{1,3}}\b)?
            |\+\d{{1,3}}(?:[ -]\(?\d{{2,8}}\)?){{2,5}}(?!\d))
        |(?P<date>\d{{4}}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?(?:T(?=\d)|(?![\dA-Za-z]))
            |\d\d?[-/.]\d\d?[-/.]\d{{4}}(?!\d)|\d\d?/\d\d?/\d\d(?![\d/])
            |(?:\d{{4}}[年년][ ]?)?\d\d?[月월][ ]?\d\d?[日号일]
            |(?=[^\W\d]{{3,10}}\.?[ ]\d){month}[ ][0-3]?\d(?:st|nd|rd|th)?(?![\w%]|[.,:]\d)
                (?:,?[ ]\d{{4}}(?!\d))?
            |[0-3]?\d(?:st|nd|rd|th|er|º|\.)?[ -](?:of[ ]|de[ ])?{month}
                (?:,?[ -](?:de[ ])?\d{{4}}(?!\d))?)
        |(?P<time>(?<![:+])[0-2]?\d(?::[0-5]\d){{1,2}}(?!\d)(?:\.\d+)?
                (?:Z|(?<=:\d\d:\d\d)[+-]\d\d:\d\d)?
                (?:[ \u202f]?[apAP]\.?[mM]\b)?
            |[01]?\d(?:\.[0-5]\d)?[ \u202f]?[apAP]\.?[mM]\b
            |[0-2]?\d(?:\.[0-5]\d)?[ ]Uhr|[0-2]?\d[ ]?h[ ]?[0-5]\d\b(?![ ]?m)
            |(?:(?:{half.replace(", ", "|")})[ ]?)?[0-2]?\d[時点시](?![間간])
                (?:[ ]?[0-5]?\d[分분]|半)?)
        |(?P<sign>(?<![A-Za-z0-9%)日年月])[-+\u2212])?(?P<currency>{_CURRENCY}[ ]?)?
            (?P<minus>(?<=\W)-(?<!\d-))?
            (?P<digits>\d{{1,3}}(?:[ \u00a0\u202f']\d{{3}}){{1,5}}(?:[.,]\d{{1,2}})?(?!\d)
                |(?>\d{{1,30}}(?:[.,]\d{{1,30}}){{0,30}}))
            (?:(?P<scale>(?:[kKM]|bn|(?(currency)[mB]|bn))\b|[ ]?[千万萬만亿億억]|[ ](?i:{scale})\b)
                |[a-z]{{1,4}}\b|[KMGT]i?B\b|[CFVW]\b|[kMG](?:Hz|Wh?)\b)?
            (?![A-Za-z0-9_]|-[A-Z]+\d|-\d+[A-Za-z]+\d|-[0-9a-f]{{4}}-)
            (?P<percent>[ \u00a0]?(?:\\?[%\uff05]|percent|per[ ]cent))?
            (?P<paid>[ \u00a0]?(?:{_CURRENCY}(?![ ]?\d)|dollars|euros|pounds(?![ ]of)|[元円원]))?
        |(?P<code>(?>[A-Za-z0-9]+(?:(?:_+|-(?=[A-Za-z]{{0,8}}\d|[A-Z]))[A-Za-z0-9]+)*)))
        """,
        re.VERBOSE,
    )


def values_in(text: str) -> Iterator[Value]:
    for match in _grammar().finditer(text):
        written, start = match[0], match.start()
        if match["digits"]:
            yield from _number(match)
        elif match["date"]:
            if days := tuple(filter(_exists, _days(written))):
                yield Value("date", written.rstrip("T."), start, days=days)
        elif match["time"]:
            yield Value("time", written, start, minutes=_minutes(match))
        elif match["link"] or any(map(str.isdigit, written)):
            yield Value("identifier", written, start)


def _number(match: re.Match[str]) -> Iterator[Value]:
    text, start = match.string, match.start()
    readings = list(_readings(re.sub(r"[^\d.,]", "", match["digits"])))
    if len(readings) > 1 and _DECIMAL_COMMA.search(text, max(start - 400, 0), start + 400):
        readings.reverse()
    if not readings:  # a version, a network address, or a list without spaces
        yield Value("identifier", match["digits"], match.start("digits"))
        return
    before = text[max(start - 44, 0) : start]
    label = found[1] if (found := _LABEL.search(before)) else ""
    scale = _SCALES[match["scale"].strip().lower()] if match["scale"] else 1
    if match[0].endswith("m") and scale == 1:  # metres, or millions
        readings.append(str(float(readings[0]) * 1e6))
    sign = -1 if match["minus"] or match["sign"] in ("-", "\u2212") else 1
    unit = _unit(match, label)
    whole, _, decimals = readings[0].partition(".")
    zeros = 0 if decimals else len(whole) - len(whole.rstrip("0"))
    is_rough = _is_hedged(before)
    is_exact = unit == "money" or len(whole) - zeros < 3
    is_rounded = zeros and (not is_exact or 3 <= zeros <= len(whole) - 2 or is_rough)
    yield Value(
        "number",
        match[0],
        start,
        numbers=tuple(sign * float(reading) * scale for reading in readings),
        tolerance=0.5001 * scale * 10.0 ** (zeros if is_rounded else -len(decimals)),
        is_rough=is_rough,
        unit=unit,
        label=label,
    )


def _unit(match: re.Match[str], label: str) -> str:
    if match["percent"]:
        return "percent"
    if match["currency"] or match["paid"]:
        return "money"
    word = _NEXT_WORD.match(match.string, match.end("scale" if match["scale"] else "digits"))
    unit = word[1].lower().replace(" ", "") if word else ""
    return "cents" if unit in ("cents", "ct") or _CENTS.search(label) else unit


def _is_hedged(before: str) -> bool:
    near = fold(before[-20:]).rstrip("* ")
    hedges = pattern("about").finditer(near) if near[-1:].isalpha() or near[-1:] == "." else ()
    return near.endswith(("~", "≈")) or any(hedge.end() == len(near) for hedge in hedges)


def _readings(digits: str) -> Iterator[str]:
    """Yield the number as read with a decimal point, then with a decimal comma, where each fits."""
    if digits.isdigit():
        yield digits
        return
    for group, point in (",.", ".,"):
        grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}"
        if re.fullmatch(rf"(?:\d+|{grouped})(?:[{point}]\d+)?", digits):
            yield digits.replace(group, "").replace(point, ".")


def _days(written: str) -> Iterator[Day]:
    numbers = [int(number) for number in re.findall(r"\d+", written)]
    names = [word for word in re.findall(r"[^\W\d]+", written) if word.lower() in places("months")]
    if names:
        if names[0] != "may":  # the verb
            yield (*numbers[1:], None)[0], places("months")[names[0].lower()] + 1, numbers[0]
    elif len(numbers) == 2:
        yield None, numbers[0], numbers[1]
    elif len(numbers) == 3 and numbers[0] > 31:
        yield numbers[0], numbers[1], numbers[2]
    elif len(numbers) == 3:
        first, second, last = numbers
        year = last if last > 99 else 2000 + last
        yield year, second, first
        if "." not in written:
            yield year, first, second


def _exists(day: Day) -> bool:
    try:
        date(2000 if day[0] is None else day[0], day[1], day[2])
    except ValueError:
        return False
    return True


def _minutes(match: re.Match[str]) -> tuple[int, ...]:
    """A time such as "3:30" may be in the afternoon, unless its neighbours say which it is."""
    written = match[0]
    hour, minute, *_ = *map(int, re.findall(r"\d{1,2}", written)), 30 * ("半" in written)
    said = fold(written).replace(".m", "m")
    if has("evening", said):
        return ((hour % 12 + 12) * 60 + minute,)
    if has("morning", said):
        return (hour % 12 * 60 + minute,)
    if hour > 12 or written[0] == "0" or written.count(":") > 1:
        return (hour % 24 * 60 + minute,)
    return hour * 60 + minute, (hour + 12) % 24 * 60 + minute


def is_standard(code: str) -> bool:
    """Whether the code names a standard or a product, such as "SHA-256"."""
    openings = (re.split(end, code.lower())[0] for end in (r"[\d_-]", "[_-]"))
    return any(map(pattern("standards").fullmatch, openings))


def has_serial(code: str) -> bool:
    """Whether the code has a serial number, as "ORD-18" does. "utf8" and "v2" are only words."""
    is_numbered = sum(map(str.isdigit, code)) > 2 or re.fullmatch(r"[A-Z]+-\d+|\w+\d-\d+", code)
    return bool(is_numbered) and not is_standard(code)


def is_firm(text: str) -> bool:
    """Whether, in prose, it is an address, a link or a code too long to be general knowledge."""
    if "@" in text or "://" in text:
        return True
    return len(text) >= 6 and has_serial(text) and not re.fullmatch(r"v?[\d.,]+", text)


def shape_of(code: str) -> str:
    """Return a form that codes of one kind share, such as "ORD-9999" for all order numbers."""
    return "A" * len(code) if code.isalnum() and code.isupper() else re.sub(r"\d", "9", code)


def parts_of(identifier: str) -> tuple[str, ...]:
    """Return the base and the id from which a link or code may be joined: "INV" and "2041"."""
    match = None if "@" in identifier else _LAST_PART.fullmatch(identifier)
    return match.groups() if match else ()
