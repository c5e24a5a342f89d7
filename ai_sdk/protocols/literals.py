"""JSON as models write it, read in linear time.

Slips with one meaning are mended: Python's quotes and constants, bare keys, trailing commas,
comments, raw newlines. Nothing is ever completed, so what was cut off stays unreadable.
"""

import math
import re
from typing import Any

from ai_sdk.core.text import well_formed

MAX_DEPTH = 64
_MAX_DIGITS = 1000

_GAP = re.compile(r"(?:\s++|(?://|#)[^\n]*+|/\*(?:[^*]|\*(?!/))*+\*/)*+")
_STRING = re.compile(
    r'"""((?:[^"\\]++|\\.|"(?!""))*+)"""'
    r"|'''((?:[^'\\]++|\\.|'(?!''))*+)'''"
    r'|"(?!"")((?:[^"\\]++|\\.)*+)"'
    r"|'(?!'')((?:[^'\\]++|\\.)*+)'"
    r"|\u201c((?:[^\u201d\\]++|\\.)*+)\u201d",
    re.S,
)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(\.[0-9]++)?([eE][+-]?[0-9]++)?(?![\w.])")
_WORD = re.compile(r"[^\W\d]\w*+")
_NAMED = re.compile(r'(?:\w++|"\w++")\s*+[=:]')
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.S)
_ESCAPES = dict(zip("\"'\\/bfnrt", "\"'\\/\b\f\n\r\t", strict=True))
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
QUOTES = ('"', "'", "\u201c")


class Unreadable(Exception):
    """A reply has no certain meaning. The message tells the model why, in a sentence."""


def read_value(text: str, start: int = 0) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends."""
    reader = _Reader(text, start)
    return reader.value(0), reader.position


def read_whole(text: str) -> Any:
    """The one value that `text` consists of."""
    reader = _Reader(text, 0)
    value = reader.value(0)
    if reader.peek():
        raise reader.expected("nothing more")
    return value


def read_call_arguments(text: str, start: int = 0) -> tuple[list[Any], dict[str, Any], int]:
    """The positional and named values in `(1, b=2)`, and where the parentheses end."""
    reader = _Reader(text, start + 1)
    positional: list[Any] = []
    named: dict[str, Any] = {}
    while reader.has_item(")", first=not (positional or named)):
        if named or _NAMED.match(text, reader.position):
            reader.member(named, 1)
        else:
            positional.append(reader.value(1))
    return positional, named, reader.position


class _Reader:
    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.position = position

    def peek(self) -> str:
        if gap := _GAP.match(self.text, self.position):
            self.position = gap.end()
        return self.text[self.position : self.position + 1]

    def take(self, *characters: str) -> bool:
        found = self.peek() in characters
        self.position += found
        return found

    def expected(self, what: str) -> Unreadable:
        found = self.text[self.position : self.position + 30]
        if not found:
            return Unreadable("The JSON stops before it is complete.")
        return Unreadable(f"The JSON is not valid: expected {what} at `{found}`.")

    def value(self, depth: int) -> Any:
        first = self.peek()
        if first in QUOTES:
            return self.string()
        if first not in ("{", "["):
            return self.scalar()
        if depth >= MAX_DEPTH:
            raise Unreadable(f"The JSON is nested more than {MAX_DEPTH} levels deep.")
        self.position += 1
        return self.members(depth + 1) if first == "{" else self.items(depth + 1)

    def has_item(self, closer: str, *, first: bool) -> bool:
        if not first and not self.take(",") and self.peek() != closer:
            raise self.expected(f"`,` or `{closer}`")
        return not self.take(closer)

    def items(self, depth: int) -> list[Any]:
        items: list[Any] = []
        while self.has_item("]", first=not items):
            items.append(self.value(depth))
        return items

    def members(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        if self.peek() == "{":  # braces doubled, as in a prompt template
            members.update(self.value(depth))
            if not self.take("}"):
                raise self.expected("`}`")
            return members
        while self.has_item("}", first=not members):
            self.member(members, depth)
        return members

    def member(self, members: dict[str, Any], depth: int) -> None:
        if self.peek() in QUOTES:
            key = self.string()
        elif word := _WORD.match(self.text, self.position):
            key, self.position = word[0], word.end()
        else:
            raise self.expected("a name in double quotes")
        if not self.take(":", "=", "\uff1a"):
            raise self.expected("`:`")
        value = self.value(depth)
        if members.setdefault(key, value) != value:
            raise Unreadable(f'The JSON gives "{key:.80}" twice.')

    def string(self) -> str:
        match = _STRING.match(self.text, self.position)
        if not match:
            raise Unreadable("The JSON stops inside a string, before the closing quote.")
        self.position = match.end()
        return _unescape(match[match.lastindex or 0])

    def scalar(self) -> Any:
        if number := _NUMBER.match(self.text, self.position):
            if len(number[0]) > _MAX_DIGITS or (number.lastindex and math.isinf(float(number[0]))):
                raise Unreadable("A number in the JSON is too large.")
            self.position = number.end()
            return float(number[0]) if number.lastindex else int(number[0])
        word = _WORD.match(self.text, self.position)
        if not word or word[0].lower() not in _CONSTANTS:
            raise self.expected("a number, true, false, null or text in double quotes")
        self.position = word.end()
        return _CONSTANTS[word[0].lower()]


def _unescape(body: str) -> str:
    if "\\" not in body:
        return body
    codes = set(_ESCAPE.findall(body))
    stray = {code for code in codes if len(code) == 1 and code not in _ESCAPES}
    # `\d` alone is a backslash and a letter, but beside it `\n` could be either: C:\docs\new.
    if stray and not codes - stray <= {'"', "'"}:
        raise Unreadable("A string has a lone backslash; write each backslash as two.")

    def meaning(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, escape[0])

    return well_formed(_ESCAPE.sub(meaning, body))
