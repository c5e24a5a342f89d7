"""Where a text holds a value. It searches for the value, and parses only around the hits."""

import re
from collections.abc import Iterator
from itertools import islice

from ai_sdk.checks.values import Day, Value, values_in

Span = tuple[int, int]

_MAX_HITS = 30  # in one text
_AROUND = 48  # characters
_SEPARATORS = " -_.()"
_GROUPED = re.compile(r"\d[, ]\d")
_JSON_OPENING = re.compile(r"\s*[\[{][\s\[{]*([\"'])")
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{2}|(?<!\S)[^\W\d_]+[.,:;!?]?(?!\S)")
_PROSE_WORDS = 4
_PROSE_REACH = 4_000  # characters


def spans_of(text: str, value: Value) -> Iterator[Span]:
    """Yield where the value stands in the text, in much the same spelling."""
    if value.kind == "identifier":
        yield from _identifier_spans(text, value.text)
        return
    for needle in _needles(value):
        for position in islice(_hits(text, needle), _MAX_HITS):
            start = max(position - _AROUND, 0)
            for known in values_in(unescaped(text[start : position + _AROUND])):
                if known.start <= position - start < known.end and is_same(value, known):
                    yield start + known.start, start + known.end


def holds(text: str, value: Value) -> bool:
    return any(spans_of(text, value))


def plain(text: str) -> str:
    """Return the text without letter case and separators."""
    return _squeezed(text.replace("İ", "I").casefold())


def plain_spellings(value: Value) -> set[str]:
    """Return strings of which a `plain` text must have one, if it holds the value."""
    return set(map(plain, [_bare(value.text)] if value.kind == "identifier" else _needles(value)))


def is_free_text(result: str, span: Span) -> bool:
    """Whether the span is part of some prose, and not a field's value.

    In JSON, that is a string with several words beside it. Plain text does not show where its
    prose ends, so everything from its first line of prose on counts.
    """
    start, end = span
    before, after = result[max(start - _PROSE_REACH, 0) : start], result[end : end + _PROSE_REACH]
    if opening := _JSON_OPENING.match(result):
        quote = opening[1]
        before, after = (each.replace(f"\\{quote}", " ") for each in (before, after))
        return _is_prose(unescaped(f"{before.rpartition(quote)[2]} {after.partition(quote)[0]}"))
    lines = before + " " + after.partition("\n")[0]
    return any(map(_is_prose, re.split(r"[\n|\t]|,(?! )", lines)))


def _is_prose(text: str) -> bool:
    return any(islice(_WORD.finditer(text), _PROSE_WORDS - 1, None))


def unescaped(text: str) -> str:
    """JSON and `repr` write a line break as a letter, which would join the next word."""
    return text.replace("\\n", " \n").replace("\\t", " \t") if "\\" in text else text


def is_same(value: Value, known: Value) -> bool:
    """Whether a stated number, date or time says what a known value says."""
    if value.kind == "date":
        return any(is_same_day(day, other) for day in value.days for other in known.days)
    if value.kind == "time":
        # A tool's "10:30" is in the morning, though its "2:30" need not be at night.
        meant = known.minutes[:1] if known.minutes and known.minutes[0] >= 480 else known.minutes
        return not set(value.minutes).isdisjoint(meant)
    for reading in _as_stated(known, value):
        for number in value.numbers:
            if abs(number - reading) <= value.tolerance:
                return True
    return False


def is_converted(value: Value, spelt: str) -> bool:
    """Whether a number was found in another unit, or as a part of something longer."""
    found = (number for known in values_in(spelt) for number in known.numbers)
    return bool(value.numbers) and not any(
        abs(number - each) <= value.tolerance for each in found for number in value.numbers
    )


def is_same_day(day: Day, other: Day) -> bool:
    return day[1:] == other[1:] and (day[0] == other[0] or None in (day[0], other[0]))


