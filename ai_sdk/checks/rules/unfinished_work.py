"""The answer only announces the work, or gives back the words that were to be sent.

    "The next step is to create the task."

Nothing happens after an answer, so a user would wait in vain.
"""

import re
from typing import Any

from ai_sdk.checks.actions import writing_tools
from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.statements import Statement
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.vocabulary import fold, has, pattern, words_in

_REACH = 3  # words from "I will" to the verb
_LAST_SENTENCES, _LAST_CHARACTERS = 3, 6_000
_SHORTEST_COPY = 5  # words
_WRITTEN_CALL = re.compile(
    r"(?<![\w.-])([\w.-]{1,64})"  # a name
    r"""(?:[\s:`*,"(]|json|arguments){0,16}[({]\s{0,12}"""  # what leads to its arguments
    r""""?\w{1,64}"? ?[:=] ?["'\d\[]"""  # the first of them, with a value
)


def unfinished_work(proposal: Proposal[Any]) -> Doubt | None:
    answer = proposal._statement
    if answer is None or not proposal._run.agent.tools or answer.asks:
        return None
    if any(attempt.worked for attempt in proposal._attempts):
        return None
    is_a_thought = answer.text.lstrip().startswith("thought:")
    if is_a_thought or _announces_a_call(answer) or _writes_out_a_call(proposal):
        return Doubt("unfinished_work", "The answer announces a step instead of taking it.", 0.6)
    copied = fold(proposal.answer or "").strip()
    is_copy = len(words_in(copied)) >= _SHORTEST_COPY and copied in fold(proposal.task)
    if is_copy and Statement(proposal.task).has("messaging"):
        return Doubt("unfinished_work", "The answer is the text that was to be sent.", 0.6)
    return None


def _writes_out_a_call(proposal: Proposal[Any]) -> bool:
    """As in `send_email {"to": ...}`. A task that names the tool may be asking how it is used."""
    names = {tool.name for tool in writing_tools(proposal._run) if tool.name not in proposal.task}
    untried = names - {attempt.action.tool for attempt in proposal._attempts}
    ending = (proposal.answer or "")[-_LAST_CHARACTERS:]
    return bool(untried) and not untried.isdisjoint(_WRITTEN_CALL.findall(ending))


def _announces_a_call(answer: Statement) -> bool:
    for sentence in answer.sentences[-_LAST_SENTENCES:]:
        for match in pattern("intent", language=answer.language).finditer(sentence):
            following = " ".join(words_in(sentence[match.end() :])[:_REACH])
            is_open = has("negation", following, answer.language) or has("offer", sentence)
            if not is_open and pattern("do", "look", language=answer.language).search(following):
                return True
    return False
