"""Steps and calls written as JSON objects, in tags, or as Python."""

import re
from dataclasses import replace
from typing import Any

from ai_sdk.core.messages import Action
from ai_sdk.protocols import inputs
from ai_sdk.protocols.literals import Unreadable, read_value
from ai_sdk.protocols.names import Toolbox, squeeze
from ai_sdk.protocols.parsed import (
    ANSWER_ACTIONS,
    Parsed,
    announces_a_call,
    answered,
    made_up_observation,
    unwrapped,
)

_TOOL_KEYS = ("action", "tool", "toolname", "name", "function", "toolcalls", "functioncall")
_INPUT_KEYS = ("actioninput", "arguments", "parameters", "args", "toolinput", "input")
_THOUGHT_KEYS = ("thought", "thoughts", "reasoning")

_TAG_OR_CODE = re.compile(
    r"(?P<tag><(?:tool|function)_calls?>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]"
    r"|<invoke name=|<[|\uff5c]tool[_\u2581]call|<\|channel\|>commentary to=)"
    r"|(?P<fence>```)|`[^`\n]*+`"
)
_BETWEEN_CALLS = re.compile(
    r"(?:\[TOOL_CALLS\]|[\s,;\[\]]|```(?:json|tool_code)?|</?(?:tool|function)_calls?>|</function>"
    r"|<\|\w++\|>)*+"
)
_NAMED_CALL = re.compile(r"<function=([^<>\n]++)>\s*+|([\w.-]++)(?:\[ARGS\])?(?=[({])")
_PARAMETER = re.compile(r"<parameter=([^<>\n]++)>\n?(.*?)\n?</parameter>\s*+", re.S)


def read_object(value: Any, toolbox: Toolbox) -> Parsed:
    """What an object says, if it is a step of the JSON protocol or a call as providers write it."""
    fields = {squeeze(key): item for key, item in value.items()} if isinstance(value, dict) else {}
    thought = next((fields[key] for key in _THOUGHT_KEYS if isinstance(fields.get(key), str)), "")
    tool_key = next((key for key in _TOOL_KEYS if fields.get(key)), "")
    name = fields[tool_key] if tool_key else None
    given = next((fields[key] for key in _INPUT_KEYS if key in fields), ...)
    answer = fields.get("finalanswer", fields.get("answer") if thought else None)
    if not (name or answer or given is ...):  # beside arguments, a tool's name counts under any key
        name = next((it for it in toolbox.exact if it in fields.values()), None)
    if isinstance(name, dict | list):
        inner = [
            read_object(item, toolbox) for item in (name if isinstance(name, list) else [name])
        ]
        if all(inner):
            calls = tuple(call for parsed in inner for call in parsed.calls)
            return Parsed(thought, calls) if calls else replace(inner[0], thought=thought)
    elif isinstance(name, str) and (spec := toolbox.find(name)):
        if given is ... and tool_key == "action":
            given = _beside_the_action(value)
        if given is not ... or (len(fields) == 1 and not spec.parameters.get("required")):
            arguments = inputs.from_value(spec, None if given is ... else given)
            return Parsed(thought, (Action("", spec.name, arguments),))
    elif isinstance(name, str) and squeeze(name) in ANSWER_ACTIONS:
        answer = unwrapped(given) if answer in (None, "") and given is not ... else answer
    elif isinstance(name, str) and not inputs.is_nothing(name) and given is not ...:
        stands_for_answering = answer and not given  # such as "respond"
        if not stands_for_answering:
            return Parsed(thought, (Action("", name, inputs.from_value(None, given)),))
    if not inputs.is_nothing(str(fields.get("observation") or "")):
        raise made_up_observation()
    return Parsed(thought) if answer is None else answered(answer, thought)


def _beside_the_action(value: dict[str, Any]) -> dict[str, Any] | None:
    own = {"action", "finalanswer", "observation", *_THOUGHT_KEYS}
    return {key: item for key, item in value.items() if squeeze(key) not in own} or None


def read_tagged(text: str, limit: int, toolbox: Toolbox) -> Parsed:
    """Calls that begin before `limit` in a chat template's tags, which a server left unparsed."""
    found = next(
        (match for match in _TAG_OR_CODE.finditer(text, 0, limit) if match.lastgroup), None
    )
    if not found or not found["tag"]:
        return Parsed()
    lead = text[: found.start()]
    if not lead.rstrip(" \t").endswith(("\n", ".", "!", "\u3002")) and not announces_a_call(lead):
        return Parsed()  # a sentence that mentions the tag
    calls, _ = read_calls(text, found.start(), toolbox)
    if not calls:
        raise Unreadable("The tool call has no tool's name and JSON arguments that can be read.")
    return Parsed(lead.strip(), calls)


def read_calls(text: str, position: int, toolbox: Toolbox) -> tuple[tuple[Action, ...], int]:
    """The calls that follow one another from `position`, and where they end."""
    calls: list[Action] = []
    while gap := _BETWEEN_CALLS.match(text, position):
        position = gap.end()
        if named := _NAMED_CALL.match(text, position):
            call, position = _named_call(named, toolbox)
            calls.append(call)
        elif text.startswith("{", position):
            value, end = read_value(text, position)
            if not (more := read_object(value, toolbox).calls):
                break
            calls += more
            position = end
        else:
            break
    return tuple(calls), position


def _named_call(named: re.Match[str], toolbox: Toolbox) -> tuple[Action, int]:
    text, position, name = named.string, named.end(), named[1] or named[2]
    spec = toolbox.find(name)
    arguments: dict[str, Any] = {}
    if text.startswith("(", position):
        arguments, position = inputs.from_parentheses(spec, text, position)
    elif text.startswith("{", position):
        arguments, position = read_value(text, position)
    else:
        while parameter := _PARAMETER.match(text, position):
            key, value = parameter.groups()
            arguments[key] = inputs.typed(spec, key, value) if spec else value
            position = parameter.end()
        if not text.startswith("</function>", position):
            raise Unreadable("The tool call stops before it is complete.")
    return Action("", spec.name if spec else name, arguments), position
