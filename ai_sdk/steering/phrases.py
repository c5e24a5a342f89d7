"""How a next step is spelt out in each protocol."""

import json
from typing import Any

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
_ANSWER = "Now answer the question from the observations above: {task}\n"
_MAY_LACK = "If no observation gives the {}, say that it was not found.\n"
_ANSWER_FORM = {
    "native": "Reply in plain words, without a tool call.",
    "text": 'Begin your reply with "Final Answer:".',
    "json": 'Reply with "thought" and "final_answer".',
}
_QUOTED_TASK = 300  # characters; a longer task is not repeated


def call_phrase(run: Run, tool: str, arguments: dict[str, Any]) -> str:
    fields = {
        "tool": tool,
        "value": ", ".join(map(str, arguments.values())),
        "arguments": json.dumps(arguments, ensure_ascii=False),
    }
    first, second = (phrase.format_map(fields) for phrase in _CALL[run.prompt.protocol])
    earlier = run.state.steps[-2:-1]
    was_ignored = any(step.advice and step.advice.text.endswith(first) for step in earlier)
    return second if was_ignored else first


def answer_phrase(run: Run, missing: str = "") -> str:
    """`missing` is what the task asks for, if no result seems to give it."""
    task = run.state.own_task
    question = task if len(task) <= _QUOTED_TASK else "see the task."
    caution = _MAY_LACK.format(missing) if missing else ""
    return _ANSWER.format(task=question) + caution + _ANSWER_FORM[run.prompt.protocol]
