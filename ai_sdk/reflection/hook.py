"""When the judge is asked, what the model is told, and the gate on answers."""

from dataclasses import dataclass

from ai_sdk.core.execution import ExecutionStatus, ReflectionResult, Trigger
from ai_sdk.core.records import Reflected
from ai_sdk.core.state import Step
from ai_sdk.reflection.confidence import is_setback, weigh_verdict
from ai_sdk.reflection.judge import Judge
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
        if step.advice or step.reply.problem or (step.output is not None and not is_answer):
            return  # the model has been told already, or a terminating tool has ended the run
        trigger = self._answer_trigger(run, step) if is_answer else self._call_trigger(run, step)
        if self.judge and trigger and not step.reflected:
            await _reflect(self.judge, run, step, trigger)
        if is_answer:
            await _gate(run, step)
        elif step.reflected and (remarks := _remarks(step.reflected.reflection)):
            await run.advise(step, f"A review of your last step: {remarks} Go on with the task.")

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


async def _gate(run: Run, step: Step) -> None:
    threshold = run.agent.confidence_threshold
    if step.confidence >= threshold:
        return
    answers = [it for it in run.state.steps if it.reply.answer is not None]
    if len(answers) <= _MAX_TURNED_BACK and step.number < run.agent.max_iterations:
        how = "Check it with the tools, or" if run.agent.tools else "Correct it, or"
        advice = f"That answer was not accepted. {_reasons(step)} {how} say that you cannot answer."
        await run.advise(step, advice)
        return
    await run.retract_answer(step)
    best = max(reversed(answers), key=lambda it: it.confidence)
    reason = f"The best answer has a confidence of {best.confidence:.2f}, below {threshold:g}."
    raise Stop(ExecutionStatus.LOW_CONFIDENCE, f"{reason} {_reasons(best)}".strip(), best)


def _reasons(step: Step) -> str:
    doubts = " ".join(step.score.doubts if step.score else ())
    return f"{doubts} {_remarks(step.reflected.reflection) if step.reflected else ''}".strip()


def _remarks(verdict: ReflectionResult) -> str:
    if not verdict.readable:
        return ""
    parts = [f"Issue: {issue}" for issue in verdict.issues]
    parts += [f"Suggestion: {suggestion}" for suggestion in verdict.suggestions]
    if verdict.should_replan:
        parts.append("Take a different approach.")
    elif not parts and verdict.quality != "good":
        parts.append("It needs improvement.")
    return " ".join(part if part.endswith((".", "!", "?")) else f"{part}." for part in parts)
