"""The provider's own tool calls."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ai_sdk.core.messages import Message, ToolSpec
from ai_sdk.core.model import ModelRequest
from ai_sdk.core.records import PromptSet
from ai_sdk.protocols.base import Protocol, conversation
from ai_sdk.protocols.labels import INTENT, LABEL, kind_of, read_labelled
from ai_sdk.protocols.names import Toolbox, legal_name, wire_names
from ai_sdk.protocols.objects import read_calls, read_tagged
from ai_sdk.protocols.reading import Reading
from ai_sdk.protocols.streams import AnswerStream, ProseStream

_CALL_BEGINS = re.compile(
    r"""^(?:```(?:json)?\s{0,9})?(?:\[\s{0,9})?(?:([\w.-]++)\((?=[)"'{]|\w++=)|\{)""", re.M
)
_NAMES_A_TOOL = re.compile(r"""["'](?:name|action|tool)["']\s*+:\s*+["']([^"'\n]++)["']""")
_HAS_INPUT = re.compile(r"""["'](?:arguments|parameters|args|action_input)["']\s*+:""")


class NativeProtocol(Protocol):
    lists_tools = False

    def prompt(
        self,
        system: str,
        tools: Sequence[ToolSpec],
        reasoning_prompt: str | None,
        output_schema: dict[str, Any] | None,
    ) -> str:
        return super().prompt(system, _renamed(tools)[0], reasoning_prompt, output_schema)

    def request(self, prompt: PromptSet, messages: Sequence[Message]) -> ModelRequest:
        tools, names = _renamed(prompt.tools)
        sent = [_with_wire_names(it, names) if it.tool_calls else it for it in messages]
        return ModelRequest(conversation(prompt.system, sent), tools)

    def answer_stream(self) -> AnswerStream:
        return ProseStream()

    def _instructions(self, tools: Sequence[ToolSpec]) -> str:
        return ""

    def _reminder(self, tools: Sequence[ToolSpec]) -> str:
        return "Call a tool, or give your answer." if tools else "Give your answer."

    def _read(self, text: str, toolbox: Toolbox) -> Reading:
        """The text is the answer, unless it is plainly a call that the server did not parse."""
        if not toolbox.specs:
            return Reading(answer=text)
        return (
            read_tagged(text, toolbox)
            or _labelled(text, toolbox)
            or _untagged(text, toolbox)
            or Reading(answer=text)
        )


def _renamed(tools: Sequence[ToolSpec]) -> tuple[Sequence[ToolSpec], dict[str, str]]:
    names = wire_names(tuple(spec.name for spec in tools))
    if any(name != wire for name, wire in names.items()):
        tools = tuple(replace(spec, name=names[spec.name]) for spec in tools)
    return tools, names


def _with_wire_names(message: Message, names: dict[str, str]) -> Message:
    for call in message.tool_calls:
        if names.get(call.name) != call.name:
            calls = tuple(
                replace(it, name=names.get(it.name) or legal_name(it.name))
                for it in message.tool_calls
            )
            return message if calls == message.tool_calls else replace(message, tool_calls=calls)
    return message


def _announces_a_call(lead: str) -> bool:
    """Whether what stands before a call leaves no doubt that it is made and not shown."""
    lead = lead.strip().removesuffix("```").strip()
    explains = re.search(r"\b(?:show|explain|example|format|would|like)\b", lead)
    return not lead or ("\n" not in lead and not explains and INTENT.match(lead) is not None)


def _labelled(text: str, toolbox: Toolbox) -> Reading | None:
    label = LABEL.search(text)
    if not label or label["heading"] or not _announces_a_call(text[: label.start()]):
        return None
    kind = kind_of(label)
    named = re.match(r"[\s`*]*+([\w.-]*+)", text[label.end() :])
    if kind in ("thought", "finalanswer") or (
        kind == "action" and named and toolbox.find(named[1])
    ):
        reading = read_labelled(text, toolbox)
        if reading and (reading.calls or reading.answer):
            return reading
    return None


def _untagged(text: str, toolbox: Toolbox) -> Reading | None:
    begin = _CALL_BEGINS.search(text)
    if not begin or not _announces_a_call(lead := text[: begin.start()]):
        return None
    named = _NAMES_A_TOOL.search(text, begin.start()) if _HAS_INPUT.search(text) else None
    if not toolbox.find(begin[1] or (named[1] if named else "")):
        return None
    calls, end = read_calls(text, begin.start(), toolbox)
    follows = LABEL.match(text[end:])
    is_all = end == len(text) or (follows and kind_of(follows) == "observation")
    return Reading(lead.strip(), calls) if calls and is_all else None
