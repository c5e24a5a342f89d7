"""When the judge reviews a step. Before a call runs, it is the gate that asks."""

from dataclasses import dataclass

from ai_sdk.checks.confidence import doubts_of, got_nowhere, is_certain_fault
from ai_sdk.core.execution import Trigger
from ai_sdk.core.step import Step
from ai_sdk.reflection.gate import Direction
from ai_sdk.reflection.judge import Judge
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.runtime.stall import is_idle


@dataclass(eq=False)
class ReviewHook(Hook):
    judge: Judge
    interval: int | None
    has_triggers: bool
    direction: Direction

    async def after_step(self, run: Run, step: Step) -> None:
        if step.advice or step.reflected or step.reply.problem:
            return
        is_answer = step.proposed_output is not None
        trigger = self._answer_trigger(run, step) if is_answer else self._call_trigger(run, step)
        if trigger and not is_certain_fault(doubts_of(step)):
            await self.judge.review(run, step, trigger)

    def _answer_trigger(self, run: Run, step: Step) -> Trigger | None:
        threshold = run.agent.confidence_threshold
        if step.confidence < threshold:
            return "low_confidence"
        # With the gate off, or the budget spent, a verdict could only cost the answer.
        can_matter = threshold and step.reply.answer is not None and not run.spent_budget()
        return "interval" if self._is_due(step) and can_matter else None

    def _call_trigger(self, run: Run, step: Step) -> Trigger | None:
        trigger = self._trouble(run, step) if self.has_triggers else None
        if self._is_due(step):
            return trigger or "interval"
        # Once a run is being steered, a further review only restates the error.
        if (
            trigger
            and any(each.reflected for each in run.state.steps)
            and self.direction(run, step)
        ):
            return None
        return trigger

    def _trouble(self, run: Run, step: Step) -> Trigger | None:
        results = step.results.values()
        if step.call_reviews or any(result.outcome == "held" for result in results):
            return None  # the gate has dealt with it
        if is_idle(step):  # one review for each stall is enough
            return None if is_idle(run.state.steps[-2]) else "stall"
        if any(result.is_error for result in results):
            return "error"
        if step.confidence < run.agent.confidence_threshold:
            return "error" if got_nowhere(step) else "low_confidence"
        return None

    def _is_due(self, step: Step) -> bool:
        return bool(self.interval and step.number % self.interval == 0)
