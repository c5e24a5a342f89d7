"""Replies in the Thought / Action / Action Input / Final Answer form."""

import itertools
import re
from dataclasses import dataclass, replace

from ai_sdk.protocols.actions import names_a_tool, read_action
from ai_sdk.protocols.inputs import is_nothing
from ai_sdk.protocols.literals import Unreadable
from ai_sdk.protocols.names import Toolbox
from ai_sdk.protocols.parsed import (
    LABEL,
    Parsed,
    answered,
    kind_of,
    leaves_bold_open,
    made_up_observation,
)

_MAX_LABELS = 100
_RUN_ON = re.compile(
    r"(?:(?<=[.!?]) ++|(?<=\u3002))(?=(?:Action|Observation|Final Answer)(?: \d{1,3})?:)"
    r"| (?=Action: [\w.-]++ Action Input:)"
)
_QUOTES = re.compile(r"```|:[ \t\r]*+\n")  # what follows is shown, and not meant
_FENCE = re.compile(r"^[ \t]*+```", re.M)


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
