"""The gate: holds a call in doubt before it runs, and turns back an answer in doubt."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ai_sdk.checks.confidence import call_confidence, doubts_of, is_certain_fault
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.messages import Action
from ai_sdk.core.records import Reflected
from ai_sdk.core.step import Step
from ai_sdk.reflection.judge import Judge
from ai_sdk.reflection.verdict import remarks_of
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.runtime.signals import CallError, Stop

Direction = Callable[[Run, Step], str]  # what the model should do after a step, if that is known

_MAX_TURNED_BACK = 2


@dataclass(eq=False)
class GateHook(Hook):
    judge: Judge | None  # without one, the gate goes by evidence alone
    stop_after: int | None
    direction: Direction

    async def gate_call(self, run: Run, step: Step, action: Action) -> None:
        checked, tool = step.checks.get(action.id), run.agent.tools[action.tool]
        if checked is None or not checked.doubts:
            return
        if is_certain_fault(checked.doubts):
            raise CallError("held", f"Held, and not run. {_reasons(checked.doubts, None)}")
        threshold = run.agent.confidence_threshold
        if not tool.side_effect or call_confidence(step, action.id) >= threshold:
            return
        if not tool.declares_side_effect and _was_held_before(run, step, action):
            return
        if self.judge and action.id not in step.call_reviews:
            await self.judge.review(run, step, "low_confidence", action)
        if call_confidence(step, action.id) < threshold:
            reasons = _reasons(checked.doubts, step.call_reviews.get(action.id))
            insist = (
                "" if tool.declares_side_effect else " If it is right, make the same call again."
            )
            advice = f"Look up what is missing, correct the call, or ask the user.{insist}"
            raise CallError("held", f"Held, and not run. {reasons} {advice}")

    async def after_step(self, run: Run, step: Step) -> None:
        is_answer = step.proposed_output is not None
        if is_answer and _passes(run, step):
            return
        if self._has_been_low_too_long(run):
            await _give_up(run, step, f"{self.stop_after} steps in a row were below the threshold.")
        if step.advice:
            return  # a resumed run: the model has been told already
        if is_answer:
            await self._turn_back(run, step)
        elif advice := self._advice(run, step):
            await run.advise(step, advice)

    async def _turn_back(self, run: Run, step: Step) -> None:
        refused = [
            each for each in run.state.steps if each.proposed_output is not None and each.advice
        ]
        is_last = len(refused) >= _MAX_TURNED_BACK or step.number >= run.agent.max_iterations
        if is_last or _cannot_be_redone(run, step):
            await _give_up(run, step)
        how = "Check it with the tools, or" if run.agent.tools else "Correct it, or"
        next_move = self.direction(run, step) or f"{how} say that you cannot answer."
        reasons = _reasons(doubts_of(step), step.reflected)
        await run.advise(step, f"That answer was not accepted. {reasons}\n{next_move}")

    def _advice(self, run: Run, step: Step) -> str:
        next_move = self.direction(run, step)
        if step.reflected and (remarks := remarks_of(step.reflected.reflection)):
            return f"A review of your last step: {remarks}\n{next_move or 'Go on with the task.'}"
        return next_move

    def _has_been_low_too_long(self, run: Run) -> bool:
        recent = run.state.steps[-self.stop_after :] if self.stop_after else []
        is_low = all(step.confidence < run.agent.confidence_threshold for step in recent)
        return len(recent) == self.stop_after and is_low


def _passes(run: Run, step: Step) -> bool:
    own_doubts = step.score.findings if step.score else ()
    return step.confidence >= run.agent.confidence_threshold and not is_certain_fault(own_doubts)


def _was_held_before(run: Run, step: Step, action: Action) -> bool:
    return any(
        (each.tool, each.arguments) == (action.tool, action.arguments)
        and earlier.results[each.id].outcome == "held"
        for earlier in run.state.steps[: step.number - 1]
        for each in earlier.actions
    )


def _cannot_be_redone(run: Run, step: Step) -> bool:
    """Whether a terminating tool has had its effect, which another try would repeat."""
    for action in step.actions:
        tool, result = run.agent.tools.get(action.tool), step.results[action.id]
        if tool and result.output is not None and result.outcome == "ok":
            return tool.declares_side_effect or _was_held_before(run, step, action)
    return False


async def _give_up(run: Run, step: Step, why: str = "") -> None:
    """End the run with the best of its answers, if it gave any."""
    if not step.advice:
        await run.retract_answer(step)
    answers = [each for each in reversed(run.state.steps) if each.proposed_output is not None]
    best = max(answers, key=lambda each: each.confidence, default=None)
    shown, threshold = best or step, run.agent.confidence_threshold
    if not why:
        below = f"has a confidence of {shown.confidence:.2f}, below {threshold:g}"
        why = f"The best answer {below if shown.confidence < threshold else 'has a certain fault'}."
    reasons = _reasons(doubts_of(shown), shown.reflected)
    raise Stop(ExecutionStatus.LOW_CONFIDENCE, f"{why} {reasons}".strip(), best)


def _reasons(doubts: Iterable[Doubt], review: Reflected | None) -> str:
    said = " ".join(doubt.reason for doubt in doubts)
    return f"{said} {remarks_of(review.reflection, said) if review else ''}".strip()
