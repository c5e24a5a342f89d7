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
from ai_sdk.checks.evidence import Evidence
from ai_sdk.checks.identifiers import has_serial, is_firm, is_standard, parts_of, shape_of
from ai_sdk.checks.matching import is_same
from ai_sdk.checks.sources import Source
from ai_sdk.checks.spelt import spelt_numbers
from ai_sdk.checks.values import Value, values_in
from ai_sdk.core.bridge import in_thread
from ai_sdk.core.doubts import ValueSource
from ai_sdk.core.vocabulary import fold, has, words_in
from ai_sdk.runtime.run import Run

_MAX_VALUES = 300  # in one answer or call
_BATCH = 40
_ENOUGH_MISSING = 6  # further values would change nothing
_SHORT_PROSE = 2_000
_LONGEST_PROSE = 60_000
_MAX_LISTED = 5
_GLANCED_CHARACTERS = 200_000
_COST_OF_A_SOURCE = 500  # as characters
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


async def trace(run: Run, values: Iterable[Value], text: str = "") -> list[Traced]:
    """Most values stand in the first sources. A longer search leaves the event loop."""
    evidence, checked = Evidence(run), list(islice(values, _MAX_VALUES))
    if (traced := _glance(evidence, checked, text)) is not None:
        return traced
    return await in_thread(_Tracer(evidence, checked, text, run.state.started.at).trace)


async def trace_prose(run: Run, text: str) -> list[Traced]:
    text = text[:_LONGEST_PROSE]
    is_short = len(text) <= _SHORT_PROSE
    return await trace(run, _claims(text) if is_short else await in_thread(_claims, text), text)


def _claims(prose: str) -> list[Value]:
    """The values that it states as facts, and the small numbers that it works with."""
    text = _NOT_CLAIMS.sub(lambda match: " " * len(match[0]), prose)
    values = list(islice(values_in(text), _MAX_VALUES))
    if text.startswith(("{", "[")):  # a typed answer's scores and ratings are its own
        values = [
            value for value in values if role_of(value.label) != "setting" or "count" in value.label
        ]
    taken = " ".join(value.text for value in values)
    capitals = (word for word in islice(_CAPITALS.finditer(text), 10) if word[0] not in taken)
    return values + [Value("identifier", word[0], word.start()) for word in capitals]


def unsupported(traced: list[Traced], is_call: bool) -> str:
    """The opening of a sentence that names these values."""
    values = [each.value for each in traced[:_MAX_LISTED]]
    names = [f"{value.label[:40]}=" * is_call + value.text[:80] for value in values]
    more = f" and {len(traced) - _MAX_LISTED} more" if len(traced) > _MAX_LISTED else ""
    return f"{'The arguments hold' if is_call else 'The answer states'} {', '.join(names)}{more}"


def _glance(evidence: Evidence, values: list[Value], text: str) -> list[Traced] | None:
    """The sources, if each value stands as it is in a short stretch of the evidence."""
    traced, room = [], _GLANCED_CHARACTERS
    for value in _to_check(values, text).values():
        for source in evidence.sources():
            room -= len(source.text) + _COST_OF_A_SOURCE
            if room < 0:
                return None
            if (value.kind != "identifier" or value.text in source.text) and source.has(value):
                traced.append(Traced(value, source))
                break
        else:
            return None
    return traced


def _to_check(values: list[Value], text: str) -> dict[str, Value]:
    """Prose may count a few things freely, unless the count is all that it says."""
    return {
        value.text: value
        for value in values
        if not (text and value.numbers)
        or (value.numbers[0] and (len(text) <= _BRIEF or not _is_count(value)))
    }


def _is_count(value: Value) -> bool:
    return value.numbers[0] in range(SMALL + 1) and value.unit not in ("money", "cents", "percent")


