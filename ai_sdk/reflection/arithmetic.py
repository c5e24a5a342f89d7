"""Whether a number follows from known ones by simple arithmetic.

Among many operands almost any number does, so the more there are, the less is tried.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations, permutations, product

from ai_sdk.reflection.values import Value

_FEW = 4
_SOME = 12
_MOST = 10_000
_MOST_COUNTED = 4
_CONVERSIONS = (60, 1000)


def follows_from(value: Value, operands: Sequence[float], listed: int) -> bool:
    """`listed` things, such as passengers, may have been counted and never written as a number."""
    return any(
        abs(number - result) <= value.tolerance
        for result in _results(operands[-_MOST:], range(2, min(listed, _MOST_COUNTED) + 1))
        for number in value.numbers
    )


def _results(operands: Sequence[float], counts: range) -> Iterator[float]:
    if len(operands) > 1:
        yield from (sum(operands), sum(operands) / len(operands))
    if len(operands) > _SOME:
        return
    for start in range(len(operands) - 1):
        yield from accumulate(operands[start:])
    for a, b in combinations(operands, 2):
        yield from (a + b, abs(a - b), a * b)
    yield from (operand * count for operand in operands for count in counts)
    if len(operands) > _FEW:
        return
    for a, factor in product(operands, _CONVERSIONS):
        yield from (a * factor, a / factor)
    for a, b in permutations(operands, 2):
        yield from (a * b / 100, a * (1 + b / 100), a * (1 - b / 100))
        if b:
            yield from (a / b, a / b * 100, abs(a - b) / b * 100)
    for a, b, c in permutations(operands, 3):
        yield from (a * b + c, abs(a * b - c), (a + b) * c, abs(a + b - c), abs(a - b - c))
