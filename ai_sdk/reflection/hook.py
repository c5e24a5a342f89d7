"""When the judge is asked, what the model is told, and the gate on answers."""

from dataclasses import dataclass

from ai_sdk.core.execution import ExecutionStatus, ReflectionResult, Trigger
from ai_sdk.core.records import Reflected
from ai_sdk.core.step import Step
from ai_sdk.reflection.confidence import is_setback, weigh_verdict
from ai_sdk.reflection.judge import Judge
from ai_sdk.reflection.steering import direction
from ai_sdk.runtime.hooks import Hook, Stop
from ai_sdk.runtime.run import Run

_MAX_TURNED_BACK = 2


@dataclass(eq=False)
class ReflectionHook(Hook):
    judge: Judge | None  # without one, the gate goes by evidence alone
    interval: int | None
    has_triggers: bool

    async def after_step(self, run: Run, step: Step) -> None:
        is_answer = step.reply.answer is not None
        if step.advice or (step.output is not None and not is_answer):
            return  # the model has been told already, or a terminating tool has ended the run
        trigger = self._answer_trigger(run, step) if is_answer else self._call_trigger(run, step)
        if self.judge and trigger and not step.reflected and self._needs_review(run, step):
            await _reflect(self.judge, run, step, trigger)
        if is_answer:
            await self._gate(run, step)
        elif advice := self._advice(run, step):
            await run.advise(step, advice)

    def _needs_review(self, run: Run, step: Step) -> bool:
        """Once a run is being steered, a further review only restates the error."""
        if step.reply.problem:
            return False
        is_steered = any(it.reflected for it in run.state.steps) and self._direction(run, step)
        return not is_steered or step.reply.answer is not None or self._is_due(step)

    def _advice(self, run: Run, step: Step) -> str:
        next_move = self._direction(run, step)
        if step.reflected and (remarks := _remarks(step.reflected.reflection)):
            return f"A review of your last step: {remarks}\n{next_move or 'Go on with the task.'}"
        return next_move

    def _direction(self, run: Run, step: Step) -> str:
        is_on = self.judge and (self.has_triggers or step.reflected)
        return direction(run, step) if is_on else ""

    async def _gate(self, run: Run, step: Step) -> None:
        threshold = run.agent.confidence_threshold
        if step.confidence >= threshold:
            return
        answers = [it for it in run.state.steps if it.reply.answer is not None]
        if len(answers) <= _MAX_TURNED_BACK and step.number < run.agent.max_iterations:
            how = "Check it with the tools, or" if run.agent.tools else "Correct it, or"
            next_move = self._direction(run, step) or f"{how} say that you cannot answer."
            await run.advise(step, f"That answer was not accepted. {_reasons(step)}\n{next_move}")
            return
        await run.retract_answer(step)
        best = max(reversed(answers), key=lambda it: it.confidence)
        reason = f"The best answer has a confidence of {best.confidence:.2f}, below {threshold:g}."
        raise Stop(ExecutionStatus.LOW_CONFIDENCE, f"{reason} {_reasons(best)}".strip(), best)

    def _answer_trigger(self, run: Run, step: Step) -> Trigger | None:
        threshold = run.agent.confidence_threshold
        if step.confidence < threshold:
            return "low_confidence"
        # With the gate off, or the budget spent, a verdict could only cost the answer.
        return "interval" if self._is_due(step) and threshold and not run.spent_budget() else None

    def _call_trigger(self, run: Run, step: Step) -> Trigger | None:
        if self.has_triggers and step.is_repeat:
            if not run.state.steps[-2].is_repeat:  # one review for each stall is enough
                return "stall"
        elif self.has_triggers and any(it.is_error for it in step.results.values()):
            return "error"
        elif self.has_triggers and step.confidence < run.agent.confidence_threshold:
            return "error" if is_setback(step) else "low_confidence"
        return "interval" if self._is_due(step) else None

    def _is_due(self, step: Step) -> bool:
        return bool(self.interval and step.number % self.interval == 0)


async def _reflect(judge: Judge, run: Run, step: Step, trigger: Trigger) -> None:
    verdict, call = await judge.review(run, step, trigger)
    if run.screens_output:  # the judge's words are logged, and may repeat what it saw
        remarks = {
            name: [await run.screen_aside(text) for text in getattr(verdict, name)]
            for name in ("issues", "suggestions")
        }
        verdict = verdict.model_copy(update=remarks)
    await run.record(
        Reflected(
            reflection=verdict,
            confidence=weigh_verdict(step.confidence, verdict),
            model=call.model,
            usage=call.usage,
            duration=call.duration,
        )
    )


def _reasons(step: Step) -> str:
    doubts = " ".join(step.score.doubts if step.score else ())
    return (
        f"{doubts} {_remarks(step.reflected.reflection, doubts) if step.reflected else ''}".strip()
    )


def _remarks(verdict: ReflectionResult, already_said: str = "") -> str:
    if not verdict.readable:
        return ""
    parts = [f"Issue: {issue}" for issue in verdict.issues if issue not in already_said]
    parts += [f"Suggestion: {suggestion}" for suggestion in verdict.suggestions]
    if verdict.should_replan:
        parts.append("Take a different approach.")
    elif not parts and verdict.quality != "good":
        parts.append("It needs improvement.")
    return " ".join(part if part.endswith((".", "!", "?")) else f"{part}." for part in parts)
