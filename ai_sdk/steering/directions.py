"""Tells a struggling model what to do next.

A small model repeats itself whatever a review says, but follows a reply that is spelt out. A run
is steered only after a mistake that capable models seldom make.
"""

from dataclasses import dataclass
from typing import Any

from ai_sdk.checks import Check, Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.step import Step
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.stall import is_idle
from ai_sdk.steering.early_answer import doubt_about
from ai_sdk.steering.phrases import answer_phrase, call_phrase
from ai_sdk.steering.refusals import wants_another_form, was_refused
from ai_sdk.steering.struggle import open_trail, trail_if_struggling
from ai_sdk.steering.trail import Trail

_RETRY = (
    "Call {tool} again, with the value changed as the error says.",
    "Say what {value} becomes when it is changed as the first error of {tool} says. "
    'Begin your thought with "The new value is", then call {tool} with it.',
)


@dataclass(frozen=True)
class Steering:
    enabled: bool | None  # None: on in the text and JSON protocols

    def is_on(self, run: Run) -> bool:
        return run.prompt.protocol != "native" if self.enabled is None else self.enabled

    @property
    def checks(self) -> tuple[Check, ...]:
        return (self.early_answer,)

    def early_answer(self, proposal: Proposal[Any]) -> Doubt | None:
        run, answer = proposal._run, proposal._state.steps[-1].reply.answer
        return doubt_about(run, answer) if answer is not None and self.is_on(run) else None

    def direction(self, run: Run, step: Step) -> str:
        """What the model should do after this step, or nothing if it can be left to itself."""
        if not self.is_on(run) or not run.agent.tools:
            return ""
        if run.state.recalled:  # an agent without memory never loads routines
            from ai_sdk.steering.routine import next_step

            if (by_routine := next_step(run)) is not None:
                return by_routine
        trail = trail_if_struggling(run)
        return _while_struggling(run, step, trail) if trail else _while_on_its_way(run, step)


def _while_struggling(run: Run, step: Step, trail: Trail) -> str:
    if step.number + 1 == run.agent.max_iterations and trail.used:
        return answer_phrase(run, trail.lacks())
    if retry := _retry(run, trail):
        return retry
    if due := trail.next_call():
        return call_phrase(run, due.look_up.name, due.arguments)
    has_other_work = set(run.offered_tools) - trail.look_ups.keys() - trail.used
    if trail.used and step.reply.answer is None and (is_idle(step) or not has_other_work):
        return answer_phrase(run, trail.lacks())
    return ""


def _while_on_its_way(run: Run, step: Step) -> str:
    """Such a run is only helped past a refusal, a guessed answer, or the end of its work."""
    if any(map(wants_another_form, step.results.values())):
        return _retry(run, open_trail(run))
    if is_idle(step) and all(result.outcome == "ok" for result in step.results.values()):
        trail = Trail(run)
        return answer_phrase(run, trail.lacks()) if trail.used >= set(run.offered_tools) else ""
    due = open_trail(run).call_instead_of(step.reply.answer) if step.reply.answer else None
    return call_phrase(run, due.look_up.name, due.arguments) if due else ""


def _retry(run: Run, trail: Trail) -> str:
    """A tool that refuses the right value may say how it wants it. That is worth two tries."""
    recent = run.state.steps[-len(_RETRY) :]
    earlier = {call.tool for step in run.state.steps[: -len(_RETRY)] for call in step.actions}
    for position, step in enumerate(recent, 1):
        for call in step.actions:
            is_new = call.tool not in trail.used and not (step.is_repeat and call.tool in earlier)
            may_be_right = is_new and call.id in step.started and trail.is_well_aimed(call)
            if may_be_right and was_refused(step.results[call.id]):
                value = call.arguments[trail.look_ups[call.tool].parameter]
                return _RETRY[len(recent) - position].format(tool=call.tool, value=value)
    return ""
