"""Telling which form a reply's text is in. Models slip from the one asked for into others."""

import itertools
import re
from dataclasses import dataclass, replace

from ai_sdk.protocols.actions import names_a_tool, read_action
from ai_sdk.protocols.inputs import is_nothing, unfenced
from ai_sdk.protocols.literals import Unreadable, read_value
from ai_sdk.protocols.names import Toolbox
from ai_sdk.protocols.objects import read_calls, read_object, read_tagged
from ai_sdk.protocols.parsed import (
    INTENT,
    LABEL,
    Parsed,
    announces_a_call,
    answered,
    kind_of,
    leaves_bold_open,
    made_up_observation,
)

_OBJECT = r"""(?=\{\s*+(?:["'\u201c{]|//|\w++\s*+:))"""
_OBJECT_ON_ITS_LINE = re.compile(rf"^[ \t]*+(?:`{{1,3}}(?:json)? ?|\[)?{_OBJECT}", re.I | re.M)
_OBJECT_AFTER_A_SENTENCE = re.compile(
    rf"{_OBJECT_ON_ITS_LINE.pattern}|[:.!](?P<inline>) ++(?:`{{1,3}}(?:json)? ?)?{_OBJECT}",
    re.I | re.M,
)
_LINE_ENDS = re.compile(r"[ \t\r.`]*+(?:\n|\Z)")
_STEP_OBJECT = re.compile(r"""[{,]\s*+["']?(?:thought|final_answer|action_input)["']?\s*+:""")

_CALL_BEGINS = re.compile(
    r"""^(?:```(?:json|tool_code)?\s{0,9})?(?:\[\s{0,9})?(?:([\w.-]++)\((?=[)"'{]|\w++=)|\{)""",
    re.M,
)
_MADE_UP_RESULT = re.compile(r"<(?:tool|function)_(?:response|result|output)s?>", re.I)
_TOOL_NAME = re.compile(r"""["'](?:name|action|tool)["']\s*+:\s*+["']([^"'\n]++)["']""")
_MAX_LABELS = 100
_RUN_ON = re.compile(
    r"(?:(?<=[.!?]) ++|(?<=\u3002))(?=(?:Action|Observation|Final Answer)(?: \d{1,3})?:)"
    r"| (?=Action: [\w.-]++ Action Input:)"
)
_QUOTES = re.compile(r"```|:[ \t\r]*+\n")  # what follows is shown, and not meant
_FENCE = re.compile(r"^[ \t]*+```", re.M)


def read_step(text: str, toolbox: Toolbox) -> Parsed:
    """The first call or answer in a reply that was asked for in the text or JSON protocol."""
    if not toolbox.exact and not _is_a_step(text):
        return Parsed(answer=text)
    if (bare := unfenced(text)).startswith("<"):  # a call's tags, with a fence around them
        text = bare
    label = next((mark for mark in LABEL.finditer(text) if kind_of(mark) != "thought"), None)
    limit = label.start() if label else len(text)
    # A thought that leads up to an Action may show other calls on the way.
    may_precede = not (label and kind_of(label) == "action" and LABEL.search(text, 0, limit))
    if may_precede:
        first = _OBJECT_AFTER_A_SENTENCE.search(text, 0, limit)
        tagged = read_tagged(text, first.end() if first else limit, toolbox)
        parsed = tagged or _first_object(text, limit, toolbox)
        if parsed:
            named = LABEL.match(parsed.thought)
            return replace(parsed, thought=parsed.thought[named.end() if named else 0 :].strip())
    return read_labelled(text, toolbox)


def _is_a_step(text: str) -> bool:
    """Whether the reply of an agent without tools keeps to a protocol, rather than being prose."""
    first = _OBJECT_ON_ITS_LINE.search(text)
    return bool(
        LABEL.match(unfenced(text))
        or any(kind_of(label) == "finalanswer" for label in LABEL.finditer(text))
        or (first and _STEP_OBJECT.search(text, first.end()))
    )


def _first_object(text: str, limit: int, toolbox: Toolbox) -> Parsed:
    """The first step that begins before `limit`.

    One with more words after it on its line may be quoted. It counts only if it is whole, with
    its thought, and there is no other.
    """
    pattern = _OBJECT_AFTER_A_SENTENCE if limit == len(text) else _OBJECT_ON_ITS_LINE
    position, thought, inline = 0, "", Parsed()
    while begin := pattern.search(text, position, limit):
        value, position = read_value(text, begin.end())
        if begin.lastgroup != "inline" or _LINE_ENDS.match(text, position):
            parsed = read_object(value, toolbox)
            thought = parsed.thought or thought
            if parsed:
                return replace(parsed, thought=thought)
        elif not inline and isinstance(value, dict) and "thought" in value:
            inline = read_object(value, toolbox)
    return inline