def _as_stated(known: Value, value: Value) -> Iterator[float]:
    """The known value in the stated number's unit."""
    units = (value.unit, known.unit)
    if known.kind != "number":
        yield from () if value.unit in ("money", "cents", "percent") else _parts(known)
    elif units == ("money", "cents"):
        yield known.amount
    elif units == ("cents", "money"):
        yield from (number * 100 for number in known.numbers)
    elif units not in (("money", "percent"), ("percent", "money")):
        yield from known.numbers
        is_whole = known.text.lstrip("-").isdigit()
        if value.unit != known.unit:
            if value.unit == "cents" or (value.unit == "percent" and not is_whole):
                yield known.numbers[0] * 100
            elif known.unit in ("cents", "percent") or (
                value.unit == "money" and is_whole and not known.unit
            ):
                yield from _exactly(known.numbers[0] / 100, value)
        if _GROUPED.search(known.text) and known.unit != "money":  # perhaps a table's cells
            yield from map(float, re.findall(r"\d+(?:\.\d+)?", known.text))
        elif is_whole and len(known.text) > 6 and len(value.text) == 4:
            yield float(known.text[-4:])  # "the card ending in"


def _exactly(number: float, value: Value) -> Iterator[float]:
    if value.tolerance < 0.1 or number in value.numbers:
        yield number


def _parts(known: Value) -> Iterator[float]:
    """The numbers that people quote out of a date, a version or a code."""
    for year, _, day in known.days:
        yield from (day, year) if year else (day,)
    if known.kind == "identifier":
        for digits in re.findall(r"\d+(?:\.\d+)?", known.text) + re.findall(r"\d+", known.text):
            yield from (float(digits[:30]), float(digits[-4:]))


def _needles(value: Value) -> list[str]:
    if value.kind == "date":
        spelt = [f"-{month:02}-{day:02}" for _, month, day in value.days]
    elif value.kind == "time":
        spelt = [f"{minutes // 60}:{minutes % 60:02}" for minutes in value.minutes]
    else:
        whole, cents = int(abs(value.amount)), round(abs(value.amount) * 100)
        spelt = [str(whole), f"{whole:,}", str(cents)]
    return list(dict.fromkeys([value.text.lstrip("$€£+"), *spelt]))


def _hits(text: str, needle: str) -> Iterator[int]:
    """Where the needle stands, other than at the start of a longer number."""
    position = text.find(needle)
    for _ in range(10 * _MAX_HITS):
        if position < 0:
            return
        end = position + len(needle)
        is_inside = len(needle) != 4 and text[position - 1 : position] in tuple("123456789")
        if not text[end : end + 1].isdigit() and not (is_inside and needle[0].isdigit()):
            yield position
        position = text.find(needle, end)


def _identifier_spans(text: str, identifier: str) -> list[Span]:
    """Find an identifier as it is written, or else in any case, or else with other separators."""
    if spans := list(islice(_token_spans(text, identifier), _MAX_HITS)):
        return spans
    text = text.replace("İ", "I").lower()  # No other letter changes its length.
    identifier = _bare(identifier)
    spans, key = list(islice(_token_spans(text, identifier), _MAX_HITS)), _squeezed(identifier)
    if spans or not key or "@" in key or "/" in key or key not in _squeezed(text):
        return spans
    is_hash = len(key) >= 7 and re.fullmatch(r"\d*[a-f][\da-f]*", key)  # shown by its start
    spaced = r"[ \-_.()]{0,2}".join(map(re.escape, key))
    whole = rf"(?<![a-z\d]){spaced}" + ("" if is_hash else r"(?![a-z\d])")
    return [match.span() for match in islice(re.finditer(whole, text), _MAX_HITS)]


def _bare(identifier: str) -> str:
    identifier = identifier.replace("İ", "I").lower().lstrip("#+").removesuffix("/")
    return identifier.partition("://")[2].removeprefix("www.") or identifier


def _token_spans(text: str, token: str) -> Iterator[Span]:
    """Where it stands whole: "A17" is not in "A170", nor "li@x.org" in "an.li@x.org"."""
    joins = "._-+" if "@" in token else ""
    position = text.find(token) if token else -1
    while position >= 0:
        end = position + len(token)
        before, after = text[position - 1 : position], text[end : end + 2]
        is_escape = text[max(position - 2, 0) : position] in ("\\n", "\\t")
        is_joined = _is_plain(before) or (before and before in joins)
        goes_on = _is_plain(after[:1]) or (joins and after[:1] == "." and _is_plain(after[1:]))
        if (is_escape or not is_joined) and not goes_on:
            yield position, end
        position = text.find(token, end)


def _is_plain(character: str) -> bool:
    return character.isalnum() and character.isascii()


def _squeezed(text: str) -> str:
    for separator in _SEPARATORS:
        text = text.replace(separator, "")
    return text
