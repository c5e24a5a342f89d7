"""Among enough candidates any value has a match, which then confirms nothing."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

_MAX_CHANCE = 0.02
_MAX_SAMPLED = 400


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