def read_prose(text: str, toolbox: Toolbox) -> Parsed:
    """A native reply without calls: the answer, unless it is plainly a call written as text."""
    prose = Parsed(answer=text)
    if not toolbox.exact:
        return prose
    tagged = read_tagged(unfenced(text), len(text), toolbox)
    if not tagged and _MADE_UP_RESULT.match(text):
        raise Unreadable("You wrote a tool's result yourself, but no tool was called.")
    return tagged or _with_labels(text, toolbox) or _without_tags(text, toolbox) or prose


def _with_labels(text: str, toolbox: Toolbox) -> Parsed:
    label = LABEL.search(text)
    if not label or label["heading"] or not announces_a_call(text[: label.start()]):
        return Parsed()
    is_call = kind_of(label) == "action" and names_a_tool(text[label.end() :].lstrip(), toolbox)
    is_step = kind_of(label) in ("thought", "finalanswer") and LABEL.match(unfenced(text))
    return read_labelled(text, toolbox) if is_call or is_step else Parsed()


def _without_tags(text: str, toolbox: Toolbox) -> Parsed:
    begin = _CALL_BEGINS.search(text)
    if not begin or not announces_a_call(lead := text[: begin.start()]):
        return Parsed()
    named = begin if begin[1] else _TOOL_NAME.search(text, begin.start())
    if not named or not toolbox.find(named[1]):
        return Parsed()
    calls, end = read_calls(text, begin.start(), toolbox)
    follows = LABEL.match(rest := text[end:])
    is_made = not rest or INTENT.match(rest) or (follows and kind_of(follows) == "observation")
    return Parsed(lead.strip(), calls if is_made else ())


@dataclass(frozen=True, slots=True)
class _Section:
    kind: str
    label: re.Match[str]
    text: str  # up to the next label

    @property
    def rest(self) -> str:
        """All that follows the label, less the end of a fence or of bold type around the two.

        It does not stop at the next label: JSON and answers may hold lines that look like one.
        """
        reply, label = self.label.string, self.label
        fences = list(_FENCE.finditer(reply, label.end()))
        is_fenced = len(fences) % 2 and len(_FENCE.findall(reply, 0, label.start())) % 2
        rest = reply[label.end() : fences[-1].start() if is_fenced else None]
        return rest.replace(label["bold"], "", 1) if leaves_bold_open(label) else rest


def read_labelled(text: str, toolbox: Toolbox) -> Parsed:
    """The reply's first call, or its answer. What follows a call is ignored."""
    return _read(text, toolbox) or _read(_RUN_ON.sub("\n", text, count=1), toolbox)


def _read(text: str, toolbox: Toolbox) -> Parsed:
    labels = list(itertools.islice(LABEL.finditer(text), _MAX_LABELS))
    starts = [*(label.start() for label in labels), len(text)]
    sections = [
        _Section(kind_of(label), label, text[label.end() : end].strip())
        for label, end in zip(labels, starts[1:], strict=True)
    ]
    thoughts = [text[: starts[0]]]
    for number, section in enumerate(sections, 1):
        if parsed := _read_section(section, sections[number:], toolbox):
            return replace(parsed, thought=_joined(thoughts) or parsed.thought)
        if section.kind in ("thought", "answer"):
            thoughts.append(section.text)
    return Parsed()


def _read_section(section: _Section, later: list[_Section], toolbox: Toolbox) -> Parsed:
    if section.kind == "observation" and not is_nothing(section.text):
        raise made_up_observation()
    if section.kind == "action":
        following = next((other for other in later if other.kind != "thought"), None)
        given = following.rest if following and following.kind == "input" else None
        return read_action(section.rest, given, toolbox)
    if section.kind not in ("answer", "finalanswer"):
        return Parsed()
    call = next(
        (other for other in later if other.kind == "action" and names_a_tool(other.text, toolbox)),
        None,
    )
    if section.kind == "answer" and (call or any(other.kind == "finalanswer" for other in later)):
        return Parsed()  # the model answered a question of its own on the way
    if call and not _QUOTES.search(section.label.string, section.label.end(), call.label.start()):
        raise Unreadable("You gave both a Final Answer and an Action; give only one.")
    return answered(section.rest)


def _joined(thoughts: list[str]) -> str:
    lines = "\n".join(thoughts).splitlines()
    return "\n".join(line for line in lines if line.strip() and not _FENCE.match(line)).strip()
