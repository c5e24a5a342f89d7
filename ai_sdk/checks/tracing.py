"""Traces each value in a call or an answer to its source."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from operator import attrgetter

from ai_sdk.checks.arguments import SMALL, role_of
from ai_sdk.checks.derivation.dates import Calendar
from ai_sdk.checks.derivation.numbers import Arithmetic
from ai_sdk.checks.derivation.times import Clock
from ai_sdk.checks.derivation.units import spelt_numbers
from ai_sdk.checks.evidence import Evidence, Match
from ai_sdk.checks.matching import holds, is_same, unescaped
from ai_sdk.checks.statements import without_examples
from ai_sdk.checks.values import (
    Value,
    has_serial,
    is_firm,
    is_standard,
    parts_of,
    shape_of,
    values_in,
)
from ai_sdk.core.doubts import ValueSource
from ai_sdk.core.vocabulary import fold, has

MAX_VALUES = 300  # different ones, in one answer or call
_MAX_MENTIONS = 3_000
_BATCH = 40
_ENOUGH_MISSING = 6  # Further values would change nothing.
_MAX_LISTED = 5
_BRIEF = 80  # characters of an answer that is little more than its value
_NOT_CLAIMS = re.compile(
    r"```(?!json\b)[a-z+#]{1,12}\n(?:(?!```).)*+```"  # code that the model wrote
    r"|^[ \t#*|]{0,12}\d{1,3}(?:[.)] | \|)|\[\d{1,3}\]"  # the numbers of a list, and citations
    r"|(?:[*\u00d7x]|times) 100\b"  # as in a formula for a percentage
    r"|\b(?:24|48|72)[ -]hours?\b|\b24/7\b|\b100 ?%|(?:UTC|GMT) ?[+\u2212-]\d[\d:]*",
    re.M | re.S,
)
_CAPITALS = re.compile(r"\b[A-Z]{5,10}\b")
_THIS_MACHINE = re.compile(r"(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?:[:/]|$)")


@dataclass(frozen=True)
class Traced:
    """A value and where it stands. `is_firm` marks an identifier that nobody could work out."""

    value: Value
    match: Match | None = None
    is_derived: bool = False
    is_firm: bool = False

    @property
    def is_missing(self) -> bool:
        return self.match is None and not self.is_derived

    def record(self, run_id: str, is_argument: bool) -> ValueSource:
        text, argument = self.value.text, self.value.label if is_argument else None
        if self.match is None:
            return ValueSource(text, "derived" if self.is_derived else None, argument=argument)
        source, place = self.match.source, self.match.source.place_of(self.match.span)
        step = place.step if source.origin == "result" and place.run_id == run_id else None
        in_free_text = is_argument and self.match.in_free_text
        return ValueSource(text, source.origin, step, source.tool, argument, in_free_text, place)


def claims_in(prose: str) -> Iterator[Value]:
    """Yield the values that it states as facts, and the small numbers that it works with."""
    is_typed, taken = prose.startswith(("{", "[")), ""
    text = without_examples(unescaped(prose) if is_typed else prose)
    text = _NOT_CLAIMS.sub(lambda match: " " * len(match[0]), text)
    for value in values_in(text):  # A typed answer's scores and ratings are its own.
        if not is_typed or role_of(value.label) != "setting" or "count" in value.label:
            taken += f" {value.text}"
            yield value
    for word in islice(_CAPITALS.finditer(text), 10):
        if word[0] not in taken:
            yield Value("identifier", word[0], word.start())


def unsupported(traced: list[Traced], is_call: bool) -> str:
    """Return the opening of a sentence that names these values."""
    values = [each.value for each in traced[:_MAX_LISTED]]
    names = [f"{value.label[:40]}=" * is_call + value.text[:80] for value in values]
    more = f" and {len(traced) - _MAX_LISTED} more" if len(traced) > _MAX_LISTED else ""
    return f"{'The arguments hold' if is_call else 'The answer states'} {', '.join(names)}{more}"


def _is_count(value: Value) -> bool:
    return value.numbers[0] in range(SMALL + 1) and value.unit not in ("money", "cents", "percent")


class Tracer:
    """Looks each value up, and then tries to derive those that stand nowhere.

    `text` is the prose around the values; a call's arguments have none. `now` is when the run
    began. `is_partial` says that there were more values than it takes.
    """

    def __init__(self, evidence: Evidence, values: Iterable[Value], text: str, now: float) -> None:
        self._evidence, self._text, self._now = evidence, text, now
        self._mentions: list[Value] = []
        self._wanted: dict[object, Value] = {}
        self._found: dict[object, Traced] = {}
        self.is_partial = False
        for value in values:
            is_new = self._needs_source(value) and self._key(value) not in self._wanted
            is_full = is_new and len(self._wanted) == MAX_VALUES
            if is_full or len(self._mentions) == _MAX_MENTIONS:
                self.is_partial = True
                break
            self._mentions.append(value)
            if is_new:
                self._wanted[self._key(value)] = value

    def __len__(self) -> int:
        return len(self._wanted)

    def look_up(self) -> list[Traced] | None:
        """Return the values if each stands in the evidence as it is, which is the usual case."""
        for key, value in self._wanted.items():
            if not (match := self._evidence.find(value)):
                return None
            self._found[key] = Traced(value, match)
        return list(self._found.values())

    def trace(self, code: str | None = None) -> list[Traced]:
        """A program computes its values, so only the literals in its `code` can be invented."""
        values = list(self._wanted.values())
        for value in values if code is not None else ():
            if not self._is_found(value) and not holds(code or "", value):
                match = self._evidence.find(value)
                self._found[self._key(value)] = Traced(value, match, is_derived=match is None)
        traced: list[Traced] = []
        for start in range(0, len(values), _BATCH):
            batch = values[start : start + _BATCH]
            for value in batch:
                if not self._is_found(value) and (match := self._search(value)):
                    self._found[self._key(value)] = Traced(value, match)
            self._derive(batch)
            results = (self._found.get(self._key(each)) or self._missing(each) for each in batch)
            traced += filter(None, results)
            if sum(each.is_missing for each in traced) >= _ENOUGH_MISSING:
                break
        return traced

    def _key(self, value: Value) -> object:
        return value.text if self._text else (value.label, value.text)

    def _is_found(self, value: Value) -> bool:
        return self._key(value) in self._found

    def _needs_source(self, value: Value) -> bool:
        """Prose may count a few things freely, unless the count is all that it says."""
        if not (self._text and value.numbers):
            return True
        return bool(value.numbers[0]) and (len(self._text) <= _BRIEF or not _is_count(value))

    def _derive(self, batch: list[Value]) -> None:
        """Work in rounds, since a total may come before the numbers that make it up."""
        for _ in range(3):
            missing = [value for value in batch if not self._is_found(value)]
            for value in missing:
                given = (
                    each
                    for each in self._mentions
                    if self._is_found(each) or not self._needs_source(each)
                )
                nearest = sorted(given, key=lambda each: abs(each.start - value.start))[:_BATCH]
                if self._derives(value, sorted(nearest, key=attrgetter("start"))):
                    self._found[self._key(value)] = Traced(value, is_derived=True)
            if not any(map(self._is_found, missing)):
                return

    def _search(self, value: Value) -> Match | None:
        for meant in self._meanings(value):
            if match := self._evidence.find(meant) or self._respelt(meant):
                return match
        may_be_written = self._text and _may_be_made_up(value)
        return self._evidence.find_written(value) if may_be_written else None

    def _respelt(self, value: Value) -> Match | None:
        """Find the value in another spelling, or before it was rounded."""
        for source, known in self._evidence.known if value.kind != "identifier" else ():
            for each in known:
                if is_same(value, each):
                    return Match(source, (each.start, each.end))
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

    @cached_property
    def _calendar(self) -> Calendar:
        return Calendar(self._evidence, self._text, self._now)

    @cached_property
    def _clock(self) -> Clock:
        return Clock(self._evidence, self._text, self._calendar)

    @cached_property
    def _arithmetic(self) -> Arithmetic:
        return Arithmetic(self._evidence, self._text, self._calendar, self._clock)

    def _derives(self, value: Value, stated: list[Value]) -> bool:
        if value.kind == "date":
            return self._calendar.derives(value, stated)
        if value.kind == "time":
            return self._clock.derives(value, [each for each in stated if each.minutes])
        if value.kind == "identifier":
            parts = parts_of(value.text)
            return bool(parts) and all(map(self._evidence.has, parts))
        is_near_year = value.text.isdigit() and abs(value.amount - self._calendar.today.year) <= 1
        return not self._is_plainly_negated(value) and (
            is_near_year
            or value.amount in self._spelt
            or self._clock.is_moment(value)
            or self._arithmetic.derives(value, stated)
        )

    @cached_property
    def _spelt(self) -> set[int]:
        return {number for source in self._evidence.recent for number in spelt_numbers(source.text)}

    def _is_plainly_negated(self, value: Value) -> bool:
        """If the evidence has the number with the other sign, arithmetic must not excuse that."""
        known = (each for each in self._evidence.values if each.numbers)
        return any(abs(each.amount + value.amount) <= value.tolerance for each in known)

    def _missing(self, value: Value) -> Traced | None:
        """In prose, "B12" or "URGENT" is a word, unless the evidence has codes of that shape."""
        text = value.text
        if value.kind != "identifier":
            return Traced(value)
        if _THIS_MACHINE.match(text):
            return None
        if not self._text:
            return Traced(value, is_firm=bool(re.search(r"[\d@/]", text)))
        if is_firm(text):
            return Traced(value, is_firm=not self._evidence.find_written(value))
        is_code = has_serial(text) or (shape_of(text) in self._shapes and not is_standard(text))
        return Traced(value) if is_code else None

    @cached_property
    def _shapes(self) -> set[str]:
        return {shape_of(each.text) for each in self._evidence.values if each.kind == "identifier"}


def _may_be_made_up(value: Value) -> bool:
    """A number in code may be, and a name such as `retry_503`; an address or "ACC-7731" not."""
    is_name = value.text.islower() and "@" not in value.text and "://" not in value.text
    return value.kind != "identifier" or is_name or not is_firm(value.text)
