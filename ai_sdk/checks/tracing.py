"""Traces each value in a call or an answer to its source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ai_sdk.checks.arguments import SMALL
from ai_sdk.checks.derivation.dates import Calendar
from ai_sdk.checks.derivation.numbers import Arithmetic
from ai_sdk.checks.derivation.times import Clock
from ai_sdk.checks.evidence import Evidence, Source
from ai_sdk.checks.matching import is_same
from ai_sdk.checks.spelt import spelt_numbers
from ai_sdk.checks.values import Value, values_in
from ai_sdk.core.doubts import ValueSource
from ai_sdk.core.vocabulary import fold, has, pattern

MAX_VALUES = 300  # in one answer or call
_MAX_DERIVED = 60
_MAX_LISTED = 5
_GLANCED_CHARACTERS = 200_000
_COST_OF_A_SOURCE = 500  # as characters
_BRIEF = 80  # characters of an answer that is little more than its value
_NOT_CLAIMS = re.compile(
    r"```(?!json\b)[a-z+#]{1,12}\n.*?```"  # code that the model wrote
    r"|^[ \t#*|]{0,12}\d{1,3}(?:[.)] | \|)|\[\d{1,3}\]"  # the numbers of a list, and citations
    r"|\b(?:24|48|72)[ -]hours?\b|\b24/7\b|\b100 ?%|(?:UTC|GMT) ?[+\u2212-]\d[\d:]*",
    re.M | re.S,
)
_CAPITALS = re.compile(r"\b[A-Z]{5,10}\b")
_DERIVED = Source("", "derived")


@dataclass(frozen=True)
class Traced:
    """A value and its source. `is_firm` marks an identifier that nobody could have worked out."""

    value: Value
    source: Source | None
    is_firm: bool = False

    @property
    def record(self) -> ValueSource:
        source = self.source
        return ValueSource(self.value.text, *((source.origin, source.step) if source else ()))


def values_claimed(answer: str) -> list[Value]:
    """The values that an answer states as facts, and the small numbers that it works with."""
    text = _NOT_CLAIMS.sub(lambda match: " " * len(match[0]), answer)
    capitals = [Value("identifier", word[0], word.start()) for word in _CAPITALS.finditer(text)]
    values = [value for value, _ in zip(values_in(text), range(MAX_VALUES), strict=False)]
    taken = " ".join(value.text for value in values) if capitals else ""
    return values + [word for word in capitals[:10] if word.text not in taken]


def listed(traced: list[Traced]) -> str:
    more = f" and {len(traced) - _MAX_LISTED} more" if len(traced) > _MAX_LISTED else ""
    return ", ".join(each.value.text[:80] for each in traced[:_MAX_LISTED]) + more


class Tracer:
    """Looks each value up, and then tries to derive those that stand nowhere.

    `text` is the prose around the values; a call's arguments have none.
    """

    def __init__(self, evidence: Evidence, values: list[Value], text: str, now: float) -> None:
        self._evidence, self._values, self._text = evidence, values, text
        self._checked = {value.text: value for value in values if self._is_checked(value)}
        self._calendar = Calendar(evidence, text, now)
        self._clock = Clock(evidence, text, self._calendar)
        self._arithmetic = Arithmetic(evidence, text, self._calendar, self._clock)

    def glance(self) -> list[Traced] | None:
        """The sources, if each value stands as it is in a short stretch of the evidence."""
        traced, room = [], _GLANCED_CHARACTERS
        for value in self._checked.values():
            for source in self._evidence.sources():
                room -= len(source.text) + _COST_OF_A_SOURCE
                if room < 0:
                    return None
                if source.has(value):
                    traced.append(Traced(value, source))
                    break
            else:
                return None
        return traced

    def trace(self) -> list[Traced]:
        checked = self._checked
        sources = {text: self._look_up(value) for text, value in checked.items()}
        for _ in range(3):  # a total may come before the numbers that it is worked out from
            missing = [each for each in self._values if sources.get(each.text, _DERIVED) is None]
            for value in missing[:_MAX_DERIVED]:
                stated = [each for each in self._values if sources.get(each.text, _DERIVED)]
                if not sources[value.text] and self._derives(value, stated):
                    sources[value.text] = _DERIVED
            if not any(sources[value.text] for value in missing):
                break
        traced = (self._traced(checked[text], source) for text, source in sources.items())
        return list(filter(None, traced))

    def _is_checked(self, value: Value) -> bool:
        if value.kind != "number" or not self._text:
            return True
        number = value.numbers[0]
        is_count = number.is_integer() and 0 <= number <= SMALL
        has_unit = value.unit in ("money", "cents", "percent")
        return number != 0 and (not is_count or has_unit or len(self._text) <= _BRIEF)

    def _look_up(self, value: Value) -> Source | None:
        for meant in self._meanings(value):
            if source := self._evidence.find(meant):
                return source
            if value.kind != "identifier":  # in another spelling, or rounded
                for source, known in self._evidence.known:
                    if any(is_same(meant, each) for each in known):
                        return source
        if self._text and not _looks_firm(value):
            return next((each for each in self._evidence.written() if each.has(value)), None)
        return None

    def _meanings(self, value: Value) -> Iterator[Value]:
        """Prose gives a negative number's sign in words: "fell 5%", "a credit of $20"."""
        yield value
        if value.numbers and value.numbers[0] > 0 and value.text[0] != "+" and self._says_down:
            before = fold(self._text[max(value.start - 16, 0) : value.start])
            if not has("up", before):
                yield replace(value, numbers=tuple(-number for number in value.numbers))

    @cached_property
    def _says_down(self) -> bool:
        return has("down", fold(self._text))

    def _derives(self, value: Value, stated: list[Value]) -> bool:
        if value.kind == "date":
            return self._calendar.derives(value)
        if value.kind == "time":
            return self._clock.derives(value, [each for each in stated if each.minutes])
        if value.kind == "identifier":
            return self._is_put_together(value.text)
        if not self._is_plainly_negated(value):
            numbers = [each for each in stated if each.numbers]
            return (
                any(value.amount in spelt_numbers(each.text) for each in self._evidence.recent)
                or self._clock.is_moment(value)
                or (value.text.isdigit() and abs(value.amount - self._calendar.today.year) <= 1)
                or self._arithmetic.derives(value, numbers)
            )
        return False

    def _is_plainly_negated(self, value: Value) -> bool:
        """If the evidence has the number with the other sign, arithmetic must not excuse that."""
        opposite = replace(value, numbers=tuple(-number for number in value.numbers))
        known = (each for _, values in self._evidence.known for each in values)
        return any(each.numbers and is_same(opposite, each) for each in known)

    def _is_put_together(self, identifier: str) -> bool:
        """A link or a code may join known parts: a base and an id, "INV-" and "2041"."""
        cuts = [
            match.start()
            for match in re.finditer(
                r"[/=#?]|-(?=\d+$)", identifier[8:] if "://" in identifier else identifier
            )
        ]
        if not cuts or "@" in identifier:
            return False
        cut = cuts[-1] + (8 if "://" in identifier else 0)
        head, tail = identifier[:cut], identifier[cut + 1 :]
        return len(tail) > 2 and all(self._evidence.source_of(part).origin for part in (head, tail))

    def _traced(self, value: Value, source: Source | None) -> Traced | None:
        """In prose, "B12" or "URGENT" is a word, unless the evidence has codes of that shape."""
        if source or value.kind != "identifier":
            return Traced(value, source)
        if not self._text:
            return Traced(
                value, None, is_firm=any(each.isdigit() or each in "@/" for each in value.text)
            )
        if _looks_firm(value):
            is_own = any(each.has(value) for each in self._evidence.written())
            return Traced(value, None, is_firm=not is_own)
        known = (each for _, values in self._evidence.known for each in values)
        shapes = {_shape(each.text) for each in known if each.kind == "identifier"}
        is_code = _shape(value.text) in shapes or sum(map(str.isdigit, value.text)) > 2
        return Traced(value, None) if is_code and not _is_standard(value.text) else None


def _looks_firm(value: Value) -> bool:
    text = value.text
    if value.kind != "identifier" or _is_standard(text) or re.fullmatch(r"v?[\d.,]+", text):
        return False
    is_code = len(text) >= 6 and (
        len(re.findall(r"\d", text)) > 2 or len(re.findall(r"\d+", text)) > 1
    )
    return "@" in text or "://" in text or is_code


def _is_standard(code: str) -> bool:
    """Such as "SHA-256", which only looks like a code."""
    return pattern("standards").fullmatch(re.split(r"[\d_-]", code.lower())[0]) is not None


def _shape(code: str) -> str:
    return "A" * len(code) if code.isalnum() and code.isupper() else re.sub(r"\d", "9", code)
