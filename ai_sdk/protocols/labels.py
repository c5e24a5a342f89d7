"""Replies in the Thought / Action / Action Input / Final Answer form."""

import contextlib
import re
from dataclasses import dataclass, replace
from typing import Any

from ai_sdk.core.messages import ToolSpec
from ai_sdk.protocols import inputs
from ai_sdk.protocols.literals import Unreadable, read_value
from ai_sdk.protocols.names import Toolbox, squeeze
from ai_sdk.protocols.objects import ANSWER_ACTIONS, read_object
from ai_sdk.protocols.reading import Call, Reading, answered, made_up_observation

LABEL = re.compile(
    r"^[ \t]*+(?P<heading>\#{1,6} ?)?(?:[->*] |\d{1,2}[.)] )?(?P<bold>[*_]{0,3})"
    r"(?P<name>thoughts?|action(?: ?\d{1,3})?[ _]?input|action|observation|final[ _]?answer|answer)"
    r"(?: ?\d{1,3})?(?P<early>[*_]{0,3}) ?(?:[:\uff1a]|(?(heading)(?=\r?\n)|(?!)))"
    r"(?P<late>(?P=bold))?",
    re.I | re.M,
)
# A sentence about the model's own next move, as opposed to a value or an answer.
INTENT = re.compile(
    r"\(?(?:I(?:'ll|'m going| will| shall| need to| am going)|Let(?: me|'s)|Now,? I|Please wait"
    r"|Waiting|Once (?:I|the)|This (?:will|should))\b"
)
_RUN_ON = re.compile(r"(?<=[.!?]) +(?=(?:Action|Final Answer)(?: \d{1,3})?:)")
_INPUT_ON_ACTION_LINE = re.compile(r"(?<=[ ,;])Action(?: \d{1,3})? Input(?: \d{1,3})?:", re.I)
_NAME = re.compile(r"\[([^\[\]\n]++)\]|[^\n(\[{:]*+")
_USE_THE_TOOL = re.compile(r"(?:use |call )?(?:the )?(.*?)(?: tool| function)?", re.I)
_FENCE = re.compile(r"^[ \t]*+```", re.M)
_STOP_FRAGMENT = re.compile(
    r"\n[ *#]*+O(?:b(?:s(?:e(?:r(?:v(?:a(?:t(?:i(?:on?)?)?)?)?)?)?)?)?)?[ \d]*+\Z"
)
_OPENING_TICKS = re.compile(r"\s*+(?:```(?:json5?|python)?|`)?\s*+", re.I)
_MORE_JSON = re.compile(r"[ \t]*+(?:,[ \t]*+[\"'{]|[{\"])")
_DECORATION = " \t\r\n`*\"'.,;"


@dataclass(frozen=True, slots=True)
class _Section:
    """A label and the text up to the next; `start` is where that text begins in the reply."""

    kind: str
    text: str
    start: int
    label_start: int
    is_bold_to_the_end: bool


def kind_of(label: re.Match[str]) -> str:
    name = squeeze(label["name"])
    return "input" if name.endswith("input") else name.removesuffix("s")


def read_labelled(text: str, toolbox: Toolbox) -> Reading | None:
    """The reply's first call or its answer; what follows a call is ignored. None: no labels."""
    reading = _read(text, toolbox)
    if reading and not reading.calls and reading.answer is None:
        return _read(_RUN_ON.sub("\n", text, count=1), toolbox)
    return reading


def _read(text: str, toolbox: Toolbox) -> Reading | None:
    sections = _sections(text)
    if not sections:
        return None
    decisive = [
        n for n, it in enumerate(sections) if _is_call(it, toolbox) or it.kind == "finalanswer"
    ]
    thoughts = [text[: sections[0].label_start]]
    for index, section in enumerate(sections):
        reading = None
        if section.kind == "observation":
            raise made_up_observation()
        if section.kind == "action":
            reading = _action(text, section, sections[index + 1 : index + 2], toolbox)
        elif section.kind == "finalanswer" or (
            section.kind == "answer" and decisive[-1:] < [index]
        ):
            reading = _answer(text, section, [sections[n] for n in decisive if n > index])
        elif section.kind != "input":
            thoughts.append(section.text)
        if reading:
            return replace(reading, thought=_joined(thoughts) or reading.thought)
    return Reading(_joined(thoughts))


