"""A step's confidence, from evidence and without a model call."""

from collections.abc import Iterator
from math import prod

from ai_sdk.core.execution import ReflectionResult
from ai_sdk.core.plan import PLAN_TOOL
from ai_sdk.core.records import StepScored
from ai_sdk.core.step import Step
from ai_sdk.reflection.evidence import Evidence
from ai_sdk.reflection.grounding import unsupported_in_answer, unsupported_in_arguments
from ai_sdk.reflection.lost import trail_if_lost
from ai_sdk.reflection.setbacks import admits_setback, setback_in
from ai_sdk.reflection.values import Value
from ai_sdk.reflection.wording import word_doubts
from ai_sdk.runtime.hooks import Hook
from ai_sdk.runtime.run import Run

Doubt = tuple[float, str]  # a factor on the confidence, and the reason for it

_CLEAN = 0.95  # the lack of doubts is no proof
_JUDGE_WEIGHT = 0.6
_SCORE_CAPS = {"good": 1.0, "needs_improvement": 0.6, "invalid": 0.3}
_REMEMBERED_STEPS = 4
_MAX_NAMED = 5


class ConfidenceHook(Hook):
    async def after_step(self, run: Run, step: Step) -> None:
        if step.score is None:
            doubts = list(_doubts(run, step))
            confidence = round(_CLEAN * prod(factor for factor, _ in doubts), 3)
            reasons = tuple(dict.fromkeys(reason for _, reason in doubts))
            await run.record(StepScored(step=step.number, confidence=confidence, doubts=reasons))


def weigh_verdict(evidence: float, verdict: ReflectionResult) -> float:
    """A judge can clear one doubt or raise its own, but not outvote several."""
    if not verdict.readable:
        return evidence
    return round((1 - _JUDGE_WEIGHT) * evidence + _JUDGE_WEIGHT * _score(verdict), 3)


def is_setback(step: Step) -> bool:
    return any(map(setback_in, step.results.values()))


def _score(verdict: ReflectionResult) -> float:
    return min(verdict.score, _SCORE_CAPS[verdict.quality])


def _doubts(run: Run, step: Step) -> Iterator[Doubt]:
    earlier = run.state.steps[-_REMEMBERED_STEPS - 1 : -1]
    if step.reply.problem:
        yield 0.3, "The reply could not be used."
    elif step.reply.answer is None:
        yield from _call_doubts(run, step)
    elif run.agent.tools:
        yield from _answer_doubts(run, step, step.reply.answer)
    if troubled := sum(it.is_repeat or is_setback(it) for it in earlier):
        yield 0.97**troubled, f"{troubled} of the steps before this got nowhere."
    yield from _review_doubts(earlier)


def _call_doubts(run: Run, step: Step) -> Iterator[Doubt]:
    if step.is_repeat:
        yield 0.6, "It repeated an earlier call, with the same result."
    evidence = Evidence.before(run, step)
    if any(map(evidence.is_borrowed, step.reply.message.tool_calls)):
        yield 0.7, "It looked up a value from the example of a past run, not one of this task."
    share = 1 / len(step.reply.actions)  # one miss among ten look-ups is no failed step
    for action in step.reply.actions:
        match setback_in(step.results[action.id]):
            case "error":
                yield 0.6**share, f"The call to {action.tool[:60]} failed."
            case "dead end":
                yield 0.78**share, f"The call to {action.tool[:60]} found nothing."
        is_a_plan = action.tool == PLAN_TOOL  # it makes up its ids
        if not (evidence.has_attachments or is_a_plan):
            values = unsupported_in_arguments(action.arguments, evidence)
            if values:
                yield 0.7, f"The arguments hold {_named(values)}, which no evidence supports."


def _answer_doubts(run: Run, step: Step, answer: str) -> Iterator[Doubt]:
    evidence = Evidence.before(run, step)
    values = [] if evidence.has_attachments else unsupported_in_answer(answer, evidence)
    if values:
        worst = min(0.35 if it.kind in ("code", "word") else 0.5 for it in values)
        factor = worst * 0.85 ** min(len(values) - 1, 3)
        yield factor, f"The answer states {_named(values)}, which no evidence supports."
    trail = trail_if_lost(run)
    yield from word_doubts(run, answer, evidence, trail)
    last = next((it for it in reversed(run.state.steps) if it.reply.actions), None)
    if last and all(map(setback_in, last.results.values())):
        if trail and trail.was_needless(last):
            return
        if _was_a_slip(last):
            yield 0.6, "It answered instead of mending its last call, which was not valid."
        elif not admits_setback(answer):
            yield 0.65, "The last call got nowhere, and the answer does not say so."


def _was_a_slip(step: Step) -> bool:
    """Whether the calls never ran because of the model's own mistake."""
    is_denied = any(it.observation.startswith("Error: Denied") for it in step.results.values())
    return not step.started and not is_denied


def _review_doubts(earlier: list[Step]) -> Iterator[Doubt]:
    """The latest verdict counts for less with each step that the model has taken since."""
    for age, step in enumerate(reversed(earlier)):
        if step.reflected and (verdict := step.reflected.reflection).readable:
            if verdict.quality != "good" or verdict.score < 0.7:
                factor = 1 - 0.2 / 2**age * (1 - _score(verdict))
                yield factor, f"The review of step {step.number} scored {verdict.score:.2g}."
            return


def _named(values: list[Value]) -> str:
    more = f" and {len(values) - _MAX_NAMED} more" if len(values) > _MAX_NAMED else ""
    return ", ".join(it.text[:60] for it in values[:_MAX_NAMED]) + more
