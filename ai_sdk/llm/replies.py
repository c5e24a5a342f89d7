"""Reads a Chat Completions reply, whole or in pieces. Servers differ, so little is assumed."""

import json
from dataclasses import dataclass, field
from typing import Any

from ai_sdk.core.messages import ToolCall
from ai_sdk.core.model import ModelReply, StopReason
from ai_sdk.core.usage import Usage
from ai_sdk.llm.wire import Json

# What reading JSON of the wrong shape raises.
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)

_STOP_REASONS: dict[str | None, StopReason] = {
    "length": "length",
    "max_output_tokens": "length",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "model_length": "length",
    "blocklist": "refusal",
    "content_filter": "refusal",
    "content_filtered": "refusal",
    "guardrail_intervened": "refusal",
    "prohibited_content": "refusal",
    "recitation": "refusal",
    "refusal": "refusal",
    "safety": "refusal",
    "sensitive": "refusal",
    "spii": "refusal",
}
_ABORTED = (
    "abort",
    "cancelled",
    "error",
    "insufficient_system_resource",
    "malformed_response",
    "missing_thought_signature",
    "network_error",
)
# Gemini withholds such a call. The text that led up to it is no answer.
_CALL_WITHHELD = ("malformed_function_call", "too_many_tool_calls", "unexpected_tool_call")
# So is the text of a reply that ends for a call and has none, as when a server cannot parse it.
_CALL_PROMISED = ("tool_calls", "function_call")
_HANDED_BACK = (
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "reasoning_items",
    "thinking_blocks",
)
_BY_LITELLM = "provider_specific_fields"


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)


class ReplyReader:
    def __init__(self, model: str) -> None:
        self.finish: str | None = None
        self.usage: Usage | None = None
        self.fields: Json = {}  # of the message, to be handed back as they came
        self._model = model
        self._has_choice = False
        self._text: list[str] = []
        self._refusal: list[str] = []
        self._calls: list[_Call] = []
        self._open: dict[object, _Call] = {}

    def read(self, body: Json) -> str:
        """Take in a whole reply or one chunk of a stream, and return its new text."""
        if usage := body.get("usage"):
            self.usage = _usage_of(usage)
        if not body.get("choices"):
            return ""
        choice = body["choices"][0]
        is_piece = "delta" in choice and not choice.get("message")
        if is_piece and choice.get("index"):
            return ""
        message = (choice["delta"] or {}) if is_piece else choice["message"]
        self._has_choice = True
        self.finish = _finish_of(choice) or self.finish
        self._text.append(text := _text_of(message.get("content")))
        if refusal := message.get("refusal"):
            self._refusal.append(str(refusal))
        for call in message.get("tool_calls") or ():
            self._read_call(call, is_piece)
        for name in _HANDED_BACK:
            if value := message.get(name):
                self.fields[name] = self.fields[name] + value if name in self.fields else value
        if signatures := (message.get(_BY_LITELLM) or {}).get("thought_signatures"):
            kept = self.fields.setdefault(_BY_LITELLM, {"thought_signatures": []})
            kept["thought_signatures"] += signatures
        return text

    def _read_call(self, piece: Json, is_piece: bool) -> None:
        function = piece.get("function") or {}
        id, name = str(piece.get("id") or ""), str(function.get("name") or "")
        call = self._open.get(piece.get("index")) if is_piece else None
        if call is None or _begins_another(call, id, name):
            self._calls.append(call := _Call())
            self._open[piece.get("index")] = call
        call.id, call.name = call.id or id, call.name or name
        if (arguments := function.get("arguments")) is not None:
            call.arguments.append(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )
        if extra := piece.get("extra_content"):  # Gemini's thought signature
            call.extra["extra_content"] = extra

    def reply(self) -> ModelReply:
        if not self._has_choice:
            raise ValueError("the reply has no choices")
        if self.finish in _ABORTED:
            raise ValueError(f"the reply ended with {self.finish!r}")
        if self._refusal:
            return ModelReply("".join(self._refusal), (), "refusal", self.usage)
        if self.finish in _CALL_WITHHELD or (self.finish in _CALL_PROMISED and not self._calls):
            return ModelReply(usage=self.usage)
        calls = tuple(ToolCall(it.id, it.name, "".join(it.arguments)) for it in self._calls)
        extras = [it.extra for it in self._calls]
        own = {"model": self._model, "message": self.fields, "calls": extras}
        return ModelReply(
            "".join(self._text),
            calls,
            _STOP_REASONS.get(self.finish, "end"),
            self.usage,
            own if self.fields or any(extras) else None,
        )


def _usage_of(counts: Json) -> Usage:
    read, written = _count(counts, "prompt_tokens"), _count(counts, "completion_tokens")
    cached = _count(counts.get("prompt_tokens_details"), "cached_tokens")
    reasoning = _count(counts.get("completion_tokens_details"), "reasoning_tokens")
    # Gemini and xAI count thinking in the total, but not in the completion.
    unlisted = max(_count(counts, "total_tokens") - read - written, 0) if read else 0
    return Usage(
        read,
        written + unlisted,
        cached_tokens=min(cached or _count(counts, "prompt_cache_hit_tokens"), read),
        reasoning_tokens=min(reasoning or unlisted, written + unlisted),
    )


def _count(counts: Json | None, name: str) -> int:
    return max(int(counts.get(name) or 0), 0) if counts else 0


def _finish_of(choice: Json) -> str:
    """litellm reports several failures as "stop", with the provider's own word beside it."""
    own = str((choice.get(_BY_LITELLM) or {}).get("native_finish_reason")).lower()
    return own if own in _ABORTED + _CALL_WITHHELD else (choice.get("finish_reason") or "").lower()


def _begins_another(call: _Call, id: str, name: str) -> bool:
    """Some servers give every call the same index; others repeat the name in every piece."""
    if not (name and call.name):
        return False
    if name != call.name or (id and call.id and id != call.id):
        return True
    try:
        return isinstance(json.loads("".join(call.arguments)), dict) and not (id and id == call.id)
    except ValueError:
        return False


def _text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(it["text"] for it in content if it.get("type") == "text")
