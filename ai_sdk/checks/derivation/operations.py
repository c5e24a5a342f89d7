"""What simple arithmetic makes of a few numbers, and whether a match among those tells anything."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, combinations, permutations

from ai_sdk.checks.values import Value

MAX_FOR_PAIRS = 40
MAX_FOR_TRIPLES = 10
MAX_FOR_SUBSETS = 8
_MAX_CHANCE = 0.02
_MAX_SAMPLED = 400


def distinct(values: Iterable[Value]) -> list[Value]:
    return list({(each.amount, each.unit == "percent"): each for each in values}.values())


def pairs(values: Sequence[Value], is_share: bool) -> Iterator[float]:
    shares = [each.amount for each in values if each.unit == "percent"]
    amounts = [each.amount for each in values if each.unit != "percent" and each.amount]
    if is_share:
        yield from (100 - share for share in shares)
        for a, b in combinations(shares, 2):
            yield from (a + b, a - b)
        for a, b in permutations(amounts, 2):
            yield from (a / b * 100, (a - b) / b * 100)
        return
    for a, b in combinations(amounts, 2):
        yield from (a + b, a - b, a * b, a / b, b / a)
    for a, b in combinations(shares, 2):
        yield a - b
    for amount in amounts:
        for rate in [share / 100 for share in shares] + [each for each in amounts if 0 < each < 1]:
            yield from (amount * rate, amount * (1 + rate), amount * (1 - rate))


def change_over(series: Sequence[Value], is_share: bool) -> Iterator[float]:
    """Yield the change from a series' first number to its last."""
    first, last = series[0].amount, series[-1].amount
    if not is_share:
        yield last - first
    elif first:
        yield (last - first) / first * 100


def triples(values: Sequence[Value]) -> Iterator[float]:
    operands = [each.amount / (100 if each.unit == "percent" else 1) for each in values]
    for a, b in combinations(range(len(operands)), 2) if len(values) <= MAX_FOR_TRIPLES else ():
        x, y = operands[a], operands[b]
        for z in (each for at, each in enumerate(operands) if at not in (a, b) and each):
            yield from (x * y * z, x * y + z, x * y - z, x * y / z, (x + y) * z, (x - y) * z)
            yield from (x + y + z, x + y - z, x * y * (1 + z), x * y * (1 - z))[: 4 if z < 1 else 2]


def runs(numbers: Sequence[float]) -> Iterator[float]:
    """The sums of neighbours, as in a list with its total."""
    for start in range(min(len(numbers), MAX_FOR_PAIRS) - 1):
        yield from list(accumulate(numbers[start:]))[1:]


def subset_sums(numbers: Sequence[float]) -> Iterator[float]:
    for size in range(2, len(numbers) + 1) if len(numbers) <= MAX_FOR_SUBSETS else ():
        yield from map(sum, combinations(numbers, size))


def is_telling_match(
    number: float, step: float, tolerance: float, candidates: Sequence[float]
) -> bool:
    """Whether a sorted candidate is this number, while few other numbers like it would match.

    `step` is the unit of its last digit.
    A number is like it if it is of the same size and as round: "500" is compared with "400".
    """
    if not _between(candidates, number - tolerance, number + tolerance):
        return False
    size = abs(number)
    while step < size / 10 and _is_multiple(number, 10 * step):
        step *= 10
    reach = max(size / 2, 5 * step)
    near = _between(candidates, number - reach, number + reach)
    if len(near) > _MAX_SAMPLED:  # as telling, and cheaper
        reach = max(reach * _MAX_SAMPLED / len(near), 5 * step)
        near = _between(candidates, number - reach, number + reach)
    matched = {
        slot for each in near if abs(each - (slot := round(each / step)) * step) <= tolerance * 1.01
    }
    return len(matched) - 1 <= max(_MAX_CHANCE * 2 * reach / step, 1)


def _between(candidates: Sequence[float], low: float, high: float) -> Sequence[float]:
    return candidates[bisect_left(candidates, low) : bisect_right(candidates, high)]


def _is_multiple(number: float, step: float) -> bool:
    return abs(number / step - round(number / step)) < 1e-6
