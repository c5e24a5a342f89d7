"""Reads a conversation that the application keeps itself."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import Message, ToolCall, history_fault
from ai_sdk.core.text import well_formed

History = Iterable[Message | Mapping[str, Any]]


def read_history(history: History) -> tuple[Message, ...]:
    """Accepts `Message`s and Chat Completions dicts, and refuses what a provider would."""
    messages = []
    for position, item in enumerate(history):
        try:
            message = item if isinstance(item, Message) else message_from_chat(item)
        except (KeyError, TypeError, AttributeError) as error:
            raise ConfigurationError(
                f'history[{position}] is no text message like {{"role": "user", "content": "Hi"}}.'
            ) from error
        if message.role not in ("user", "assistant", "tool"):
            raise ConfigurationError(
                f"history[{position}] has the role {message.role!r:.40}. Use user, assistant or "
                "tool, and with_system_prompt for instructions."
            )
        messages.append(message)
    if fault := history_fault(messages):
        raise ConfigurationError(f"The history is not valid: {fault}.")
    return tuple(messages)


def message_from_chat(item: Mapping[str, Any]) -> Message:
    content = (item.get("content") if item.get("tool_calls") else item["content"]) or ""
    if not isinstance(content, str):
        content = "\n".join(part["text"] for part in content)
    calls = tuple(_call(it["id"], it["function"]) for it in item.get("tool_calls") or ())
    return Message(item["role"], well_formed(content), calls, item.get("tool_call_id"))


def _call(id: str, function: Mapping[str, Any]) -> ToolCall:
    arguments = function.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return ToolCall(id, function["name"], text)
