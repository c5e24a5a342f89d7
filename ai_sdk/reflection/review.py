"""When the judge is asked: about writes before they run, about doubts, and after trouble."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple

from ai_sdk.checks import ChecksHook, Proposal
from ai_sdk.checks.confidence import CLEAN, doubts_of, got_nowhere, is_certain_fault, setbacks
from ai_sdk.core.bridge import call
from ai_sdk.core.errors import describe
from ai_sdk.core.execution import Trigger
from ai_sdk.core.messages import Action
from ai_sdk.core.records import CallChecked, Reflected, Warned
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.core.usage import Usage
from ai_sdk.reflection.gate import Direction, is_held
from ai_sdk.reflection.judge import Judge, tools_under_review
from ai_sdk.runtime.config import ProgramTool
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.executor import validate
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.runtime.signals import CallError
from ai_sdk.runtime.stall import is_idle

CallReview = bool | Callable[[Proposal[Any]], bool | Awaitable[bool]]
# From the names of the tools under review and the scope, to the notes that bind their calls.
ReviewNotes = Callable[[Sequence[str], str | None], Awaitable[Sequence[str]]]


@dataclass(eq=False)
class ReviewHook(Hook):
    judge: Judge
    interval: int | None
    has_triggers: bool
    direction: Direction
    checks: ChecksHook
    call_review: CallReview
    notes: ReviewNotes | None = None

    async def review_calls(self, run: Run, step: Step, checked: Sequence[Action]) -> None:
        """Judge the chosen calls, and in the same request those that follow in the step."""
        if not (self.call_review and run.agent.confidence_threshold):
            return
        calls = [found for action in checked if (found := await self._chosen(run, step, action))]
        if calls:
            later = [action for action in step.unfinished if action not in checked]
            calls += [found for action in later if (found := await self._chosen(run, step, action))]
            await self._review(run, step, calls)
        for action in checked:  # a clean read has no record that could take an objection
            if action.id in step.call_reviews and action.id not in step.checks:
                clean = CallChecked(
                    step=step.number,
                    call_id=action.id,
                    tool=action.tool,
                    confidence=CLEAN,
                    effect="read",
                )
                await run.record(clean)

    async def gate_call(self, run: Run, step: Step, action: Action) -> None:
        """Any other call gets a verdict only where its doubts would hold it."""
        if _awaits_verdict(step, action) and is_held(run, step, action):
            await self._review(run, step, [step.checks[action.id]])

    async def _chosen(self, run: Run, step: Step, action: Action) -> CallChecked | None:
        """Return what the checks find in the call, if it is one for the judge."""
        if not _awaits_verdict(step, action) or action.id in step.approvals:
            return None
        if self.call_review is True:
            if not _is_reviewed_by_default(run, action):
                return None
            if checked := step.checks.get(action.id):
                return checked
        try:
            _, arguments = await validate(run, step, action)
        except CallError:  # the executor will refuse it in its turn
            return None
        proposal, previewed = await self.checks.preview(run, step, action, arguments)
        if is_certain_fault(previewed.doubts) or not await self._is_wanted(run, proposal):
            return None
        return step.checks.get(action.id, previewed)

    async def _is_wanted(self, run: Run, proposal: Proposal[Any]) -> bool:
        if isinstance(self.call_review, bool):
            return self.call_review
        try:
            return bool(await call(self.call_review, proposal))
        except Exception as error:
            message = f"with_call_review's function failed, so it is judged: {describe(error)}"
            await run.record(Warned(message=message))
            return True

    async def _review(self, run: Run, step: Step, calls: Sequence[CallChecked]) -> None:
        """Ask the judge, unless an earlier verdict stands. An objection outlasts its absence."""
        actions = {action.id: action for action in step.actions}
        earlier = {call.call_id: _last_hold(run, actions[call.call_id]) for call in calls}
        new = [call for call in calls if not earlier[call.call_id].stands]
        if new:
            await self.judge.review_calls(run, step, new, await self._rules(run, new))
        for call_id, (verdict, stands) in earlier.items():
            review = step.call_reviews.get(call_id)
            is_answered = review and review.reflection.readable
            if verdict and (stands or (verdict.objection and not is_answered)):
                unpaid = replace(verdict, model="", question="", usage=Usage(), duration=0.0)
                await run.record(replace(unpaid, call_id=call_id))

    async def _rules(self, run: Run, calls: Sequence[CallChecked]) -> list[str]:
        """Return the notes on these tools, and the criteria of the agents that passed work on."""
        tools = tools_under_review(run, calls)
        hooks = [
            it for agent in run.governing() for it in agent.hooks if isinstance(it, ReviewHook)
        ]
        rules = [rule for hook in hooks for rule in hook.judge.criteria]
        for notes in dict.fromkeys(hook.notes for hook in hooks if hook.notes):
            try:
                rules += await notes(tools, run.session.scope)
            except Exception as error:
                await run.record(Warned(message=f"The judge saw no notes. {describe(error)}"))
        return [rule for rule in dict.fromkeys(rules) if rule not in self.judge.criteria]

    async def after_step(self, run: Run, step: Step) -> None:
        if step.advice or step.reflected or step.reply.problem:
            return
        is_answer = step.proposed_output is not None
        trigger = self._answer_trigger(run, step) if is_answer else self._call_trigger(run, step)
        if trigger and not is_certain_fault(doubts_of(step)):
            await self.judge.review_step(run, step, trigger)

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
        if any(each.reflected for each in takewhile(got_nowhere, run.state.steps[-2::-1])):
            return None  # and so is one for each series of setbacks
        if any(result.is_error for result in setbacks(step)):
            return "error"
        if step.confidence < run.agent.confidence_threshold:
            return "error" if got_nowhere(step) else "low_confidence"
        return None

    def _is_due(self, step: Step) -> bool:
        return bool(self.interval and step.number % self.interval == 0)


def _awaits_verdict(step: Step, action: Action) -> bool:
    checked = step.checks.get(action.id)
    if checked and is_certain_fault(checked.doubts):
        return False
    return not any(action.id in ids for ids in (step.call_reviews, step.unjudged, step.started))


def _is_reviewed_by_default(run: Run, action: Action) -> bool:
    tool = run.agent.tools.get(action.tool)
    if tool is None or tool.builtin or isinstance(tool, ProgramTool) or effect_of(tool) != "write":
        return False
    # A program is judged as a whole, at its first write.
    return not (run.agent.program and any(it.reviews or it.unjudged for it in run.state.steps))


class _Hold(NamedTuple):
    verdict: Reflected | None = None
    stands: bool = False  # nothing has been learnt or said since


def _last_hold(run: Run, action: Action) -> _Hold:
    """Find the verdict on the session's last attempt at this call, if it was held."""
    state: RunState | None = run.state.caller
    has_news = False
    while state:
        for step in reversed([step for step in state.steps if not step.unfinished]):
            has_run = any(step.results[id].outcome != "held" for id in step.started)
            has_news = has_news or bool(step.received) or (has_run and not step.is_repeat)
            for attempt in _steps_like(run.state, state, step):
                for made in attempt.actions:
                    if (made.tool, made.arguments) == (action.tool, action.arguments):
                        was_held = attempt.results[made.id].outcome == "held"
                        verdict = attempt.call_reviews.get(made.id) if was_held else None
                        return _Hold(verdict, bool(verdict) and not has_news)
        state, has_news = state.previous, True
    return _Hold()


def _steps_like(now: RunState, caller: RunState, step: Step) -> list[Step]:
    """Return the step or, if a program is running, where the same one stopped in that step."""
    if (running := now.started.program) is None:
        return [step]
    return [
        child.steps[-1]
        for action in step.actions
        if (child := caller.child(action.id)) and child.steps and (ran := child.started.program)
        if (ran.program, ran.arguments) == (running.program, running.arguments)
    ]
