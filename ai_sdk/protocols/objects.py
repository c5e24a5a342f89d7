"""Steps and calls written as JSON objects, in tags, or as Python."""

import re
from dataclasses import replace
from typing import Any

from ai_sdk.protocols import inputs
from ai_sdk.protocols.literals import Unreadable, read_value
from ai_sdk.protocols.names import Toolbox, squeeze
from ai_sdk.protocols.reading import Call, Reading, answered, made_up_observation

ANSWER_ACTIONS = frozenset({"finalanswer", "finish", "answer"})
CALL_TAGS = r"<tool_calls?>|<function_calls?>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]"

_TOOL_KEYS = ("action", "tool", "toolname", "name", "function")
_INPUT_KEYS = ("actioninput", "arguments", "parameters", "args", "toolinput", "input")
_THOUGHT_KEYS = ("thought", "thoughts", "reasoning")

_TAG_OR_CODE = re.compile(rf"({CALL_TAGS})|`[^`\n]*+`(?!`)|```")
_BETWEEN_CALLS = re.compile(
    r"(?:\s++|[,;\[\]]|```(?:json)?|</?(?:tool|function)_calls?>|</function>|<\|\w++\|>"
    r"|(?<=\[)TOOL_CALLS\])*+"
)
_NAMED_CALL = re.compile(r"<function=([^<>\n]++)>\s*+|([\w.-]++)\s*+(?:\[ARGS\])?(?=[({])")
_PARAMETER = re.compile(r"\s*+<parameter=([^<>\n]++)>(.*?)</parameter>\s*+", re.S)


def read_object(value: Any, toolbox: Toolbox) -> Reading | None:
    """What an object says, if it is a step of the JSON protocol or a call as providers write it."""
    if not isinstance(value, dict):
        return None
    fields = {squeeze(key): item for key, item in value.items()}
    thought = next((fields[key] for key in _THOUGHT_KEYS if isinstance(fields.get(key), str)), "")
    name = next((fields[key] for key in _TOOL_KEYS if fields.get(key)), None)
    input_key = next((key for key in _INPUT_KEYS if key in fields), "")
    if isinstance(name, dict):
        inner = read_object({"arguments": None, **name}, toolbox) if len(name) == 1 else None
        inner = inner or read_object(name, toolbox)
        return inner and replace(inner, thought=thought or inner.thought)
    answer = fields.get("finalanswer", fields.get("answer") if thought else None)
    if isinstance(name, str) and (input_key or "action" in fields):
        spec = toolbox.find(name)
        if not spec and squeeze(name) in ANSWER_ACTIONS:
            answer = fields.get(input_key) if answer is None else answer
        elif spec or ((input_key or thought) and not inputs.is_nothing(name)):
            given = fields[input_key] if input_key else _beside_the_action(value)
            arguments = inputs.from_value(spec, given)
            return Reading(thought, (Call(spec.name if spec else name, arguments),))
    if answer is None:
        return Reading(thought) if thought or "finalanswer" in fields else None
    if fields.get("observation"):
        raise made_up_observation()
    return answered(answer, thought)


def _beside_the_action(value: dict[str, Any]) -> dict[str, Any] | None:
    own = {"action", "finalanswer", "observation", *_THOUGHT_KEYS}
    return {key: item for key, item in value.items() if squeeze(key) not in own} or None


def read_tagged(text: str, toolbox: Toolbox) -> Reading | None:
    """Calls in a chat template's own tags, which the server should have parsed."""
    tag = next((it for it in _TAG_OR_CODE.finditer(text) if it[1] or it[0] == "```"), None)
    if not tag or not tag[1]:
        return None
    before = text[: tag.start()]
    if before.rstrip(" \t")[-1:] not in ("", "\n", ".", "!"):  # a sentence that mentions the tag
        return None
    calls, _ = read_calls(text, tag.start(), toolbox)
    if not calls:
        raise Unreadable("The tool call has no tool name and arguments.")
    return Reading(before.strip(), calls)


def read_calls(text: str, position: int, toolbox: Toolbox) -> tuple[tuple[Call, ...], int]:
    """The calls that follow one another from `position`, and where they end."""
    calls: list[Call] = []
    while gap := _BETWEEN_CALLS.match(text, position):
        position = gap.end()
        if named := _NAMED_CALL.match(text, position):
            call, position = _named_call(named, toolbox)
            calls.append(call)
        elif text.startswith("{", position):
            value, end = read_value(text, position)
            reading = read_object(
                {"arguments": None, **value} if len(value) == 1 and "<" in gap[0] else value,
                toolbox,
            )
            if not reading or not reading.calls:
                break
            calls += reading.calls
            position = end
        else:
            break
    return tuple(calls), position


def _named_call(named: re.Match[str], toolbox: Toolbox) -> tuple[Call, int]:
    text, position, name = named.string, named.end(), named[1] or named[2]
    spec = toolbox.find(name)
    arguments: dict[str, Any] = {}
    if text.startswith("(", position):
        arguments, position = inputs.from_parentheses(spec, text, position)
    elif text.startswith("{", position):
        arguments, position = read_value(text, position)
    else:
        while parameter := _PARAMETER.match(text, position):
            key, value = parameter[1], parameter[2].removeprefix("\n").removesuffix("\n")
            arguments[key] = inputs.typed(spec, key, value) if spec else value
            position = parameter.end()
        if not text.startswith("</function>", position):
            raise Unreadable("The tool call stops before it is complete.")
    return Call(spec.name if spec else name, arguments), position
