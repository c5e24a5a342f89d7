"""What follows "Action:" and "Action Input:"."""

import re
from typing import Any

from ai_sdk.core.messages import Action, ToolSpec
from ai_sdk.protocols import inputs
from ai_sdk.protocols.literals import Unreadable, read_value
from ai_sdk.protocols.names import Toolbox, squeeze
from ai_sdk.protocols.objects import read_object
from ai_sdk.protocols.parsed import (
    ANSWER_ACTIONS,
    INTENT,
    LABEL,
    Parsed,
    answered,
    kind_of,
    unwrapped,
)

_DECORATION = " \t\r\n`*\"'.,;"
_LONGEST_NAME = 200
_OPENING_TICKS = re.compile(r"^\s*+(?:```(?:json5?|python)?|`|\*\*(?=\{))?\s*+", re.I)
_NAME = re.compile(r"\[[^\[\]]++\]|[^(\[{:]*+")
_NO_ACTION = re.compile(r"\W*+(?:none|n/a|no action|no tool)\b", re.I)
_USE_THE_TOOL = re.compile(r"^(?:use |call )?(?:the )?| (?:tool|function)$", re.I)
_INPUT_ON_THE_LINE = re.compile(r"([^(\[{\n]*?)Action(?: \d{1,3})? Input(?: \d{1,3})?:", re.I)
_INPUT_BY_ANOTHER_NAME = re.compile(r"\s*+(?:(?:Tool )?Input|Arguments|Args|Parameters)?:", re.I)
_MORE_JSON = re.compile(r"[ \t]*+(?:,[ \t]*+[\"'{]|[{\"])")
_AFTER_A_VALUE = re.compile(
    rf"\n[ \t]*+(?:{INTENT.pattern}|```\s*+\Z|<tool_res|(?:Tool )?(?i:result|output|response):)"
    r"|<\|\w++\|>\Z"
)
_GOES_ON = re.compile(r"[ \t]*+(?:[)\]]|[-+*/^%]++[ \t]*+[\d(])")
_LABEL_INSIDE = re.compile(r" (?:Observation|Final Answer):")


def names_a_tool(action: str, toolbox: Toolbox) -> bool:
    return _tool(action.partition("\n")[0], toolbox)[0] is not None


def read_action(action: str, given: str | None, toolbox: Toolbox) -> Parsed:
    """The call or answer in the text after "Action:"; `given` is that after "Action Input:"."""
    action = _OPENING_TICKS.sub("", action, count=1)
    if action.startswith("{"):
        if parsed := read_object(read_value(action)[0], toolbox):
            return parsed
        raise Unreadable("The Action names no tool.")
    if LABEL.match(action) and not action.lower().startswith(("final", "answer")):
        return Parsed()
    if inline := _INPUT_ON_THE_LINE.match(action):
        action, given = inline[1], action[inline.end() :]
    spec, name, end = _tool(action.partition("\n")[0], toolbox)
    if not spec:
        if squeeze(name) in ANSWER_ACTIONS:
            return _finish(action[end:], given)
        if inputs.is_nothing(name) or _NO_ACTION.match(name):
            return Parsed()
        if " " in name and given is None:
            raise Unreadable("The Action must be just the name of a tool.")
    if given is not None and _until_label(given):
        arguments = _input(spec, given, toolbox)
    else:
        arguments = _input_after_name(spec, action[end:], toolbox)
    return Parsed(calls=(Action("", spec.name if spec else name, arguments),))


def _tool(line: str, toolbox: Toolbox) -> tuple[ToolSpec | None, str, int]:
    """The tool that a line names, the name as written, and where it ends."""
    line = line[:_LONGEST_NAME]
    if spec := toolbox.exact.get(line.strip()):  # a name may hold brackets and colons
        return spec, spec.name, len(line)
    written = _NAME.findall(line)[0]
    name = written.strip(f"{_DECORATION}[]")
    return toolbox.find(name) or toolbox.find(_USE_THE_TOOL.sub("", name)), name, len(written)