class _Tracer:
    """Looks each value up, and then tries to derive those that stand nowhere.

    `text` is the prose around the values; a call's arguments have none.
    """

    def __init__(self, evidence: Evidence, values: list[Value], text: str, now: float) -> None:
        self._evidence, self._values, self._text = evidence, values, text
        self._sources: dict[str, Source | None] = {}
        self._calendar = Calendar(evidence, text, now)
        self._clock = Clock(evidence, text, self._calendar)
        self._arithmetic = Arithmetic(evidence, text, self._calendar, self._clock)

    def trace(self) -> list[Traced]:
        checked = _to_check(self._values, self._text)
        values = list(checked.values())
        traced: list[Traced] = []
        for start in range(0, len(values), _BATCH):
            batch = values[start : start + _BATCH]
            self._sources |= {value.text: self._look_up(value) for value in batch}
            self._derive(batch, counts=[each for each in self._values if each.text not in checked])
            traced += filter(None, map(self._traced, batch))
            if sum(each.source is None for each in traced) >= _ENOUGH_MISSING:
                break
        return traced

    def _derive(self, batch: list[Value], counts: list[Value]) -> None:
        """In rounds, since a total may come before the numbers that it is worked out from."""
        for _ in range(3):
            missing = [value for value in batch if not self._sources[value.text]]
            for value in missing:
                confirmed = [each for each in self._values if self._sources.get(each.text)]
                nearest = sorted(confirmed + counts, key=lambda each: abs(each.start - value.start))
                if self._derives(value, sorted(nearest[:_BATCH], key=attrgetter("start"))):
                    self._sources[value.text] = _DERIVED
            if not any(self._sources[value.text] for value in missing):
                return

    def _look_up(self, value: Value) -> Source | None:
        for meant in self._meanings(value):
            if source := self._evidence.find(meant) or self._respelt(meant):
                return source
        return self._written(value) if self._text and _may_be_made_up(value) else None

    def _respelt(self, value: Value) -> Source | None:
        """The recent source that has the value in another spelling, or before it was rounded."""
        for source, known in self._evidence.known if value.kind != "identifier" else ():
            if any(is_same(value, each) for each in known):
                return source
        return None

    def _written(self, value: Value) -> Source | None:
        return next((each for each in self._evidence.written() if each.has(value)), None)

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
            parts = parts_of(value.text)
            return bool(parts) and all(self._evidence.source_of(part).origin for part in parts)
        is_near_year = value.text.isdigit() and abs(value.amount - self._calendar.today.year) <= 1
        return not self._is_plainly_negated(value) and (
            is_near_year
            or value.amount in self._spelt
            or self._clock.is_moment(value)
            or self._arithmetic.derives(value, [each for each in stated if each.numbers])
        )

    @cached_property
    def _spelt(self) -> set[int]:
        return {number for source in self._evidence.recent for number in spelt_numbers(source.text)}

    def _is_plainly_negated(self, value: Value) -> bool:
        """If the evidence has the number with the other sign, arithmetic must not excuse that."""
        known = (each for _, values in self._evidence.known for each in values if each.numbers)
        return any(abs(each.amount + value.amount) <= value.tolerance for each in known)

    def _traced(self, value: Value) -> Traced | None:
        """In prose, "B12" or "URGENT" is a word, unless the evidence has codes of that shape."""
        source, text = self._sources[value.text], value.text
        if source or value.kind != "identifier":
            return Traced(value, source)
        if _THIS_MACHINE.match(text):
            return None
        if not self._text:
            return Traced(value, None, is_firm=bool(re.search(r"[\d@/]", text)))
        if is_firm(text):
            return Traced(value, None, is_firm=not self._written(value))
        is_code = has_serial(text) or (shape_of(text) in self._shapes and not is_standard(text))
        return Traced(value, None) if is_code or self._follows_a_field_name(value) else None

    def _follows_a_field_name(self, value: Value) -> bool:
        """As in "gate B12", when a result has a field `gate`."""
        word = "".join(words_in(self._text[max(value.start - 20, 0) : value.start])[-1:])
        is_field = any(f'"{word}":' in source.text for source in self._evidence.recent)
        return is_field and not value.text.isalpha() and not is_standard(value.text)

    @cached_property
    def _shapes(self) -> set[str]:
        known = (each for _, values in self._evidence.known for each in values)
        return {shape_of(each.text) for each in known if each.kind == "identifier"}


def _may_be_made_up(value: Value) -> bool:
    """A number in code may be, and a name such as `retry_503`; an address or "ACC-7731" not."""
    is_name = value.text.islower() and "@" not in value.text and "://" not in value.text
    return value.kind != "identifier" or is_name or not is_firm(value.text)
