"""Tells from an observation whether a call got nowhere. Many tools say so without raising."""

import re
from typing import Literal

from ai_sdk.core.records import ToolFinished

_ERROR = re.compile(
    r"\W{0,3}(?:(?:\w{0,40}error|exception|failed|failure|invalid \w+)\s*[:!]|failed to "
    r"|error (?:\d|code|in |while|when|occurred|from|(?!handling|logging|reporting)\w{1,20}ing\b)"
    r"|traceback \(|error[\"']\s*:\s*(?!null|none|false|0|\"\"|''|\[\]|\s))",
    re.I,
)
_NOTHING = re.compile(r"\[\s*\]|\{\s*\}|n/a|unknown|nothing", re.I)
_NOT_FOUND = re.compile(
    r"\b(?:not found|(?:could|can|did) ?n[o']t (?:be )?(?:find|found)|unable to find|nothing found"
    r"|does(?: not|n't) exist|no (?:more )?(?:such|match\w*|results?|records?|entry|entries|data)\b"
    r"|no (?!errors|issues|problems)(?:\w+ ){1,3}(?:found|named|called|titled|matches))"
    r"|^unknown \w",
    re.I,
)
_NO_SUCH = re.compile(r"(?:^|: )(?:no|unknown) \w", re.I)
_ADMISSION = re.compile(
    r"\b(?:not|no(?! problem| worries)|none|nothing|cannot|unable|unknown|sorry|unfortunately|0"
    r"|zero|empty|denied|declined|failed|error|issue|(?<!no )problem|insufficient|unavailable"
    r"|missing|nichts?|kein\w*|pas|aucun\w*|non|não|niet|geen|nie|inte|ikke)\b|n['\u2019]t\b"
    r"|\b\u043d\u0435\u0442?\b|[不没沒未无無없]|ない|ません",
    re.I,
)
_ABOUT_FORM = re.compile(r"\b(?:format\w*|malformed|invalid|must|should|expect\w*)\b", re.I)
_ABSENCE = re.compile(
    r"\b(?:unknown|no (?:information|record|data)|not (?:be )?(?:found|known|recorded)"
    r"|(?:unable to|(?:could|can) ?n[o']t) (?:find|determine))\b",
    re.I,
)
_OPENING = 40  # further in, "not found" is more likely part of what was found
_SHORT = 160


def setback_in(result: ToolFinished) -> Literal["error", "dead end"] | None:
    text = result.observation.strip()
    if result.is_error or _ERROR.match(text):
        return "error"
    found = _NOT_FOUND.search(text, 0, _SHORT)
    is_dead_end = found and (len(text) <= _SHORT or found.start() < _OPENING)
    return "dead end" if is_dead_end or _NOTHING.fullmatch(text) else None


def found_nothing(result: ToolFinished) -> bool:
    """Whether a setback says that there is no such thing, rather than that the call was wrong."""
    opening = result.observation[:_SHORT]
    is_named_so = _NOT_FOUND.search(opening) or _NO_SUCH.search(opening)
    return setback_in(result) in (("error", "dead end") if is_named_so else ("dead end",))


def was_refused(result: ToolFinished) -> bool:
    """Whether a setback says that the call was wrong."""
    return setback_in(result) is not None and not found_nothing(result)


def wants_another_form(result: ToolFinished) -> bool:
    """Whether an error objects to how the value was written, so that the call can be mended."""
    return was_refused(result) and bool(_ABOUT_FORM.search(result.observation, 0, _SHORT))


def claims_absence(answer: str) -> bool:
    return _ABSENCE.search(answer) is not None


def admits_setback(answer: str) -> bool:
    """Whether the answer has a word with which one says that something did not work."""
    return _ADMISSION.search(answer) is not None
