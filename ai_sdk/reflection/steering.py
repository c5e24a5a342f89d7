"""Tells a model that has lost its way what to do next, from evidence and without a model call.

A small model repeats itself whatever a review says, but follows a reply that is spelt out. A run
is steered only after a mistake that capable models seldom make.
"""

import json

from ai_sdk.core.step import Step
from ai_sdk.reflection.leads import Lead, Trail, own_task
from ai_sdk.reflection.lost import open_trail, trail_if_lost
from ai_sdk.reflection.setbacks import setback_in, wants_another_form, was_refused
from ai_sdk.runtime.run import Run

_CALL = {  # two wordings, since one that was ignored would be ignored again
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
_MEND = (
    "Call {tool} again, with the value changed as the error says.",
    "Say what {value} becomes when it is changed as the first error of {tool} says. "
    'Begin your thought with "The new value is", then call {tool} with it.',
)
_ANSWER = "Now answer the question from the observations above: {task}\n"
_MAY_LACK = "If no observation gives the {}, say that it was not found.\n"
_ANSWER_FORM = {
    "native": "Reply in plain words, without a tool call.",
    "text": 'Begin your reply with "Final Answer:".',
    "json": 'Reply with "thought" and "final_answer".',
}
_QUOTED_TASK = 300  # characters; a longer task is not repeated


def direction(run: Run, step: Step) -> str:
    """What the model should do after this step, or nothing if it can be left to itself."""
    if not (trail := trail_if_lost(run)):
        return _while_on_its_way(run, step)
    if step.number + 1 == run.agent.max_iterations and trail.used:
        return _answer(run, trail)
    if mending := _mending(run, trail):
        return mending
    if lead := trail.next_lead():
        return _call(run, lead)
    has_other_work = run.agent.tools.keys() - trail.look_ups.keys() - trail.used
    if trail.used and step.reply.answer is None and (step.is_repeat or not has_other_work):
        return _answer(run, trail)
    return ""


def _while_on_its_way(run: Run, step: Step) -> str:
    """A run that is not lost is only helped past a refusal, or past the end of its work."""
    if any(map(wants_another_form, step.results.values())):
        return _mending(run, open_trail(run))
    if step.is_repeat and not any(map(setback_in, step.results.values())):
        trail = Trail(run)
        return _answer(run, trail) if trail.used >= run.agent.tools.keys() else ""
    lead = open_trail(run).next_lead() if step.reply.answer is not None else None
    return _call(run, lead) if lead else ""


def _mending(run: Run, trail: Trail) -> str:
    """A tool that refuses the right value may say how it wants it. That is worth two tries."""
    recent = run.state.steps[-len(_MEND) :]
    earlier = {call.tool for step in run.state.steps[: -len(_MEND)] for call in step.reply.actions}
    for position, step in enumerate(recent, 1):
        for call in step.reply.actions:
            may_be_mended = call.id in step.started and was_refused(step.results[call.id])
            is_new = call.tool not in trail.used and not (step.is_repeat and call.tool in earlier)
            if may_be_mended and is_new and trail.is_well_aimed(call):
                value = call.arguments[trail.look_ups[call.tool].parameter]
                return _MEND[len(recent) - position].format(tool=call.tool, value=value)
    return ""


def _call(run: Run, lead: Lead) -> str:
    arguments = json.dumps(lead.arguments, ensure_ascii=False)
    fields = {"tool": lead.look_up.name, "value": lead.value, "arguments": arguments}
    first, second = (it.format_map(fields) for it in _CALL[run.prompt.protocol])
    earlier = run.state.steps[-2:-1]
    was_ignored = any(it.advice and it.advice.text.endswith(first) for it in earlier)
    return second if was_ignored else first


def _answer(run: Run, trail: Trail) -> str:
    task = own_task(run)
    question = task if len(task) <= _QUOTED_TASK else "see the task."
    caution = _MAY_LACK.format(sought) if (sought := trail.lacks()) else ""
    return _ANSWER.format(task=question) + caution + _ANSWER_FORM[run.prompt.protocol]
