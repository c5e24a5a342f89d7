"""What became of a call. Many tools report a failure without raising, and only this reads it."""

import json
import re
from typing import Any, Literal

from ai_sdk.core.vocabulary import fold, has, kinds_of_action, pattern

Outcome = Literal["ok", "empty", "failed", "invalid", "denied", "held", "unknown"]
Effect = Literal["read", "write", "undeclared"]

_SHORT = 160  # characters; further in, "not found" is more likely part of what was found
_OPENING = 40
_LONGEST_MESSAGE = 400
_QUOTED_OR_PATH = re.compile(r"\"[^\"]*\"|(?<!\w)'[^']*'|\S+[/\\_@]\S+")
_LONGEST_PARSED = 8_000  # a longer result is data
_ERROR_OPENING = re.compile(
    r"\W{0,3}(?:(?:\w{0,40}error|\w{0,40}exception|failed|failure|fatal|invalid \w+)\s*[:!]"
    r"|failed to |traceback \(|(?:http(?:/[\d.]+)?|status(?: code)?:?) [45]\d\d\b"
    r"|[45]\d\d:? (?:not allowed|permission|you "
    r"|bad|unauth|forbidden|conflict|too many|internal|service|gateway)"
    r"|error (?:\d|code|in |while|when|occurred|from|(?!handling|logging|reporting)\w{1,20}ing\b))"
)
_EXIT_STATUS = re.compile(
    r"\b(?:exit(?:ed with)?|return)[ _]?(?:code|status)?[ :=]+(-?\d+)\W*$", re.M
)
_NO_THINGS = re.compile(
    r"^unknown \w|\bno (?!errors|issues|problems)(?:\w+ ){1,3}(?:found|named|called|titled|matches)"
)
_NOTHING = ("", "null", "none", "{}")
_NO_ITEMS = ("[]", "n/a", "unknown", "nothing")
_FLAGS = ("ok", "success", "succeeded", "successful")
_ERRORS = ("error", "errors", "err", "errcode", "errorcode", "iserror", "errormessage")
_EXIT_CODES = ("exitcode", "returncode", "exitstatus")
_HTTP_CODES = ("statuscode", "httpstatus", "status", "code")
_ENVELOPES = ("data", "result", "response", "body")
_RECORD_KEYS = ("id", "number", "url")
_EXPLANATIONS = ("reason", "message", "detail")
_STATUSES = ("status", "state", "result", "outcome", "estado", "statut", "resultado")


def outcome_of(result: str, effect: Effect = "undeclared", tool: str = "") -> Outcome:
    """The outcome of a call of `tool` that returned this text.

    A status of "failed" is a write's own failure, but only data when it was looked up.
    """
    text = result.strip()
    opening = fold(text[:_SHORT])
    if opening in _NOTHING:
        return "empty" if effect == "read" else "ok"
    if opening in _NO_ITEMS:
        return "ok" if effect == "write" else "empty"
    if text[0] in '{["' and len(text) <= _LONGEST_PARSED:
        try:
            return _outcome_of_json(json.loads(text), effect, tool)
        except (ValueError, RecursionError):
            pass
    return _outcome_of_words(text, opening, effect)


def is_pending(result: str) -> bool:
    """Whether a result says that some work is still under way."""
    folded = fold(result[:_LONGEST_PARSED]).replace("_", " ")
    statuses = re.findall(r"(?:status|state|phase)\W{1,5}([\w ]{1,30})", folded)
    is_unfinished = re.search(r"(?:done|ready|finished|completed?)\W{1,4}false", folded)
    return bool(is_unfinished) or has("pending", " ".join([folded[:_SHORT], *statuses]))


def _outcome_of_words(text: str, opening: str, effect: Effect) -> Outcome:
    if _ERROR_OPENING.match(opening):
        return "failed"
    if effect != "read" and (exits := _EXIT_STATUS.findall(f"{opening}\n{fold(text[-_SHORT:])}")):
        return "failed" if int(exits[-1][:9]) else "ok"
    is_short = len(text) <= _SHORT
    absence = pattern("absence").search(opening) or _NO_THINGS.search(opening)
    is_quoted = absence and effect == "write" and has("done", opening[: absence.start()])
    if absence and not is_quoted and (is_short or absence.start() < _OPENING):
        return "failed" if effect == "write" else "empty"
    if (
        effect == "write"
        and "\n" not in text[:_LONGEST_MESSAGE].rstrip()
        and len(text) <= _LONGEST_MESSAGE
    ):
        return "failed" if opening == "false" or _refuses(opening, "apology") else "ok"
    return "failed" if effect != "read" and is_short and _refuses(opening) else "ok"


def _refuses(opening: str, *lists: str) -> bool:
    """A refusal that follows a report of success, or stands in quotes, is about something else."""
    own_words = pattern("idiom").sub(" ", _QUOTED_OR_PATH.sub(" ", opening))
    refusal = pattern("refusal", "objection", *lists).search(own_words)
    return refusal is not None and not has("done", own_words[: refusal.start()])


def _outcome_of_json(value: Any, effect: Effect, tool: str) -> Outcome:
    if isinstance(value, str):
        return _outcome_of_words(value, fold(value[:_SHORT]), effect)
    if not isinstance(value, dict):
        return "ok"
    fields = {name.lower().replace("_", ""): item for name, item in value.items()}
    is_record = effect == "read" and len(fields) > 3  # such as a job, with the error that it had
    if not is_record and any(_reports_failure(*field, effect, tool) for field in fields.items()):
        return "failed"
    if effect != "read" and _denies_the_deed(fields, tool):
        return "failed"
    values = list(fields.values())
    if effect == "write" and len(values) == 2 and values[0] is False and " " in str(values[1]):
        return "failed"  # a flag and a message, whatever they are called
    fields.pop("columns", None)  # a table's header
    lists = [item for item in fields.values() if isinstance(item, list)]
    has_content = any(item and isinstance(item, str | list | dict) for item in fields.values())
    is_empty = fields.get("found") is False or (lists and not has_content)
    return "empty" if is_empty and effect != "write" else "ok"


def _denies_the_deed(fields: dict[str, Any], tool: str) -> bool:
    """{"sent": false} does. In the record of a new invoice, "paid": false is only its state."""
    undone = [name for name in fields if fields[name] is False and pattern("done").fullmatch(name)]
    is_record = any(name.endswith(_RECORD_KEYS) and name not in undone for name in fields)
    if is_record and not fields.keys() & _EXPLANATIONS:
        return any(kinds_of_action(name) & kinds_of_action(tool) for name in undone)
    return bool(undone)


def _reports_failure(name: str, value: Any, effect: Effect, tool: str) -> bool:
    if name in _FLAGS:
        return value is False
    if name in _ERRORS:
        is_count = name == "errors" and isinstance(value, int)
        return bool(value) and not is_count and value not in ("0", "none", "ok")
    if name in _ENVELOPES and isinstance(value, dict):
        return effect != "read" and _outcome_of_json(value, effect, tool) == "failed"
    if isinstance(value, int) and not isinstance(value, bool):
        is_http_error = name in _HTTP_CODES and 400 <= value < 600
        return effect != "read" and (is_http_error or (name in _EXIT_CODES and value != 0))
    if name in _STATUSES and isinstance(value, str):
        status = fold(value[:_OPENING])
        if effect == "read":
            return status == "error"
        return pattern("failed_status", "refusal", "objection").match(status) is not None
    return False
