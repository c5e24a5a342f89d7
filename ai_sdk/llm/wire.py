"""Requests in the form of OpenAI's Chat Completions, which litellm takes too."""

import base64
import codecs
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.messages import Message, ToolSpec
from ai_sdk.core.text import well_formed

T = TypeVar("T")
Json = dict[str, Any]

_AUDIO = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3"}
_TEXT = (
    "text/",
    "image/svg+xml",
    *(f"application/{it}" for it in ("javascript", "json", "sql", "toml", "xml", "yaml")),
)


def is_text(media_type: str) -> bool:
    return media_type.startswith(_TEXT)


def kind_of(media_type: str) -> str:
    """`text`, `image`, `audio`, `pdf` or `other`."""
    if is_text(media_type):
        return "text"
    if media_type.startswith("image/"):
        return "image"
    return "audio" if media_type in _AUDIO else "pdf" if media_type.endswith("/pdf") else "other"


def chat_messages(messages: Iterable[Message], convert: Callable[[Message], T]) -> list[T]:
    """Convert each. A result may hold only text, so attachments follow the step's last result."""
    converted: list[T] = []
    held: tuple[Attachment, ...] = ()
    for message in messages:
        if held and message.role != "tool":
            converted.append(convert(_handing_over(held)))
            held = ()
        converted.append(convert(message))
        if message.attachments and message.role == "tool":
            held += message.attachments
    return [*converted, convert(_handing_over(held))] if held else converted


def _handing_over(attachments: tuple[Attachment, ...]) -> Message:
    return Message("user", "The tools returned these attachments.", attachments=attachments)


def chat_message(message: Message, model: str) -> Json:
    """A provider's own fields go back only to the `model` that wrote them."""
    wire: Json = {"role": message.role, "content": well_formed(message.content)}
    if message.role == "tool":
        return {**wire, "tool_call_id": message.tool_call_id}
    if message.attachments:
        text = [{"type": "text", "text": wire["content"]}] if message.content else []
        wire["content"] = [*text, *map(_part, message.attachments)]
    own = message.provider_fields or {}
    own = own if own.get("model") == model else {}
    if message.tool_calls:
        extras = own.get("calls") or ()
        wire["content"] = wire["content"] or None
        wire["tool_calls"] = [
            {
                **(extras[index] if index < len(extras) else {}),
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for index, call in enumerate(message.tool_calls)
        ]
    return {**own.get("message", {}), **wire}


def chat_tools(tools: Sequence[ToolSpec]) -> list[Json]:
    return [
        {
            "type": "function",
            "function": {
                "name": it.name,
                "description": it.description,
                "parameters": it.parameters,
            },
        }
        for it in tools
    ]


def as_text(attachment: Attachment) -> str:
    """A text file as part of a message."""
    data = attachment.data
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return f"Attached file {well_formed(attachment.name)}:\n{text}"


def _part(attachment: Attachment) -> Json:
    kind = kind_of(attachment.media_type)
    if kind == "text":
        return {"type": "text", "text": as_text(attachment)}
    data = base64.b64encode(attachment.data).decode()
    if kind == "audio":
        audio = {"data": data, "format": _AUDIO[attachment.media_type]}
        return {"type": "input_audio", "input_audio": audio}
    url = f"data:{attachment.media_type};base64,{data}"
    if kind == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    name = well_formed(attachment.name) or "attachment.pdf"
    return {"type": "file", "file": {"filename": name, "file_data": url}}
