"""Reads a conversation that the application keeps itself."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import Message, ToolCall, history_fault
from ai_sdk.core.text import well_formed

History = Iterable[Message | Mapping[str, Any]]
_OWN_FIELDS = ("attachments", "thought", "provider_fields")


def read_history(history: History) -> tuple[Message, ...]:
    """Read `Message`s, their JSON and Chat Completions dicts. Refuse what a provider would."""
    messages = []
    for position, item in enumerate(history):
        try:
            message = item if isinstance(item, Message) else _from_json(item)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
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


def _from_json(item: Mapping[str, Any]) -> Message:
    """A saved `Message` has the fields of a Chat Completions dict, and some of its own."""
    own = {name: item[name] for name in _OWN_FIELDS if item.get(name)}
    message = message_from_chat(item)
    if not own:
        return message
    saved = _adapter().validate_python({"role": "user", **own})
    return replace(message, **{name: getattr(saved, name) for name in own})


@cache
def _adapter() -> TypeAdapter[Message]:
    return TypeAdapter(Message)


def message_from_chat(item: Mapping[str, Any]) -> Message:
    may_lack_text = item.get("tool_calls") or item.get("attachments")
    content = (item.get("content") if may_lack_text else item["content"]) or ""
    if not isinstance(content, str):
        content = "\n".join(part["text"] for part in content)
    calls = tuple(_call(it["id"], it.get("function", it)) for it in item.get("tool_calls") or ())
    return Message(item["role"], well_formed(content), calls, item.get("tool_call_id"))


def _call(id: str, function: Mapping[str, Any]) -> ToolCall:
    arguments = function.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return ToolCall(id, function["name"], text)
