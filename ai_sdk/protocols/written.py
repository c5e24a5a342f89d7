"""The text and JSON protocols, in which a model writes its calls itself."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from ai_sdk.core.messages import Message, ToolCall, ToolSpec
from ai_sdk.core.model import ModelRequest
from ai_sdk.core.records import PromptSet
from ai_sdk.core.text import as_json
from ai_sdk.protocols.base import Protocol, conversation
from ai_sdk.protocols.forms import read_step
from ai_sdk.protocols.literals import Unreadable
from ai_sdk.protocols.names import Toolbox
from ai_sdk.protocols.parsed import Parsed
from ai_sdk.protocols.streams import AnswerStream, JsonStream, LabelStream

_NAMES_IN_A_REMINDER = 20
_LABEL_BEFORE_A_STEP = re.compile(
    r'\A\W{0,3}(?:final )?answer\W{0,3}:\W{0,3}?\s*+(?=(?:```(?:json)?\s*+)?\{\s*+"thought")', re.I
)


class _WrittenProtocol(Protocol):
    """Past turns are shown in the canonical form, one call a turn: they are worked examples."""

    _lack: str  # what the model is told of a reply with neither a call nor an answer

    def _read(self, text: str, toolbox: Toolbox) -> Parsed:
        if parsed := read_step(text, toolbox):
            return parsed
        raise Unreadable(self._lack)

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
    _lack = 'Your reply has no "Action:" and no "Final Answer:".'

    def _request(self, prompt: PromptSet, messages: Sequence[Message]) -> ModelRequest:
        # Only at the start of a line: the word may stand in an argument or an answer.
        stop = ("\nObservation:",) if prompt.tools else ()
        return ModelRequest(conversation(prompt.system, self._turns(messages)), stop=stop)

    def answer_stream(self, output_schema: dict[str, Any] | None = None) -> AnswerStream:
        return LabelStream()

    def _instructions(self, tools: Sequence[ToolSpec]) -> str:
        if not tools:
            return 'Write "Thought:" and your reasoning, then "Final Answer:" on a new line.'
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


class JsonProtocol(_WrittenProtocol):
    _lack = 'Your reply has no JSON object with an "action" or a "final_answer".'

    def _request(self, prompt: PromptSet, messages: Sequence[Message]) -> ModelRequest:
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

    def answer_stream(self, output_schema: dict[str, Any] | None = None) -> AnswerStream:
        return JsonStream(is_typed=output_schema is not None)

    def _read(self, text: str, toolbox: Toolbox) -> Parsed:
        return super()._read(_LABEL_BEFORE_A_STEP.sub("", text), toolbox)

    def _instructions(self, tools: Sequence[ToolSpec]) -> str:
        if not tools:
            return 'Reply with one JSON object that has "thought" and "final_answer".'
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
        fields = f'"action": {as_json(call.name)}, "action_input": {call.arguments}'
        return f'{{"thought": {as_json(thought)}, {fields}}}'

    def _write_answer(self, thought: str, answer: str) -> str:
        return f'{{"thought": {as_json(thought)}, "final_answer": {as_json(answer)}}}'


def _thought_line(thought: str) -> str:
    return f"Thought: {thought}\n" if thought else ""


def _choices(tools: Sequence[ToolSpec]) -> str:
    names = " or ".join(spec.name for spec in tools)
    return f" ({names})" if len(tools) <= _NAMES_IN_A_REMINDER else ""
