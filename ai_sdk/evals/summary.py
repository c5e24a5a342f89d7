"""The figures of an evaluation. A task counts once, however often it was repeated."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from ai_sdk.evals.results import BREAKDOWNS, Result

_Z = 1.959964  # for 95%
_BANDS = 5


@dataclass(frozen=True)
class Summary:
    """How one configuration did. Steps, calls, tokens, cost and seconds are means for a run.

    Attributes:
        interval: The 95% Wilson interval of `pass_rate`.
        failures: How many runs failed, by `Result.failure`.
        confidently_wrong: The share of runs that ended `completed` and failed a check.
        turned_away: The share of right answers that were rejected, and did not end `completed`.
        auroc: The chance that a right answer has more confidence than a wrong one.
        threshold: The confidence that best parts right answers from wrong ones.
    """

    tasks: int
    runs: int
    pass_rate: float
    interval: tuple[float, float]
    steps: float
    model_calls: float
    tokens: float
    cost: float | None
    seconds: float
    failures: dict[str, int]
    confidently_wrong: float
    turned_away: float | None
    auroc: float | None
    threshold: float | None


@dataclass(frozen=True)
class Difference:
    """How two configurations' pass rates differ, on the tasks that both ran."""

    mean: float
    interval: tuple[float, float]
    better: int
    worse: int
    p_value: float


def summarise(results: Sequence[Result]) -> Summary:
    rates = _rates(results)
    rate = fmean(rates.values())
    failures = Counter(result.failure for result in results if result.failure)
    costs = [result.cost for result in results if result.model_calls]
    right = [result for result in results if result.correct]
    auroc, threshold = _separation(_answered(results))
    return Summary(
        tasks=len(rates),
        runs=len(results),
        pass_rate=rate,
        interval=_wilson(rate, len(rates)),
        steps=fmean(result.steps for result in results),
        model_calls=fmean(result.model_calls for result in results),
        tokens=fmean(result.tokens for result in results),
        cost=sum(filter(None, costs)) / len(results) if costs and None not in costs else None,
        seconds=fmean(result.seconds for result in results),
        failures=dict(failures.most_common()),
        confidently_wrong=failures["wrong"] / len(results),
        turned_away=fmean(not result.passed for result in right) if right else None,
        auroc=auroc,
        threshold=threshold,
    )


def difference(results: Sequence[Result], baseline: Sequence[Result]) -> Difference | None:
    ours, theirs = _rates(results), _rates(baseline)
    gaps = [rate - theirs[task] for task, rate in ours.items() if task in theirs]
    if not gaps:
        return None
    # Agresti and Min's interval: two imagined tasks keep it honest where every task agrees.
    size = len(gaps) + 2
    centre = sum(gaps) / size
    margin = _Z * math.sqrt(((sum(gap * gap for gap in gaps) + 1) / size - centre**2) / size)
    better, worse = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    interval = max(-1.0, centre - margin), min(1.0, centre + margin)
    return Difference(fmean(gaps), interval, better, worse, _sign_test(better, worse))


def calibration(results: Sequence[Result]) -> list[tuple[float, float, int]]:
    """For each band of confidence that has answers: its mean, the share right, and the count."""
    bands = defaultdict(list)
    for result in _answered(results):
        bands[min(int(result.confidence * _BANDS), _BANDS - 1)].append(result)
    return [
        (fmean(it.confidence for it in band), fmean(it.correct for it in band), len(band))
        for _, band in sorted(bands.items())
    ]


def learning_curve(results: Sequence[Result], points: int = 6) -> list[tuple[int, float]]:
    """For each stretch of runs with feedback: how many have run by its end, and its pass rate."""
    verdicts = [result.passed for result in results if result.feedback]
    size = max(1, math.ceil(len(verdicts) / points))
    return [
        (min(start + size, len(verdicts)), fmean(verdicts[start : start + size]))
        for start in range(0, len(verdicts), size)
    ]


def _rates(results: Iterable[Result]) -> dict[str, float]:
    verdicts = defaultdict(list)
    for result in results:
        verdicts[result.task].append(result.passed)
    return {task: fmean(passed) for task, passed in verdicts.items()}


def _answered(results: Iterable[Result]) -> list[Result]:
    return [
        result
        for result in results
        if result.answer is not None and result.failure not in BREAKDOWNS
    ]


def _wilson(rate: float, size: int) -> tuple[float, float]:
    centre = rate * size + _Z**2 / 2
    margin = _Z * math.sqrt(rate * (1 - rate) * size + _Z**2 / 4)
    scale = size + _Z**2
    return max(0.0, (centre - margin) / scale), min(1.0, (centre + margin) / scale)


def _sign_test(better: int, worse: int) -> float:
    size, term, tail = better + worse, 1, 0
    for count in range(min(better, worse) + 1):
        tail += term
        term = term * (size - count) // (count + 1)
    return min(1.0, 2 * tail / (1 << size))


def _separation(answers: Sequence[Result]) -> tuple[float | None, float | None]:
    """Return the AUROC, and the threshold with the best Youden's J."""
    right = sum(answer.correct for answer in answers)
    wrong = len(answers) - right
    if not right or not wrong:
        return None, None
    area, best, threshold = 0.0, 0, None
    right_above = wrong_above = 0
    ranked = sorted(answers, key=lambda answer: -answer.confidence)
    for confidence, group in groupby(ranked, key=lambda answer: answer.confidence):
        tied = Counter(answer.correct for answer in group)
        area += tied[False] * (right_above + tied[True] / 2)
        right_above, wrong_above = right_above + tied[True], wrong_above + tied[False]
        if (gain := right_above * wrong - wrong_above * right) > best:
            best, threshold = gain, math.floor(confidence * 100 + 1e-9) / 100
    return area / (right * wrong), threshold
