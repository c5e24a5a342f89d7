"""Works out a step's confidence: 0.95, multiplied by the factor of each doubt."""

from collections.abc import Iterable, Iterator
from math import prod

from ai_sdk.core.doubts import Doubt
from ai_sdk.core.execution import ReflectionResult
from ai_sdk.core.records import ToolFinished
from ai_sdk.core.step import Step
from ai_sdk.core.vocabulary import has
from ai_sdk.runtime.stall import is_idle

CLEAN = 0.95  # the lack of doubts is no proof
PROGRESS_CODES = (
    "unusable_reply", "call_failed", "empty_result", "repeated_call", "recent_setbacks",
    "poor_review",
)  # fmt: skip
_SCORE_CAPS = {"good": 1.0, "needs_improvement": 0.6, "invalid": 0.3}
_REMEMBERED_STEPS = 4


def confidence_with(doubts: Iterable[Doubt], start: float = CLEAN) -> float:
    return round(prod([doubt.factor for doubt in doubts], start=start), 3)


def is_certain_fault(doubts: Iterable[Doubt]) -> bool:
    return any(doubt.factor == 0 for doubt in doubts)


def doubts_of(step: Step) -> list[Doubt]:
    """Return the doubts about a step's calls, and then those about the step itself."""
    before = [doubt for checked in step.checks.values() for doubt in checked.doubts]
    return [*before, *(step.score.findings if step.score else ())]


def call_confidence(step: Step, call_id: str) -> float:
    """A call's confidence, once a person or the judge has had a say."""
    checked, decision = step.checks.get(call_id), step.decisions.get(call_id)
    if checked is None or (decision and decision.approved and not is_certain_fault(checked.doubts)):
        return CLEAN
    return step.call_reviews.get(call_id, checked).confidence


def score_of(verdict: ReflectionResult) -> float:
    return min(verdict.score, _SCORE_CAPS[verdict.quality])


def got_nowhere(step: Step) -> bool:
    """Whether one of its calls failed or found nothing. A command's exit code is only an answer."""
    return any(setbacks(step))


def setbacks(step: Step) -> Iterator[ToolFinished]:
    """Yield the step's results that are not `ok`, less those of commands that ran."""
    for action in step.actions:
        if (result := step.results.get(action.id)) and result.outcome != "ok":
            is_command = any(has("commands", name) for name in action.arguments)
            if not (is_command and result.outcome == "failed"):
                yield result


def progress_doubts(steps: list[Step]) -> Iterator[Doubt]:
    """What became of the last step and those before it. These only say how the run is going."""
    *earlier, step = steps[-_REMEMBERED_STEPS - 1 :]
    if step.reply.problem:
        yield Doubt("unusable_reply", "The reply could not be used.", 0.3)
    if is_idle(step):
        yield Doubt("repeated_call", "It repeated an earlier call, with the same result.", 0.6)
    for result in setbacks(step):
        tool, share = result.tool[:60], 1 / len(step.results)  # one miss in ten is no failed step
        if result.outcome == "empty":
            yield Doubt("empty_result", f"The call to {tool} found nothing.", 0.78**share)
        elif result.outcome != "held":
            yield Doubt("call_failed", f"The call to {tool} failed.", 0.6**share)
    if count := sum(is_idle(each) or got_nowhere(each) for each in earlier):
        yield Doubt(
            "recent_setbacks", f"{count} of the steps before this got nowhere.", 0.97**count
        )
    yield from _poor_review(earlier)


def _poor_review(earlier: list[Step]) -> Iterator[Doubt]:
    """The latest verdict counts for less with each step that the model has taken since."""
    for age, step in enumerate(reversed(earlier)):
        if step.reflected and (verdict := step.reflected.reflection).readable:
            if verdict.quality != "good" or verdict.score < 0.7:
                reason = f"The review of step {step.number} scored {verdict.score:.2g}."
                yield Doubt("poor_review", reason, 1 - 0.2 / 2**age * (1 - score_of(verdict)))
            return