def _sections(text: str) -> list[_Section]:
    labels = list(LABEL.finditer(text))
    ends = [*(label.start() for label in labels[1:]), len(text)]
    return [
        _Section(
            kind_of(label),
            text[label.end() : end].strip(),
            label.end(),
            label.start(),
            bool(label["bold"] and not label["early"] and not label["late"]),
        )
        for label, end in zip(labels, ends, strict=False)
    ]


def _joined(thoughts: list[str]) -> str:
    lines = "\n".join(thoughts).splitlines()
    return "\n".join(it for it in lines if it.strip() and not _FENCE.match(it)).strip()


def _is_call(section: _Section, toolbox: Toolbox) -> bool:
    return section.kind == "action" and _tool(section.text, toolbox)[0] is not None


def _answer(text: str, section: _Section, later: list[_Section]) -> Reading:
    answer = text[section.start :].strip()
    if call := next((it for it in later if it.kind == "action"), None):
        lead = text[section.start : call.label_start].rstrip()
        if "```" not in lead and not lead.endswith(":"):  # otherwise the answer quotes a call
            raise Unreadable("You gave both a Final Answer and an Action; give only one.")
    fences = list(_FENCE.finditer(answer))
    if len(fences) % 2 and len(_FENCE.findall(text, 0, section.start)) % 2:
        answer = answer[: fences[-1].start()]  # it closes a fence around the whole reply
    return answered(answer.replace("**", "", 1) if section.is_bold_to_the_end else answer)


def _tool(text: str, toolbox: Toolbox) -> tuple[ToolSpec | None, str, int]:
    """The tool that an action names, the name as written, and where it ends."""
    line = text.partition("\n")[0]
    match = _NAME.match(line)
    assert match
    name = (match[1] or match[0]).strip(_DECORATION)
    if spec := toolbox.find(name):
        return spec, name, match.end()
    if (spec := toolbox.find(line.strip())) or len(name) > 200:
        return spec, name, len(line)
    phrase = _USE_THE_TOOL.fullmatch(name)
    return toolbox.find(phrase[1]) if phrase else None, name, match.end()


def _action(
    text: str, action: _Section, following: list[_Section], toolbox: Toolbox
) -> Reading | None:
    """The call or answer that an Action stands for, or None if it says that there is none."""
    if inputs.is_nothing(action.text.strip(_DECORATION)) or action.text.lower().startswith("none "):
        return None
    rest = text[_skip_ticks(text, action.start) :]
    if rest.startswith("{"):
        reading = read_object(read_value(rest)[0], toolbox)
        if not reading or (not reading.calls and reading.answer is None):
            raise Unreadable("The Action names no tool.")
        return reading
    line = rest.partition("\n")[0]
    given = next((text[it.start :] for it in following if it.kind == "input"), None)
    if (inline := _INPUT_ON_ACTION_LINE.search(line)) and not re.search(
        r"[(\[{]", line[: inline.start()]
    ):
        line, given = line[: inline.start()], rest[inline.end() :]
    spec, name, end = _tool(line, toolbox)
    rest = rest[end:] if line[end:].strip(_DECORATION) or given is None else ""
    if not spec and squeeze(name) in ANSWER_ACTIONS:
        return _finish(rest, given, toolbox)
    if not spec and (not name or (" " in name and given is None)):
        raise Unreadable("The Action must be just the name of a tool.")
    if given is not None and (_until_label(given) or not rest):
        arguments = _input(spec, given, toolbox)
    else:
        arguments = _inline_input(spec, rest, toolbox)
    return Reading(calls=(Call(spec.name if spec else name, arguments),))


