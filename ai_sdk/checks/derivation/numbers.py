"""Totals, differences, shares, counts and conversions. The likeliest ways are tried first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, product

from ai_sdk.checks.arguments import SMALL, role_of
from ai_sdk.checks.derivation.dates import Calendar, moments_in
from ai_sdk.checks.derivation.operations import (
    MAX_FOR_PAIRS,
    MAX_FOR_TRIPLES,
    change_over,
    distinct,
    is_telling_match,
    pairs,
    runs,
    subset_sums,
    triples,
)
from ai_sdk.checks.derivation.times import Clock
from ai_sdk.checks.derivation.units import converted, period_factors
from ai_sdk.checks.evidence import Evidence
from ai_sdk.checks.values import Value
from ai_sdk.core.vocabulary import fold, has, name_words, places_in

_NEARBY = 4  # stated numbers on each side
_MAX_CONVERTED = 200
_FEW_ALIKE = 5
_EARLIER = 16


class Arithmetic:
    """Derives the numbers of one answer or call, whose whole `text` says what they are."""

    def __init__(self, evidence: Evidence, text: str, calendar: Calendar, clock: Clock) -> None:
        self._evidence, self._text, self._calendar, self._clock = evidence, text, calendar, clock
        self._from_evidence: dict[bool, list[list[float]]] = {}

    def derives(self, value: Value, stated: Sequence[Value]) -> bool:
        """`stated` are the other values in the text that have been confirmed."""
        step, scales = value.tolerance / 0.5001, self._scales(value)
        # A sum of money is exact to the cent, unless it is given as rough.
        is_exact = value.unit == "money" and step <= 1 and not value.is_rough
        tolerance = min(value.tolerance, 0.0051) if is_exact else value.tolerance
        if value.unit == "percent" and step < 0.1:
            tolerance = step  # it may have been worked out from rounded numbers
        return any(
            is_telling_match(number * scale, step * scale, tolerance * scale, candidates)
            for candidates in self._candidates(value, stated)
            for number in value.numbers
            for scale in scales
        )

    def _scales(self, value: Value) -> tuple[float, ...]:
        """Operands are in whole units where they say so, but a bare number may be in cents."""
        if value.unit == "cents":
            return 0.01, 1
        has_units = any(known.unit in ("money", "cents") for known in self._results)
        return (1, 100) if value.unit == "money" and not has_units else (1,)

    def _candidates(self, value: Value, named: Sequence[Value]) -> Iterator[list[float]]:
        stated = [each for each in named if each.numbers]
        is_share = value.unit == "percent"
        is_signed = value.numbers[0] < 0
        before = [each for each in stated if each.start < value.start]
        after = [each for each in stated if each.start > value.start]
        nearby = [*before[-_NEARBY:], *after[:_NEARBY]]
        plain = [each.amount for each in stated if each.unit == value.unit]

        def tier(results: Iterable[float]) -> list[float]:
            return sorted(-abs(each) if is_signed else abs(each) for each in results)

        if value.unit not in ("money", "cents", "percent"):
            yield from map(sorted, self._conversions(value, nearby))
            if value.numbers[0] in self._counts:
                yield [value.numbers[0]]
            yield from map(tier, self._calendar.spans(value.unit))
            yield from map(tier, self._clock.spans(value.unit))
        yield tier(pairs(before[-2:], is_share))
        if is_share:
            yield tier(_shares_of_a_total(before, stated))
        yield tier(runs(plain))
        yield tier(self._totals)
        yield from map(tier, _neighbours(before, value))
        yield from map(tier, self._over_named_records(value, named, before))
        yield tier(each for column in self._columns for each in change_over(column, is_share))
        yield tier(self._like_with_like(value, before[-1:]))
        yield tier(pairs(nearby, is_share))
        yield tier(self._multiples(value, nearby))
        yield tier(pairs([*stated[:MAX_FOR_PAIRS], *self._asked], is_share))
        yield tier(subset_sums(plain))
        if is_share not in self._from_evidence:
            self._from_evidence[is_share] = list(map(sorted, self._worked_out(is_share)))
        worked_out = self._from_evidence[is_share]
        yield from map(tier, worked_out) if is_signed else worked_out
        if not is_share:
            yield tier(triples(nearby))
        operands = distinct([*stated, *self._numbers])[:MAX_FOR_PAIRS]
        yield tier(
            each for one in nearby for other in operands for each in pairs((one, other), is_share)
        )

    def _worked_out(self, is_share: bool) -> Iterator[Iterable[float]]:
        """What follows from the evidence alone."""
        for column in self._columns[:12]:
            if not is_share:
                yield map(abs, accumulate(each.amount for each in column[:MAX_FOR_PAIRS]))
            yield map(abs, pairs(column[:MAX_FOR_PAIRS], is_share))
            if not is_share:
                yield map(abs, subset_sums([each.amount for each in column]))
        totals = [Value("number", "", numbers=(total,)) for total in self._sums]
        yield map(abs, pairs(distinct([*totals, *self._asked])[:MAX_FOR_PAIRS], is_share))
        for operands in (self._results + self._asked, self._numbers):
            yield map(abs, pairs(distinct(operands)[:MAX_FOR_PAIRS], is_share))
            if not is_share:
                yield map(abs, triples(distinct(operands)))

    def _conversions(self, value: Value, nearby: Sequence[Value]) -> Iterator[list[float]]:
        """Convert to the value's unit: first the numbers with a unit, then those without one."""
        known = [*nearby, *self._numbers[:_MAX_CONVERTED]]
        wanted = _unit_of(value)
        labelled = [(each.amount, unit) for each in known if (unit := _unit_of(each))]
        for given in (labelled, [(each.amount, "") for each in known if not each.unit]):
            yield [
                result
                for amount, unit in given
                for result in converted(amount, unit, wanted)
                if result != amount
            ]

    def _like_with_like(self, value: Value, before: Sequence[Value]) -> Iterator[float]:
        """Add and subtract numbers of one unit. Of many, one must have just been stated."""
        unit = _unit_of(value)
        alike = distinct(each for each in self._numbers if unit and unit == _unit_of(each))
        firsts = alike if len(alike) <= _FEW_ALIKE else []
        for one in (*firsts, *(each for each in before if each.unit == value.unit)):
            for other in alike[:MAX_FOR_PAIRS]:
                yield from (one.amount - other.amount, one.amount + other.amount)

    def _over_named_records(
        self, value: Value, named: Sequence[Value], before: Sequence[Value]
    ) -> Iterator[list[float]]:
        """A field summed over the records that were just named, as a trip's price over its legs."""
        keys = [it.text for it in named if it.start < value.start and it.text in self._records]
        records = [self._records[key] for key in dict.fromkeys(reversed(keys))][:_NEARBY]
        counts = {1, *(each.amount for each in before if each.amount in range(2, SMALL))}
        for size in range(2, len(records) + 1):
            fields = (
                [sorted(it.get(name, ()))[:3] for it in records[:size]] for name in records[0]
            )
            sums = [sum(amounts) for field in fields for amounts in product(*field)]
            yield sums
            yield [total * count for total in sums for count in counts]

    def _multiples(self, value: Value, nearby: Sequence[Value]) -> Iterator[float]:
        """Scale nearby numbers to another period, or by a small count such as "both"."""
        around = fold(self._text[max(value.start - 60, 0) : value.end + 40])
        words = fold(f"{around}\n{self._evidence.user_words[:2_000]}")
        spelt = places_in("numbers", words) | ({1} if has("half", words) else set())
        factors = period_factors(around) | {place + 1 for place in spelt if place}
        factors |= {count for count in self._counts if 1 < count <= 4}
        for known in nearby or self._results[:MAX_FOR_TRIPLES]:
            if known.unit != "percent":
                for factor in factors:
                    yield from (known.amount * factor, known.amount / factor)

    @cached_property
    def _numbers(self) -> list[Value]:
        return _operands(self._evidence.values)

    @cached_property
    def _results(self) -> list[Value]:
        return self._operands_from("result")

    @cached_property
    def _asked(self) -> list[Value]:
        return self._operands_from("user")[:MAX_FOR_TRIPLES]

    def _operands_from(self, origin: str) -> list[Value]:
        known = (values for source, values in self._evidence.known if source.origin == origin)
        return [each for values in known for each in _operands(values)]

    @cached_property
    def _columns(self) -> list[list[Value]]:
        """The numbers of one field or unit: in one source, and over all results."""
        columns: dict[object, list[Value]] = defaultdict(list)
        for position, (source, values) in enumerate(self._evidence.known):
            operands = _operands(values)
            labels = Counter(each.label for each in operands)
            for each in operands:
                field = each.label if labels[each.label] > 1 else ""
                columns[position, field, each.unit if each.unit == "money" else ""].append(each)
                if source.origin == "result":
                    columns[each.label, each.unit].append(each)
            for cell, column in _table_columns(source.text, operands).items():
                columns[position, cell] = column
        unique = {tuple(map(id, column)): column for column in columns.values()}
        return [column for column in unique.values() if len(column) > 1]

    @cached_property
    def _records(self) -> dict[str, dict[object, set[float]]]:
        """By identifier, the numbers of each field that follows it in a result."""
        records: dict[str, dict[object, set[float]]] = defaultdict(lambda: defaultdict(set))
        for source, values in self._evidence.known:
            key, seen = "", Counter[str]()
            for each in values if source.origin == "result" else ():
                if each.kind == "identifier" or role_of(each.label) == "reference":
                    key, seen = each.text, Counter()
                elif each.numbers and each.label:
                    seen[each.label] += 1  # A nested object may use the same names again.
                    records[key][each.label, seen[each.label]].add(each.amount)
        return dict(records)

    @cached_property
    def _sums(self) -> list[float]:
        return [sum(each.amount for each in column) for column in self._columns]

    @cached_property
    def _totals(self) -> list[float]:
        means = (total / len(each) for total, each in zip(self._sums, self._columns, strict=True))
        return [*self._sums, *means]

    @cached_property
    def _counts(self) -> set[int]:
        """How many things the results may list, by lines, commas, objects or calls."""
        results = [
            source.text.strip() for source in self._evidence.recent if source.origin == "result"
        ]
        if not results:
            return set()
        counts = {len(results), *map(len, self._columns)}
        for text in results:
            for count in (text.count("\n") + 1, text.count("{"), text.count(",") + 1):
                counts |= {count, count - 1}  # less a header, or an outer object
        return counts | set(range(min(max(counts), SMALL) + 1))