def _finish(rest: str, given: str | None) -> Parsed:
    """Reads `Finish[x]`, `Final Answer: x`, and `Final Answer` with x as the Action Input."""
    if rest.startswith("["):
        return answered(_bracketed(rest))
    if rest.startswith("("):
        text = _bracketed(rest)
    else:
        text = (rest.removeprefix(":") if given is None else given).strip()
        if (label := LABEL.search(text)) and kind_of(label) in ("finalanswer", "observation"):
            return Parsed()  # the answer has a label of its own
    if text.startswith(("{", '"')):
        value, end = read_value(text)
        if end == len(text) or unwrapped(value) is not value:
            return answered(unwrapped(value))
    return answered(text)


def _input_after_name(spec: ToolSpec | None, rest: str, toolbox: Toolbox) -> dict[str, Any]:
    """Reads `search[x]`, `search(query="x")`, `search: x`, `search {...}` and a lone name."""
    if rest.startswith("("):
        try:
            arguments, end = inputs.from_parentheses(spec, rest, 0)
        except Unreadable:
            return inputs.from_text(spec, _bracketed(rest))
        _check_end(rest, end)
        return arguments
    if rest.startswith("["):
        inner = _bracketed(rest)
        return (inputs.from_text if inner.startswith("{") else inputs.from_bare)(spec, inner)
    if colon := _INPUT_BY_ANOTHER_NAME.match(rest):
        return _input(spec, rest[colon.end() :], toolbox)
    if _OPENING_TICKS.sub("", rest, count=1).startswith("{"):
        return _input(spec, rest, toolbox)
    return inputs.from_bare(spec, "")


def _input(spec: ToolSpec | None, text: str, toolbox: Toolbox) -> dict[str, Any]:
    unticked = _OPENING_TICKS.sub("", text, count=1)
    if not unticked.startswith("{"):
        return inputs.from_text(spec, _bare_value(text))
    arguments, end = read_value(unticked)
    if _MORE_JSON.match(unticked, end):
        raise Unreadable("The Action Input must be one JSON object.")
    if spec and arguments.keys().isdisjoint(spec.parameters.get("properties") or arguments):
        whole_call = read_object(arguments, toolbox).calls
        if [call.tool for call in whole_call] == [spec.name]:
            return whole_call[0].arguments
    return dict(arguments)


def _bare_value(text: str) -> str:
    if text.lstrip().startswith("```"):
        closing = text.find("```", text.index("```") + 3)
        if closing < 0:
            raise Unreadable("The Action Input stops inside a code block.")
        return inputs.unfenced(text[: closing + 3])
    value = _AFTER_A_VALUE.split(_until_label(text), maxsplit=1)[0].strip()
    if "\n\n" in value or _LABEL_INSIDE.search(value):  # the value goes on, or a remark follows
        raise Unreadable("It is not clear where the Action Input ends.")
    return inputs.unfenced(value)


def _until_label(text: str) -> str:
    label = LABEL.search(text, 1)
    text = text[: label.start() if label else None].replace("\r\n", "\n").rstrip()
    before, newline, last = text.rpartition("\n")
    is_stop_fragment = newline and "Observation".startswith(last.strip(" *#0123456789") or "?")
    return (before if is_stop_fragment else text).strip()


def _bracketed(text: str) -> str:
    """What stands between the bracket that opens `text` and its partner."""
    depth = 0
    for bracket in re.finditer(r"[()]" if text[0] == "(" else r"[\[\]]", text):
        depth += 1 if bracket[0] == text[0] else -1
        if not depth:
            _check_end(text, bracket.end())
            return text[1 : bracket.start()].strip()
    raise Unreadable("The Action stops before its closing bracket.")


def _check_end(text: str, end: int) -> None:
    if _GOES_ON.match(text, end):  # as in `calculator(1 + 2) * 3`
        raise Unreadable("The Action goes on after its closing bracket.")
