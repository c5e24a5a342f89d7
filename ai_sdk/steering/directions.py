"""Tells a struggling model what to do next.

A small model repeats itself whatever a review says, but follows a reply that is spelt out. A run
is steered only after a mistake that capable models seldom make.
"""

from dataclasses import dataclass
from typing import Any

from ai_sdk.checks import Check, Proposal
from ai_sdk.checks.evidence import Evidence
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.step import Step
from ai_sdk.core.text import as_json
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.stall import is_idle
from ai_sdk.steering.look_ups import LookUps

_CALL = {  # Each has two wordings, since one that was ignored would be ignored again.
    "native": ("Now call {tool} with {arguments}.", "Now look up {value} with the tool {tool}."),
    "text": (
        "Now look up {value} with {tool}.\n"
        'Begin your reply with "Action: {tool}". Its Action Input is {arguments}.',
        "Now call {tool}. Reply with exactly these lines:\n"
        "Thought: Next I try {tool} with {value}.\nAction: {tool}\nAction Input: {arguments}",
    ),
    "json": (
        'Now call {tool}. Reply with exactly this:\n{{"thought": "Next I try {tool} with '
        '{value}.", "action": "{tool}", "action_input": {arguments}}}',
        'Now look up {value} with {tool}: the "action" is "{tool}".',
    ),
}
_ANSWER = "Now answer the question from the observations above: {}\n"
_ANSWER_FORM = {
    "native": "Reply in plain words, without a tool call.",
    "text": 'Begin your reply with "Final Answer:".',
    "json": 'Reply with "thought" and "final_answer".',
}
_EARLY = "It answered before looking up what the task asks."
_RETRY = "Call {} again, with the value changed as the error says."
_CALL_AGAIN = "If that is the value that {0} lacked, now call {0} with it."
_DONE = "That call of {} is done. If nothing else was asked for, tell the user so: "
_LONGEST_TASK = 400  # characters; a longer one is a piece of work, and no chain of look-ups
_BRIEF_ANSWER = 200  # characters; a model that explains itself at length needs no steering


@dataclass(frozen=True)
class Steering:
    enabled: bool | None  # None: on in the text and JSON protocols

    @property
    def checks(self) -> tuple[Check, ...]:
        return (self.early_answer,)

    def early_answer(self, proposal: Proposal[Any]) -> Doubt | None:
        """Doubt "The order is A17", when the task asks which city the order is in."""
        answer, evidence = proposal.answer, proposal.evidence
        if answer is None or len(answer) > _BRIEF_ANSWER or not self._applies(evidence):
            return None
        is_early = LookUps(evidence, proposal.run_id).stops_short(answer)
        return Doubt("early_answer", _EARLY, 0.6) if is_early else None

    def direction(self, run: Run, step: Step) -> str:
        """Return what the model should do after this step, or nothing if it can be left alone."""
        if not self._applies(evidence := Evidence(run)):
            return ""
        look_ups = LookUps(evidence, run.id)
        if refused := look_ups.refused_in(step):
            return _RETRY.format(refused)
        is_work = any(effect_of(it) == "write" for it in run.agent.tools.values())
        if is_work and "?" not in run.state.own_task:
            return _after_a_guess(run, step, look_ups)
        if not any(_went_astray(each, look_ups) for each in run.state.steps):
            return ""
        is_last = step.number + 1 == run.agent.max_iterations
        if not (is_last and look_ups.used) and (due := look_ups.next_call()):
            return _call(run, *due)
        has_other_work = set(run.offered_tools) - look_ups.tools.keys() - look_ups.used
        is_done = is_last or is_idle(step) or not has_other_work
        if look_ups.used and step.reply.answer is None and is_done:
            return _ANSWER.format(run.state.own_task) + _ANSWER_FORM[run.prompt.protocol]
        return ""

    def _applies(self, evidence: Evidence) -> bool:
        has_routines = evidence.recalled and evidence.recalled.programs  # which do the look-ups
        if has_routines or len(evidence.own_task) > _LONGEST_TASK:
            return False
        return evidence.protocol != "native" if self.enabled is None else self.enabled


def _after_a_guess(run: Run, step: Step, look_ups: LookUps) -> str:
    """Work with effects is steered only from a guessed value to its look-up, and back."""
    if _guessed_in(step):
        return _call(run, *due) if (due := look_ups.next_call()) else ""
    tool = next(filter(None, map(_guessed_in, run.state.steps[-3:-1])), None)
    succeeded = {result.tool for result in step.results.values() if result.outcome == "ok"}
    if tool in succeeded:
        return _DONE.format(tool) + _ANSWER_FORM[run.prompt.protocol]
    return _CALL_AGAIN.format(tool) if tool and succeeded & look_ups.tools.keys() else ""


def _guessed_in(step: Step) -> str | None:
    """Name the tool of a call held for a made-up value, or of a write that failed at the outset."""
    for id, checked in step.checks.items():
        outcome = step.results[id].outcome
        is_made_up = outcome == "held" and any(not each.origin for each in checked.sources)
        if is_made_up or (outcome == "failed" and checked.effect == "write" and step.number == 1):
            return checked.tool
    return None


def _went_astray(step: Step, look_ups: LookUps) -> bool:
    """Whether a step repeated itself, could not be used, guessed a value or guessed the answer."""
    if (answer := step.reply.answer) is not None:
        return len(answer) <= _BRIEF_ANSWER
    if is_idle(step) or step.reply.problem:
        return True
    for call in step.actions:
        outcome = step.results[call.id].outcome
        if outcome == "invalid" or (outcome in ("empty", "failed") and look_ups.is_guess(call)):
            return True
    return False


def _call(run: Run, tool: str, arguments: dict[str, str | int]) -> str:
    (value,) = arguments.values()
    fields = {"tool": tool, "value": value, "arguments": as_json(arguments)}
    first, second = (phrase.format_map(fields) for phrase in _CALL[run.prompt.protocol])
    earlier = run.state.steps[-2:-1]
    was_ignored = any(step.advice and step.advice.text.endswith(first) for step in earlier)
    return second if was_ignored else first
