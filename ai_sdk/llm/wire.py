"""A message in the form of OpenAI's Chat Completions, which litellm takes too."""

import base64
import codecs
import hashlib
from typing import Any

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.messages import Message
from ai_sdk.core.text import well_formed
from ai_sdk.llm.providers import Rule

Json = dict[str, Any]

_LONGEST_SHORT_ID = 40
# What Gemini's documentation offers for a call that the model did not make.
_STAND_IN_SIGNATURE = {
    "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
}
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


def chat_message(message: Message, own: Json, rules: frozenset[Rule]) -> Json:
    """`own` is what the model that is being called wants back of this message."""
    wire: Json = {"role": message.role, "content": well_formed(message.content)}
    if message.role == "tool":
        wire["tool_call_id"] = _call_id(message.tool_call_id or "", rules)
        return wire
    if message.attachments:
        text = [{"type": "text", "text": wire["content"]}] if message.content else []
        wire["content"] = [*text, *map(_part, message.attachments)]
    if message.role != "assistant":
        return wire
    if message.tool_calls:
        wire["content"] = wire["content"] or None
        if wire["content"] is None and Rule.NO_NULL_CONTENT in rules:
            del wire["content"]
        wire["tool_calls"] = _calls(message, own, rules)
    return _reasoning(own.get("message") or {}, rules) | wire


def _calls(message: Message, own: Json, rules: frozenset[Rule]) -> list[Json]:
    extras = own.get("calls") or ()
    is_signed = any(extras) or "reasoning_details" in own.get("message", ())
    if Rule.SIGNED_CALLS in rules and not is_signed:
        extras = [_STAND_IN_SIGNATURE]
    return [
        {
            **(extras[index] if index < len(extras) else {}),
            "id": _call_id(call.id, rules),
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
        }
        for index, call in enumerate(message.tool_calls)
    ]


def _call_id(id: str, rules: frozenset[Rule]) -> str:
    """The same stand-in for a call and its result, and in every request."""
    is_nine = len(id) == 9 and id.isascii() and id.isalnum()
    is_refused = len(id) > _LONGEST_SHORT_ID and Rule.SHORT_IDS in rules
    if is_refused or (not is_nine and Rule.NINE_CHARACTER_IDS in rules):
        digest = hashlib.sha256(id.encode(errors="replace")).digest()
        return base64.b32encode(digest)[:9].decode()
    return id


def _reasoning(fields: Json, rules: frozenset[Rule]) -> Json:
    if Rule.NO_REASONING in rules:
        return {}
    text = fields.get("reasoning_content") or fields.get("reasoning")
    if Rule.REASONING_RENAMED in rules:
        return {"reasoning": text} if text else {}
    if Rule.REASONING_IN_EVERY_TURN in rules:
        return {**fields, "reasoning_content": text or " "}
    return fields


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
