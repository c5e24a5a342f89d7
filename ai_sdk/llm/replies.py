"""Reads a Chat Completions reply, whole or in pieces. Servers differ, so little is assumed."""

import json
from dataclasses import dataclass, field
from typing import Any

from ai_sdk.core.messages import ToolCall
from ai_sdk.core.model import ModelReply, StopReason
from ai_sdk.core.usage import Usage
from ai_sdk.llm import findings
from ai_sdk.llm.pieces import Pieces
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
# And that of one which Anthropic breaks off because its own tools are taking long.
_NO_ANSWER = (*_CALL_WITHHELD, "pause_turn")
_REASONING = ("reasoning_content", "reasoning")
_BY_LITELLM = "provider_specific_fields"
# litellm needs these to rebuild a turn in which Anthropic ran tools. It repeats them as they grow.
_SERVER_TOOLS = ("server_tool_calls", "tool_results", "web_search_results")
_DETAIL_TEXTS = ("text", "summary", "data")


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)


class ReplyReader:
    """Passes each new piece of text or thinking to `pieces`, if that is given."""

    def __init__(self, pieces: Pieces | None) -> None:
        self.finish: str | None = None
        self.counts: Json = {}  # the provider's `usage`
        self.fields: Json = {}  # of the message, to be handed back as they came
        self._pieces = pieces
        self._has_choice = False
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._reasoning_field: str | None = None
        self._refusal: list[str] = []
        self._calls: list[_Call] = []
        self._open: dict[object, _Call] = {}
        self._found: dict[str, None] = {}

    def read(self, body: Json) -> None:
        """Take in a whole reply or one chunk of a stream."""
        if counts := body.get("usage"):
            self.counts = counts
        if not findings.FIELDS.isdisjoint(body):
            self._read_findings(body)
        if not (choices := body.get("choices")):
            return
        choice = choices[0]
        is_piece = "delta" in choice and not choice.get("message")
        if is_piece and choice.get("index"):
            return
        message = (choice["delta"] or {}) if is_piece else choice["message"]
        self._has_choice = True
        if choice.get("finish_reason") or _BY_LITELLM in choice:
            self.finish = _finish_of(choice) or self.finish
        text = message.get("content")
        if len(message) > 1 or type(text) is not str:  # most pieces hold text and nothing else
            text = self._read_rest(message, is_piece)
        self._text.append(text)
        if self._pieces:
            self._pieces.write(text)

    def _read_rest(self, message: Json, is_piece: bool) -> str:
        """Returns the text."""
        content, inner = message.get("content") or "", message.get(_BY_LITELLM) or {}
        self._read_thinking(message, inner, is_piece)
        if refusal := message.get("refusal"):
            self._refusal.append(str(refusal))
        for call in message.get("tool_calls") or ():
            self._read_call(call, is_piece)
        self._read_findings(message)
        if inner:
            self._read_findings(inner)
            self._keep_for_litellm(inner)
        if isinstance(content, str):
            return content
        for part in content:  # Mistral's reasoning models
            if part.get("type") == "thinking":
                self._think(_text_of(part["thinking"]))
        return _text_of(content)

    def _read_thinking(self, message: Json, inner: Json, is_piece: bool) -> None:
        name = next(filter(message.get, _REASONING), None)  # some servers fill in both
        if name and isinstance(message[name], str):
            self._reasoning_field = name
            self._think(message[name])
        for detail in message.get("reasoning_details") or inner.get("reasoning_details") or ():
            if not self._reasoning_field:
                self._think(detail.get("text") or detail.get("summary") or "")
            details = self.fields.setdefault("reasoning_details", [])
            if not (is_piece and details and _merge_detail(details[-1], detail)):
                details.append(dict(detail))
        for name in ("reasoning_items", "thinking_blocks"):
            if blocks := message.get(name):
                self.fields.setdefault(name, []).extend(blocks)

    def _think(self, text: str) -> None:
        self._thinking.append(text)
        if self._pieces:
            self._pieces.think(text)

    def _read_findings(self, fields: Json) -> None:
        for name in sorted(findings.FIELDS & fields.keys()):
            self._found |= dict.fromkeys(findings.results_in(fields[name]))

    def _keep_for_litellm(self, inner: Json) -> None:
        kept = self.fields.get(_BY_LITELLM, {})
        kept |= {name: inner[name] for name in _SERVER_TOOLS if inner.get(name)}
        if signatures := inner.get("thought_signatures"):
            kept.setdefault("thought_signatures", []).extend(signatures)
        if kept:
            self.fields[_BY_LITELLM] = kept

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

    def reply(self, usage: Usage | None, origin: Json) -> ModelReply:
        """`origin` goes into the reply's `provider_fields`, if it has any."""
        if not self._has_choice:
            raise ValueError("the reply has no choices")
        if self.finish in _ABORTED:
            raise ValueError(f"the reply ended with {self.finish!r}")
        if self._refusal:
            return ModelReply("".join(self._refusal), (), "refusal", usage)
        thinking, found = "".join(self._thinking), tuple(self._found)
        if self.finish in _NO_ANSWER or (self.finish in _CALL_PROMISED and not self._calls):
            return ModelReply(usage=usage, thinking=thinking, provider_results=found)
        if self._reasoning_field:
            self.fields[self._reasoning_field] = thinking
        calls = [ToolCall(call.id, call.name, "".join(call.arguments)) for call in self._calls]
        extras = [call.extra for call in self._calls]
        has_own = self.fields or any(extras)
        return ModelReply(
            "".join(self._text),
            tuple(calls),
            _STOP_REASONS.get(self.finish, "end"),
            usage,
            {**origin, "message": self.fields, "calls": extras} if has_own else None,
            thinking,
            found,
        )


def _finish_of(choice: Json) -> str:
    """litellm reports several failures as "stop", with the provider's own word beside it."""
    own = str((choice.get(_BY_LITELLM) or {}).get("native_finish_reason")).lower()
    return own if own in _ABORTED + _NO_ANSWER else (choice.get("finish_reason") or "").lower()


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


def _merge_detail(block: Json, piece: Json) -> bool:
    """Add a piece to OpenRouter's last reasoning block, unless it begins another."""
    for name in ("type", "index", "id"):
        if None not in (ours := block.get(name), theirs := piece.get(name)) and ours != theirs:
            return False
    if block.get("data") or (block.get("signature") and piece.get("text")):  # it was complete
        return False
    for name, value in piece.items():
        if name in _DETAIL_TEXTS and value:
            block[name] = (block.get(name) or "") + value
        elif value or name not in block:
            block[name] = value
    return True


def _text_of(parts: Any) -> str:
    if isinstance(parts, str):
        return parts
    return "".join(part["text"] for part in parts if part.get("type") == "text")
