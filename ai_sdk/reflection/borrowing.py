"""Finds what a recalled example was about, so that a call which copies it can be noticed.

Such a call succeeds, and returns true facts about the wrong subject.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from ai_sdk.core.state import RunState

_NAME_OR_CODE = re.compile(r"[A-Z].|.*\d.*\d.*\d", re.S)
_LONGEST = 80


def past_subjects(state: RunState) -> set[str]:
    """The example's arguments that came from its task, or from what was looked up with those.

    Others, such as a table's name, are know-how that a new run may well use.
    """
    messages = state.recalled.messages if state.recalled else ()
    known = messages[0].content.casefold() if messages else ""
    subjects: set[str] = set()
    about_them = set()
    for message in messages:
        for call in message.tool_calls:
            if values := {it for it in names_and_codes(call.arguments) if it in known}:
                subjects |= values
                about_them.add(call.id)
        if message.tool_call_id in about_them:
            known += message.content.casefold()
    return subjects


def names_and_codes(arguments: str) -> Iterator[str]:
    with suppress(ValueError, AttributeError, RecursionError):
        for value in json.loads(arguments).values():
            if isinstance(value, str) and len(value) <= _LONGEST and _NAME_OR_CODE.match(value):
                yield value.casefold()