def _finish(rest: str, given: str | None, toolbox: Toolbox) -> Reading | None:
    """Reads `Finish[x]`, `Final Answer: x`, and `Final Answer` with x as the Action Input."""
    if rest.startswith(("[", "(")):
        text = _bracketed(rest)
        if rest.startswith("["):
            return answered(text)
    else:
        text = (rest.removeprefix(":") if given is None else given).strip()
        label = LABEL.search(text)
        if not text or (label and kind_of(label) in ("finalanswer", "observation")):
            return None
    if text.startswith(("{", '"')):
        value, end = read_value(text)
        if isinstance(value, dict) and [*map(squeeze, value)] in (["answer"], ["finalanswer"]):
            return answered(*value.values())
        if end == len(text):
            return answered(value)
    return answered(text)


def _inline_input(spec: ToolSpec | None, rest: str, toolbox: Toolbox) -> dict[str, Any]:
    """The arguments that follow the tool's name, as in `search[x]` and `search(query="x")`."""
    if rest.startswith("("):
        with contextlib.suppress(Unreadable):
            return inputs.from_parentheses(spec, rest, 0)[0]
        return inputs.from_text(spec, _bracketed(rest))
    if rest.startswith("["):
        inner = _bracketed(rest)
        return (inputs.from_text if inner.startswith("{") else inputs.from_bare)(spec, inner)
    if rest.startswith(":") or rest.startswith("{", _skip_ticks(rest, 0)):
        return _input(spec, rest.removeprefix(":"), toolbox)
    return inputs.from_bare(spec, "")


def _input(spec: ToolSpec | None, rest: str, toolbox: Toolbox) -> dict[str, Any]:
    """The arguments at the start of `rest`. JSON ends where it ends, whatever labels it holds."""
    start = _skip_ticks(rest, 0)
    if not rest.startswith("{", start):
        return inputs.from_text(spec, _bare_value(rest))
    arguments, end = read_value(rest, start)
    if _MORE_JSON.match(rest, end):
        raise Unreadable("The Action Input must be one JSON object.")
    if spec and arguments.keys().isdisjoint(spec.parameters.get("properties") or arguments):
        whole_call = read_object(arguments, toolbox)
        if whole_call and [call.tool for call in whole_call.calls] == [spec.name]:
            return whole_call.calls[0].arguments
    return dict(arguments)


def _bare_value(rest: str) -> str:
    if rest.lstrip().startswith("```"):
        opening = rest.index("```")
        if (closing := rest.find("```", opening + 3)) < 0:
            raise Unreadable("The Action Input stops inside a code block.")
        return inputs.unfenced(rest[opening : closing + 3])
    lines = _until_label(rest).splitlines()
    for number, line in enumerate(lines[1:], 1):
        if INTENT.match(line) or line.strip() == "```":
            lines = lines[:number]
            break
    text = "\n".join(lines).strip()
    if "\n\n" in text:  # either the value goes on, or a remark follows it
        raise Unreadable("It is not clear where the Action Input ends; write it as a JSON object.")
    return inputs.unfenced(text)


def _until_label(rest: str) -> str:
    label = LABEL.search(rest, 1)
    return _STOP_FRAGMENT.sub("", rest[: label.start() if label else None].rstrip()).strip()


def _skip_ticks(text: str, position: int) -> int:
    ticks = _OPENING_TICKS.match(text, position)
    return ticks.end() if ticks else position


def _bracketed(text: str) -> str:
    """What stands between the bracket that opens `text` and its partner."""
    depth = 0
    for bracket in re.finditer(r"[()]" if text[0] == "(" else r"[\[\]]", text):
        depth += 1 if bracket[0] == text[0] else -1
        if not depth:
            return text[1 : bracket.start()].strip()
    raise Unreadable("The Action stops before its closing bracket.")
