"""The provider's own tool calls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ai_sdk.core.messages import Message, ToolSpec
from ai_sdk.core.model import ModelRequest
from ai_sdk.core.records import PromptSet
from ai_sdk.protocols.base import Protocol, conversation
from ai_sdk.protocols.forms import read_prose
from ai_sdk.protocols.names import Toolbox, legal_name, wire_names
from ai_sdk.protocols.outputs import field_names
from ai_sdk.protocols.parsed import Parsed
from ai_sdk.protocols.streams import AnswerStream, ProseStream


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

    def _request(self, prompt: PromptSet, messages: Sequence[Message]) -> ModelRequest:
        tools, names = _renamed(prompt.tools)
        called = {call.name for message in messages for call in message.tool_calls}
        if any(names.get(name) != name for name in called):
            messages = [_with_wire_names(message, names) for message in messages]
        return ModelRequest(conversation(prompt.system, messages), tools)

    def answer_stream(self, output_schema: dict[str, Any] | None = None) -> AnswerStream:
        return ProseStream(field_names(output_schema))

    def _instructions(self, tools: Sequence[ToolSpec]) -> str:
        return ""

    def _reminder(self, tools: Sequence[ToolSpec]) -> str:
        return "Call a tool, or give your answer." if tools else "Give your answer."

    def _read(self, text: str, toolbox: Toolbox) -> Parsed:
        return read_prose(text, toolbox)


def _renamed(tools: Sequence[ToolSpec]) -> tuple[Sequence[ToolSpec], dict[str, str]]:
    names = wire_names(tuple(spec.name for spec in tools))
    if any(name != wire for name, wire in names.items()):
        tools = tuple(_as_sent(spec, names[spec.name]) for spec in tools)
    return tools, names


def _as_sent(spec: ToolSpec, wire: str) -> ToolSpec:
    """If the legal name has lost letters, as a Chinese one does, the description gives them."""
    if wire == spec.name:
        return spec
    if spec.name.isascii() and len(wire) == len(spec.name):
        return ToolSpec(wire, spec.description, spec.parameters)
    return ToolSpec(wire, f"{spec.name}: {spec.description}".removesuffix(": "), spec.parameters)


def _with_wire_names(message: Message, names: dict[str, str]) -> Message:
    for index, call in enumerate(message.tool_calls):
        if (name := names.get(call.name) or legal_name(call.name)) != call.name:
            calls = list(message.tool_calls)
            calls[index] = replace(call, name=name)
            message = replace(message, tool_calls=tuple(calls))
    return message
