"""A value comes from the recalled example of a past run, and not from this one.

    "It has shipped", as the example's order had, when this order's status is "delayed"

A call that copies the example's subject succeeds, and returns true facts about the wrong thing.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ai_sdk.checks.arguments import leaves
from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.statements import Statement
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.messages import Message
from ai_sdk.core.outcomes import outcome_of
from ai_sdk.core.vocabulary import common_words, has, words_in

_NAME_OR_CODE = re.compile(r"[A-Z].{1,79}|(?=(?:.*\d){3}).{3,80}", re.S)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")  # "yesterday" may well be the same day again
_FIELD_NAME = re.compile(r"[\w-]+[\"']?\s*[:=]")
_SHORT_RESULT = 200


def copied_example(proposal: Proposal[Any]) -> Doubt | None:
    example = recalled.turns if (recalled := proposal.evidence.recalled) else ()
    if not example:
        return None
    if proposal.tool:
        suspects = _subjects_in(proposal.arguments, example)
    else:
        suspects = _findings_in(proposal.answer or "", example)
    for value in suspects:
        if not proposal.evidence.has(value):
            reason = f"{value} is from the example of a past run, not from this task."
            return Doubt("copied_example", reason, 0.7 if proposal.tool else 0.5)
    return None


def _subjects_in(arguments: dict[str, Any], example: Sequence[Message]) -> Iterator[str]:
    """What the example was about. Its other arguments, such as a table's name, are know-how."""
    used = " ".join(call.arguments for turn in example for call in turn.tool_calls).casefold()
    for _, leaf in leaves(arguments):
        if not isinstance(leaf, str) or not _NAME_OR_CODE.fullmatch(leaf) or _DATE.match(leaf):
            continue
        if f'"{leaf.casefold()}"' in used and _was_given(leaf.casefold(), example):
            yield leaf


def _was_given(value: str, example: Sequence[Message]) -> bool:
    """Whether its task, or a result about something in it, had the value before a call did."""
    given = example[0].content.casefold()
    calls: dict[str, str] = {}
    for message in example:
        calls |= {call.id: call.arguments.casefold() for call in message.tool_calls}
        if any(f'"{value}"' in arguments for arguments in calls.values()):
            break
        asked = re.findall(r'"([^"]{3,80})"\s*[,}]', calls.get(message.tool_call_id or "", ""))
        if any(each in given for each in asked):
            given += message.content.casefold()
    return value in given


def _findings_in(answer: str, example: Sequence[Message]) -> Iterator[str]:
    """The words that the example's tools returned as values, and that the answer asserts."""
    asserted = [
        word
        for _, clause in Statement(answer).clauses()
        if not has("negation", clause)
        for word in words_in(clause)
    ]
    found: set[str] = set()
    for message in example:
        if message.role == "tool" and outcome_of(message.content, "read") == "ok":
            values = re.findall(
                r"[:=]\s*[\"']?([^\W\d]+(?: [^\W\d]+)?)[\"']?\s*(?:[,.;}\n]|$)", message.content
            )
            is_brief = len(message.content) <= _SHORT_RESULT
            found.update(
                words_in(" ".join([*values, _FIELD_NAME.sub(" ", message.content) * is_brief]))
            )
    found = found.difference(common_words(), ("true", "false", "null", "none"))
    return (word for word in dict.fromkeys(asserted) if word in found and len(word) > 3)
