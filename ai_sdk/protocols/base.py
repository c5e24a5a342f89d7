"""What the three protocols have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ai_sdk.core.ids import new_id
from ai_sdk.core.messages import Action, Message, ToolCall, ToolSpec, Turn
from ai_sdk.core.model import ModelReply, ModelRequest
from ai_sdk.core.records import PromptSet
from ai_sdk.core.text import shorten, well_formed
from ai_sdk.protocols import inputs, prompts
from ai_sdk.protocols.literals import Unreadable, read_whole
from ai_sdk.protocols.names import Toolbox
from ai_sdk.protocols.outputs import read_output
from ai_sdk.protocols.parsed import Parsed
from ai_sdk.protocols.prompts import describe_tools
from ai_sdk.protocols.streams import AnswerStream
from ai_sdk.protocols.thinking import split_thinking

_MAX_REPLY_CHARS = 4_000_000
_MAX_CALLS = 256
_UNPARSED_CHARS = 2000  # of an unreadable reply, the model is shown this much again
_OBSERVATION = re.compile(r"(?:^[ \t*#]*+|[\"'])observation[ \d*\"']{0,6}[:\uff1a]", re.I | re.M)


class Protocol(ABC):
    """How a conversation is put to a model, and how its replies are read. It keeps no state."""

    lists_tools = True  # in the system text

    def prompt(
        self,
        system: str,
        tools: Sequence[ToolSpec],
        reasoning_prompt: str | None,
        output_schema: dict[str, Any] | None,
    ) -> str:
        """The whole system text; empty if there is nothing to say."""
        template = reasoning_prompt or ""
        parts = [system, prompts.fill(template, tools) if template else ""]
        if tools and self.lists_tools and "tools" not in prompts.placeholders(template):
            parts.append(f"You have these tools:\n{describe_tools(tools)}")
        parts.append(self._instructions(tools))
        if output_schema is not None:
            parts.append(prompts.output_rule(output_schema))
        return "\n\n".join(filter(None, parts))

    def parse(
        self,
        reply: ModelReply,
        tools: Sequence[ToolSpec],
        used_ids: Container[str],
        output_schema: dict[str, Any] | None = None,
    ) -> Turn:
        """The calls or the answer in a reply, or the problem to tell the model. Never raises."""
        thinking, text = split_thinking(well_formed(reply.content[:_MAX_REPLY_CHARS]))
        thinking = thinking or well_formed(reply.thinking[:_MAX_REPLY_CHARS]).strip()
        try:
            parsed = self._understand(reply, text, Toolbox(tools), output_schema)
        except Unreadable as error:
            made_up = _OBSERVATION.search(text)
            shown = shorten(text[: made_up.start() if made_up else None].strip(), _UNPARSED_CHARS)
            message = Message("assistant", shown, tag="unparsed")
            return Turn(message, thinking, problem=f"{error} {self._reminder(tools)}")
        actions = _with_ids(parsed.calls, used_ids)
        message = Message(
            "assistant",
            parsed.thought if parsed.answer is None else parsed.answer,
            tuple(action.as_tool_call() for action in actions),
            thought="" if parsed.answer is None else parsed.thought,
            provider_fields=reply.provider_fields,
        )
        return Turn(message, parsed.thought or thinking, actions, parsed.answer)

    def request(self, prompt: PromptSet, messages: Sequence[Message]) -> ModelRequest:
        """The request for a conversation. It grows only at the end as `messages` does."""
        request = self._request(prompt, messages)
        task = next((message for message in reversed(messages) if message.tag == "task"), None)
        if task and task.attachments:
            return replace(request, task_attachments=task.attachments)
        return request

    @abstractmethod
    def _request(self, prompt: PromptSet, messages: Sequence[Message]) -> ModelRequest: ...

    @abstractmethod
    def answer_stream(self, output_schema: dict[str, Any] | None = None) -> AnswerStream:
        """A filter that lets through the answer of one reply while it is being written."""

    @abstractmethod
    def _instructions(self, tools: Sequence[ToolSpec]) -> str:
        """How to reply, for the system text."""

    @abstractmethod
    def _reminder(self, tools: Sequence[ToolSpec]) -> str:
        """What to write instead, after an unreadable reply."""

    @abstractmethod
    def _read(self, text: str, toolbox: Toolbox) -> Parsed:
        """The calls or the answer in the text; raises `Unreadable` if it has neither."""

    def _understand(
        self, reply: ModelReply, text: str, toolbox: Toolbox, output_schema: dict[str, Any] | None
    ) -> Parsed:
        size = len(reply.content) + sum(len(call.arguments) for call in reply.tool_calls)
        if reply.stop_reason == "length" or size > _MAX_REPLY_CHARS:
            raise Unreadable("Your reply was cut off at the length limit, so keep it shorter.")
        if reply.tool_calls:
            parsed = Parsed(text, tuple(_native_call(call, toolbox) for call in reply.tool_calls))
        elif text:
            callable_in_text = toolbox if self.lists_tools else Toolbox(())
            output = output_schema and read_output(text, output_schema, callable_in_text)
            parsed = output or self._read(text, toolbox)
        elif reply.content.strip():
            raise Unreadable("Your reply had nothing after the thinking.")
        else:
            raise Unreadable("Your reply was empty.")
        if len(parsed.calls) > _MAX_CALLS:
            raise Unreadable(f"One reply may make {_MAX_CALLS} tool calls at most.")
        return replace(parsed, calls=tuple(_mended(call, toolbox) for call in parsed.calls))


def conversation(system: str, messages: Iterable[Message]) -> list[Message]:
    """Messages as strict providers want them: none empty, and no user or model speaking twice."""
    merged = [_system_message(system)] if system else []
    role = ""
    for message in messages:
        if message.role == "assistant" and not message.tool_calls and not message.content.strip():
            continue
        if message.role == role and role in ("user", "assistant"):
            merged[-1] = _joined(merged[-1], message)
        else:
            merged.append(message)
            role = message.role
    return merged


@lru_cache(maxsize=32)
def _system_message(text: str) -> Message:
    return Message("system", text)  # the same object in each step, for back ends that cache


def _joined(first: Message, second: Message) -> Message:
    return replace(
        second,
        content="\n\n".join(filter(None, (first.content, second.content))),
        tool_calls=first.tool_calls + second.tool_calls,
        attachments=first.attachments + second.attachments,
    )


def _native_call(call: ToolCall, toolbox: Toolbox) -> Action:
    name, id = well_formed(call.name), well_formed(call.id)
    name = spec.name if (spec := toolbox.find(name)) else name
    text = inputs.unfenced(well_formed(call.arguments))
    try:
        arguments = inputs.decoded(read_whole(text)) if text else None
        if arguments in (None, "", []):
            return Action(id, name, {})
        if not isinstance(arguments, dict):
            raise Unreadable("They are not a JSON object.")
    except Unreadable as error:
        advice = "Call it again with one complete JSON object."
        return Action(id, name, {}, f"The arguments for {name} could not be read. {error} {advice}")
    return Action(id, name, arguments)


def _mended(call: Action, toolbox: Toolbox) -> Action:
    spec = toolbox.exact.get(call.tool)
    if spec and dict in map(type, call.arguments.values()):
        return replace(call, arguments=inputs.without_schema(spec, call.arguments))
    return call


def _with_ids(calls: Sequence[Action], used_ids: Container[str]) -> tuple[Action, ...]:
    actions: dict[str, Action] = {}
    for call in calls:
        id = call.id
        while not id.strip() or id in used_ids or id in actions:
            id = new_id()[:9]  # Mistral takes nine letters and digits, and nothing else
        actions[id] = Action(id, call.tool, call.arguments, call.error)
    return tuple(actions.values())
