"""The text and JSON protocols, in which a model writes its calls itself."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ai_sdk.core.messages import Message, ToolCall, ToolSpec
from ai_sdk.core.model import ModelRequest
from ai_sdk.core.records import PromptSet
from ai_sdk.protocols.base import Protocol, conversation
from ai_sdk.protocols.labels import LABEL, kind_of, read_labelled
from ai_sdk.protocols.literals import Unreadable, read_value
from ai_sdk.protocols.names import Toolbox
from ai_sdk.protocols.objects import read_object, read_tagged
from ai_sdk.protocols.reading import Reading, made_up_observation
from ai_sdk.protocols.streams import AnswerStream, JsonStream, LabelStream

_OBJECT_BEGINS = re.compile(r"""\{(?=\s*+(?:["'\u201c]|//|\w++\s*+:))""")
_SENTENCE_GOES_ON = re.compile(r"[`,]?[ \t]*+[\w?(]")
_NAMES_IN_A_REMINDER = 20


class _WrittenProtocol(Protocol):
    """Past turns are shown in the canonical form, one call a turn: they are worked examples."""

    def _turns(self, messages: Sequence[Message]) -> Iterator[Message]:
        waiting: dict[str | None, ToolCall] = {}
        for message in messages:
            if message.role == "tool":
                if call := waiting.pop(message.tool_call_id, None):
                    yield Message("assistant", self._write_call("", call))
                text = f"Observation: {message.content}"
                yield Message("user", text, attachments=message.attachments)
            elif message.role != "assistant" or message.tag == "unparsed":
                yield message
            elif message.tool_calls:
                waiting = {call.id: call for call in message.tool_calls[1:]}
                text = self._write_call(message.content, message.tool_calls[0])
                yield Message("assistant", text, provider_fields=message.provider_fields)
            elif message.content:
                text = self._write_answer(message.thought, message.content)
                yield Message("assistant", text, provider_fields=message.provider_fields)

    @abstractmethod
    def _write_call(self, thought: str, call: ToolCall) -> str: ...

    @abstractmethod
    def _write_answer(self, thought: str, answer: str) -> str: ...


class TextProtocol(_WrittenProtocol):
    def request(self, prompt: PromptSet, messages: Sequence[Message]) -> ModelRequest:
        # Only at the start of a line: the word may stand in an argument or an answer.
        stop = ("\nObservation:",) if prompt.tools else ()
        return ModelRequest(conversation(prompt.system, self._turns(messages)), stop=stop)

    def answer_stream(self) -> AnswerStream:
        return LabelStream()

    def _instructions(self, tools: Sequence[ToolSpec]) -> str:
        if not tools:
            return 'Write "Thought:" and your reasoning, then on a new line "Final Answer:" and your answer.'
        return (
            'Begin each reply with "Thought:" and what you need to do next.\n'
            'To use a tool, add a line with "Action:" and the name of the tool, and a line with '
            '"Action Input:" and its arguments as a JSON object. Then stop. The result will come '
            "back as an Observation. Use one tool at a time.\n"
            'When you know the answer, add a line with "Final Answer:" and the answer instead.'
        )

    def _reminder(self, tools: Sequence[ToolSpec]) -> str:
        if not tools:
            return 'Write "Final Answer:" and your answer.'
        return (
            f'To use a tool, write "Action:" and its name{_choices(tools)}, then on the next line '
            '"Action Input:" and its arguments as a JSON object. '
            'To answer, write "Final Answer:" and the answer.'
        )

    def _write_call(self, thought: str, call: ToolCall) -> str:
        return f"{_thought_line(thought)}Action: {call.name}\nAction Input: {call.arguments}"

    def _write_answer(self, thought: str, answer: str) -> str:
        return f"{_thought_line(thought)}Final Answer: {answer}"

    def _read(self, text: str, toolbox: Toolbox) -> Reading:
        return _read_any(text, toolbox, 'Your reply has no "Action:" and no "Final Answer:".')


class JsonProtocol(_WrittenProtocol):
    def request(self, prompt: PromptSet, messages: Sequence[Message]) -> ModelRequest:
        call = {
            "action": {"type": "string", "enum": [spec.name for spec in prompt.tools]},
            "action_input": {"type": "object", "additionalProperties": True},
        }
        fields = {
            "thought": {"type": "string"},
            **(call if prompt.tools else {}),
            "final_answer": {},
        }
        required = ["thought"] if prompt.tools else ["thought", "final_answer"]
        schema = {"type": "object", "properties": fields, "required": required}
        return ModelRequest(conversation(prompt.system, self._turns(messages)), json_schema=schema)

    def answer_stream(self) -> AnswerStream:
        return JsonStream()

    def _instructions(self, tools: Sequence[ToolSpec]) -> str:
        if not tools:
            return (
                'Reply with one JSON object that has "thought" (your reasoning) and "final_answer".'
            )
        return (
            "Reply with one JSON object and nothing else.\n"
            'To use a tool, give it the keys "thought" (what you need to do next), "action" (the '
            'name of the tool) and "action_input" (an object of its arguments). The result will '
            "come back as an Observation.\n"
            'When you know the answer, give it the keys "thought" and "final_answer" instead.'
        )

    def _reminder(self, tools: Sequence[ToolSpec]) -> str:
        if not tools:
            return 'Reply with one JSON object that has "thought" and "final_answer".'
        return (
            f'Reply with one JSON object: "thought", "action"{_choices(tools)} and "action_input" '
            'to use a tool, or "thought" and "final_answer" to answer.'
        )

    def _write_call(self, thought: str, call: ToolCall) -> str:
        fields = f'"action": {_quoted(call.name)}, "action_input": {call.arguments}'
        return f'{{"thought": {_quoted(thought)}, {fields}}}'

    def _write_answer(self, thought: str, answer: str) -> str:
        return f'{{"thought": {_quoted(thought)}, "final_answer": {_quoted(answer)}}}'

    def _read(self, text: str, toolbox: Toolbox) -> Reading:
        return _read_any(text, toolbox, 'Your reply has no "action" and no "final_answer".')


_quoted = json.JSONEncoder(ensure_ascii=False).encode


def _thought_line(thought: str) -> str:
    return f"Thought: {thought}\n" if thought else ""


def _choices(tools: Sequence[ToolSpec]) -> str:
    names = " or ".join(spec.name for spec in tools)
    return f" ({names})" if len(tools) <= _NAMES_IN_A_REMINDER else ""


def _read_any(text: str, toolbox: Toolbox, lack: str) -> Reading:
    """Models slip from one form into another; the first call or answer in any form counts."""
    label = next((it for it in LABEL.finditer(text) if kind_of(it) != "thought"), None)
    lead_ends = label.start() if label else len(text)
    reading = None
    if toolbox.specs or not LABEL.match(text):
        reading = _first_object(text, lead_ends, toolbox)
    if not _decides(reading) and toolbox.specs:
        reading = read_tagged(text[:lead_ends], toolbox) or reading
    if not _decides(reading):
        reading = read_labelled(text, toolbox) or reading
    if reading is None and not toolbox.specs:
        return Reading(answer=text)
    if reading is None or not _decides(reading):
        raise Unreadable(lack)
    if label := LABEL.match(reading.thought):
        return replace(reading, thought=reading.thought[label.end() :].strip())
    return reading


def _decides(reading: Reading | None) -> bool:
    return reading is not None and (bool(reading.calls) or reading.answer is not None)


def _first_object(text: str, limit: int, toolbox: Toolbox) -> Reading | None:
    """The first step that begins before `limit`, leaving out those that a sentence quotes."""
    position, found = 0, None
    while begin := _OBJECT_BEGINS.search(text, position, limit):
        value, position = read_value(text, begin.start())
        found = read_object(value, toolbox) or found
        if _decides(found):
            return found
    return found
