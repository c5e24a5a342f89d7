"""The gate: holds a call in doubt before it runs, and sends back an answer in doubt."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ai_sdk.checks.confidence import call_confidence, doubts_of, is_certain_fault
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.messages import Action
from ai_sdk.core.records import CallChecked, Reflected
from ai_sdk.core.step import Step
from ai_sdk.core.vocabulary import name_words
from ai_sdk.reflection.verdict import remarks_of
from ai_sdk.runtime.config import ProgramTool
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.runtime.signals import CallError, Stop

Direction = Callable[[Run, Step], str]  # what the model should do after a step, if that is known

_MAX_REJECTIONS = 2
_MAX_LOOKUPS_NAMED = 3


@dataclass(eq=False)
class GateHook(Hook):
    stop_after: int | None
    direction: Direction

    async def gate_call(self, run: Run, step: Step, action: Action) -> None:
        if not is_held(run, step, action):
            return
        checked, review = step.checks[action.id], step.call_reviews.get(action.id)
        if is_certain_fault(checked.doubts):
            raise CallError("held", f"Held, and not run. {reasons_for(checked.doubts, None)}")
        advice = _advice_after_hold(run, action, checked)
        if _may_be_insisted_on(run, step, action):
            advice += " If it is right, make the same call again."
        raise CallError(
            "held", f"Held, and not run. {reasons_for(checked.doubts, review)} {advice}"
        )

    async def after_step(self, run: Run, step: Step) -> None:
        is_answer = step.proposed_output is not None
        if is_answer and is_accepted(run, step):
            return
        if self._has_been_low_too_long(run):
            await _give_up(run, step, f"{self.stop_after} steps in a row were below the threshold.")
        if step.advice:
            return  # a resumed run: the model has been told already
        if is_answer:
            await self._reject(run, step)
        elif advice := self._advice(run, step):
            await run.advise(step, advice)

    async def _reject(self, run: Run, step: Step) -> None:
        refused = [
            each for each in run.state.steps if each.proposed_output is not None and each.advice
        ]
        is_last = len(refused) >= _MAX_REJECTIONS or step.number >= run.agent.max_iterations
        if is_last or _cannot_be_redone(run, step):
            await _give_up(run, step)
        how = "Check it with the tools, or" if run.agent.tools else "Correct it, or"
        next_move = self.direction(run, step) or f"{how} say that you cannot answer."
        reasons = reasons_for(doubts_of(step), step.reflected)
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


def is_held(run: Run, step: Step, action: Action) -> bool:
    """Whether a call must not run, by all that the checks, the judge and a person have said."""
    checked, review = step.checks.get(action.id), step.call_reviews.get(action.id)
    if checked is None or not checked.doubts:
        return False
    if is_certain_fault(checked.doubts):
        return True
    if action.id in step.decisions:
        return False
    if _may_be_insisted_on(run, step, action) and _was_held_before(run, step, action):
        return False
    is_low = call_confidence(step, action.id) < run.agent.confidence_threshold
    return bool(review and review.objection) or (
        is_low and run.agent.tools[action.tool].side_effect
    )


def _may_be_insisted_on(run: Run, step: Step, action: Action) -> bool:
    """A tool that declares nothing may only read, unless the judge objected to it as a write."""
    tool, review = run.agent.tools[action.tool], step.call_reviews.get(action.id)
    if review and review.objection:
        return effect_of(tool) != "write" and review.reflection.trigger != "write"
    return not tool.declares_side_effect


def _advice_after_hold(run: Run, action: Action, checked: CallChecked) -> str:
    missing = [source.argument or "" for source in checked.sources if source.origin is None]
    if not missing:
        return "Correct the call, or tell the user why it cannot be made."
    tools = [run.agent.tools[name] for name in run.offered_tools]
    routines = [it.name for it in tools if isinstance(it, ProgramTool) and it.side_effect]
    if routines and action.tool not in routines:
        return (
            f"These tools look up what they need by themselves: {', '.join(routines)}. If one does "
            "just what the task asks, call it. Otherwise look up what is missing, or ask the user."
        )
    if lookups := _lookups_for(run, action, missing):
        return f"Call {' or '.join(lookups)} to look up what is missing, or ask the user."
    return "Look up what is missing, correct the call, or ask the user."


def _lookups_for(run: Run, action: Action, arguments: Iterable[str]) -> list[str]:
    """Name the read-only tools whose descriptions share most words with these arguments' names."""
    wanted = set(name_words(" ".join(arguments)).split())
    shared = {
        spec.name: len(wanted.intersection(name_words(f"{spec.name} {spec.description}").split()))
        for spec in run.prompt.tools
        if spec.name != action.tool and effect_of(run.agent.tools[spec.name]) == "read"
    }
    most = max(shared.values(), default=0)
    best = [name for name, count in shared.items() if count == most]
    return best[:_MAX_LOOKUPS_NAMED] if most or len(best) <= _MAX_LOOKUPS_NAMED else []


def is_accepted(run: Run, step: Step) -> bool:
    """Whether the step's answer may be given."""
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
    reasons = reasons_for(doubts_of(shown), shown.reflected)
    raise Stop(ExecutionStatus.LOW_CONFIDENCE, f"{why} {reasons}".strip(), best)


def reasons_for(doubts: Iterable[Doubt], review: Reflected | None) -> str:
    """Return the doubts and the judge's remarks, as the model is told them."""
    said = " ".join(doubt.reason for doubt in doubts)
    return f"{said} {remarks_of(review.reflection, said) if review else ''}".strip()
