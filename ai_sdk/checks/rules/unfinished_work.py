"""The answer only announces the work, or writes a call out instead of making it.

    "The next step is to create the task."

Nothing happens after an answer, so a user would wait in vain.
"""

import re
from typing import Any

from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.statements import Statement
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.vocabulary import has, pattern, words_in
from ai_sdk.runtime.effects import effect_of

_REACH = 3  # words from "I will" to the verb
_LAST_SENTENCES, _LAST_CHARACTERS = 3, 6_000
_WRITTEN_CALL = re.compile(
    r"(?<![\w.-])([\w.-]{1,64})"  # a name
    r"""(?:[\s:`*,"(]|json|arguments){0,16}[({]\s{0,12}"""  # what leads to its arguments
    r""""?\w{1,64}"? ?[:=] ?["'\d\[]"""  # the first of them, with a value
)


def unfinished_work(proposal: Proposal[Any]) -> Doubt | None:
    answer = proposal.statement
    if answer is None or not proposal.tools or answer.asks:
        return None
    if not (_announces_a_call(answer) or _writes_out_a_call(proposal)):
        return None
    if any(call.worked and call.effect != "read" for call in proposal.evidence.calls):
        return None
    return Doubt("unfinished_work", "The answer announces a step instead of taking it.", 0.6)


def _writes_out_a_call(proposal: Proposal[Any]) -> bool:
    """As in `send_email {"to": ...}`. A task that names the tool may be asking how it is used."""
    return any(
        name in proposal.tools
        and effect_of(proposal.tools[name]) == "write"
        and name not in proposal.task
        and all(call.tool != name for call in proposal.evidence.calls)
        for name in _WRITTEN_CALL.findall((proposal.answer or "")[-_LAST_CHARACTERS:])
    )


def _announces_a_call(answer: Statement) -> bool:
    for sentence in answer.sentences[-_LAST_SENTENCES:]:
        for match in pattern("intent", language=answer.language).finditer(sentence):
            following = " ".join(words_in(sentence[match.end() :])[:_REACH])
            is_open = has("negation", following, answer.language) or has("offer", sentence)
            if not is_open and pattern("do", "writes", "look", language=answer.language).search(
                following
            ):
                return True
    return False