def _neighbours(before: Sequence[Value], value: Value) -> Iterator[list[float]]:
    """One of the last two like numbers, less or plus an earlier one: a new price less the old."""
    alike = [each.amount for each in before if each.unit == value.unit]
    for one, sign in product(alike[-2:], (-1, 1)):
        yield [one + sign * other for other in alike[-_EARLIER:] if other != one]


def _shares_of_a_total(before: Sequence[Value], stated: Sequence[Value]) -> Iterator[float]:
    """A row's amount as a share of all such amounts, or of the largest, if that is their total."""
    for part in [each for each in before if each.unit != "percent"][-1:]:
        alike = [each.amount for each in stated if each.unit == part.unit]
        for total in filter(None, (max(alike), sum(alike))):
            yield part.amount / total * 100


def _unit_of(value: Value) -> str:
    """Its own unit, or the one that ends its label, as in `uptime_seconds`."""
    return value.unit or name_words(value.label).rpartition(" ")[2]


def _operands(values: Iterable[Value]) -> list[Value]:
    numbers = (each for each in values if each.numbers and not re.match(r"0\d", each.text))
    return [each for each in numbers if each.unit or (each.amount and not _is_a_moment(each))]


def _is_a_moment(value: Value) -> bool:
    return "byte" not in value.label.lower() and any(moments_in([value]))


def _table_columns(text: str, operands: Sequence[Value]) -> dict[int, list[Value]]:
    columns: dict[int, list[Value]] = defaultdict(list)
    for each in operands if "\n" in text else ():
        line = text[max(text.rfind("\n", max(each.start - 300, 0), each.start), 0) : each.start]
        if not each.label and len(line) < 300:
            columns[line.count("|") + line.count(",") + line.count("\t")].append(each)
    return columns
