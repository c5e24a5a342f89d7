"""A conversation in a form that belongs to no provider and no protocol."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ai_sdk.core.attachments import Attachment

_BYTES_PER_TOKEN = 3  # prose has about four; JSON and digits have fewer
_TOKENS_PER_MESSAGE = 4
_TOKENS_PER_ATTACHMENT = 1000


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as the model sees it; `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call as providers carry it; `arguments` is JSON text."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Message:
    """One turn of a conversation.

    An assistant's `content` is its answer, or its thought when it has `tool_calls`.

    Attributes:
        thought: The reasoning before an answer, which only the text protocols show again.
        provider_fields: What a provider wants back unchanged, such as thinking blocks.
        tag: `task` on a run's task, `recalled` on what memory placed, and `unparsed` on
            a reply that could not be read and is shown again as it was written. A compaction
            puts `unconfirmed` on advice and on answers that were not accepted. `received` is on
            what the user said while the run worked.
    """

    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    attachments: tuple[Attachment, ...] = ()
    thought: str = ""
    provider_fields: dict[str, Any] | None = None
    tag: Literal["task", "recalled", "unparsed", "unconfirmed", "received"] | None = None


@dataclass(frozen=True, slots=True)
class Action:
    """A call as the executor takes it. One with an `error` is refused with that message."""

    id: str
    tool: str
    arguments: dict[str, Any]
    error: str | None = None

    def as_tool_call(self) -> ToolCall:
        return ToolCall(self.id, self.tool, json.dumps(self.arguments, ensure_ascii=False))


@dataclass(frozen=True, slots=True)
class Turn:
    """What a protocol read in a reply: actions, an answer, or the problem to tell the model.

    `message` is the reply as it stays in the conversation: one tool call for each action, with
    the same id, the tool's own name and valid JSON.
    """

    message: Message
    thought: str = ""
    actions: tuple[Action, ...] = ()
    answer: str | None = None
    problem: str | None = None


def text_tokens(text: str) -> int:
    """A cautious guess at a text's tokens that needs no tokenizer."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // _BYTES_PER_TOKEN)


def estimate_tokens(messages: Iterable[Message]) -> int:
    """A cautious guess at the tokens that messages take up in a request."""
    total = 0
    for message in messages:
        total += _TOKENS_PER_MESSAGE + text_tokens(message.content) + text_tokens(message.thought)
        total += _TOKENS_PER_ATTACHMENT * len(message.attachments)
        for call in message.tool_calls:
            total += _TOKENS_PER_MESSAGE + text_tokens(call.name) + text_tokens(call.arguments)
    return total


def history_fault(messages: Iterable[Message]) -> str | None:
    """Why a strict provider would refuse these messages, if calls and results do not pair up."""
    open_calls: set[str] = set()
    for message in messages:
        if message.role == "tool":
            if message.tool_call_id not in open_calls:
                return f"the result {message.tool_call_id!r} follows no call with that id"
            open_calls.remove(message.tool_call_id)
        elif open_calls:
            break
        else:
            open_calls = {call.id for call in message.tool_calls}
    return f"the call {min(open_calls)!r} has no result" if open_calls else None
