"""Tells a tool that has no such thing from one that objects to the call."""

import re

from ai_sdk.core.records import ToolFinished
from ai_sdk.core.vocabulary import fold, has

_NO_SUCH = re.compile(r"(?:^|: )(?:no|unknown) \w")
_ABOUT_FORM = re.compile(r"\b(?:format\w*|malformed|invalid|must|should|expect\w*)\b")
_OPENING = 160


def found_nothing(result: ToolFinished) -> bool:
    if result.outcome != "failed":
        return result.outcome == "empty"
    opening = fold(result.observation[:_OPENING])
    return has("absence", opening) or bool(_NO_SUCH.search(opening))


def was_refused(result: ToolFinished) -> bool:
    return result.outcome in ("failed", "invalid") and not found_nothing(result)


def wants_another_form(result: ToolFinished) -> bool:
    """Whether an error objects to how the value was written, so that the call can be corrected."""
    return was_refused(result) and bool(_ABOUT_FORM.search(fold(result.observation[:_OPENING])))
