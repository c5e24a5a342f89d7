"""Words and values, in the forms in which they are compared."""

import json
import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from ai_sdk.routines import cues

QUOTED = re.compile(r"""(?<!\w)'.+?'(?!\w\b)(?!(?:ve|ll|re)\b)|".+?"|“.+?”|「.+?」""")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese, Chinese: a word a sign
_WORD = re.compile(rf"[{_UNSPACED}]|\d+(?:[.,]\d+)*|[^\W\d_{_UNSPACED}]+")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?![\w-])|\d{4}-\d\d-\d\d(?=T)")
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")
SHORT = 200  # characters of a text that may be a value


class Word(NamedTuple):
    stem: str
    start: int
    end: int


def words_in(text: str) -> list[Word]:
    return [Word(cues.stem(match[0]), *match.span()) for match in _WORD.finditer(text)]


def stems(text: str) -> tuple[str, ...]:
    return _stems_of_short(text) if len(text) <= SHORT else _stems(text)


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
