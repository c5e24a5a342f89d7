"""OpenAI's Chat Completions, which most servers speak and which litellm translates for the rest."""

import json
from dataclasses import dataclass, field
from typing import Any

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.messages import Message, ToolCall
from ai_sdk.core.model import ModelReply, StopReason
from ai_sdk.llm.apis.base import Api, Reader, as_base64, as_text, call_id
from ai_sdk.llm.backend import Chunks
from ai_sdk.llm.catalog import AUDIO_FORMATS, kind_of
from ai_sdk.llm.providers import Json, Rule

# What Gemini's documentation offers for a call that the model did not make.
_STAND_IN_SIGNATURE = {
    "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
}
# The fields of a reply, or of its message, that hold what a provider's own tools found.
_FINDINGS = frozenset(
    {"annotations", "citation", "citations", "executed_tools", "search_results", "tool_results"}
    | {"server_side_tool_invocations", "vertex_ai_grounding_metadata", "web_search_results"}
)
STOP_REASONS: dict[str | None, StopReason] = {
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


def _items(message: Message, own: Json, rules: frozenset[Rule]) -> list[Json]:
    item: Json = {"role": message.role, "content": message.content}
    if message.role == "tool":
        return [item | {"tool_call_id": call_id(message.tool_call_id or "", rules)}]
    if message.attachments:
        text = [{"type": "text", "text": message.content}] if message.content else []
        item["content"] = [*text, *map(content_part, message.attachments)]
    if message.role != "assistant":
        return [item]
    if message.tool_calls:
        item["content"] = item["content"] or None
        if item["content"] is None and Rule.NO_NULL_CONTENT in rules:
            del item["content"]
        item["tool_calls"] = _calls(message, own, rules)
    return [_reasoning(own.get("message") or {}, rules) | item]


def _calls(message: Message, own: Json, rules: frozenset[Rule]) -> list[Json]:
    extras = own.get("calls") or ()
    is_signed = any(extras) or "reasoning_details" in own.get("message", ())
    if Rule.SIGNED_CALLS in rules and not is_signed:
        extras = [_STAND_IN_SIGNATURE]
    return [
        {
            **(extras[index] if index < len(extras) else {}),
            "id": call_id(call.id, rules),
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
        }
        for index, call in enumerate(message.tool_calls)
    ]


def _reasoning(fields: Json, rules: frozenset[Rule]) -> Json:
    if Rule.NO_REASONING in rules:
        return {}
    text = fields.get("reasoning_content") or fields.get("reasoning")
    if Rule.REASONING_RENAMED in rules:
        return {"reasoning": text} if text else {}
    if Rule.REASONING_IN_EVERY_TURN in rules:
        return {**fields, "reasoning_content": text or " "}
    return fields


def content_part(file: Attachment) -> Json:
    kind = kind_of(file.media_type)
    if kind == "text":
        return {"type": "text", "text": as_text(file)}
    if kind == "audio":
        audio = {"data": as_base64(file), "format": AUDIO_FORMATS[file.media_type]}
        return {"type": "input_audio", "input_audio": audio}
    url = f"data:{file.media_type};base64,{as_base64(file)}"
    if kind == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"filename": file.name or "attachment.pdf", "file_data": url}}


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)


class ChatReader(Reader):
    """Reads a Chat Completions reply. Servers differ in many small ways, so little is assumed."""

    def __init__(self, chunks: Chunks) -> None:
        super().__init__(chunks)
        self._finish: str | None = None
        self.fields: Json = {}  # of the message, to be handed back as they came
        self._has_choice = False
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._reasoning_field: str | None = None
        self._refusal: list[str] = []
        self._calls: list[_Call] = []
        self._open: dict[object, _Call] = {}

    def read(self, body: Json) -> None:
        if counts := body.get("usage"):
            self.counts = counts
        if not _FINDINGS.isdisjoint(body):
            self._read_findings(body)
        if not (choices := body.get("choices")):
            return
        choice = choices[0]
        is_chunk = "delta" in choice and not choice.get("message")
        if is_chunk and choice.get("index"):
            return
        message = (choice["delta"] or {}) if is_chunk else choice["message"]
        self._has_choice = True
        if choice.get("finish_reason") or _BY_LITELLM in choice:
            self._finish = _finish_of(choice) or self._finish
            self.is_complete = bool(self._finish)
        text = message.get("content")
        if len(message) > 1 or type(text) is not str:  # most chunks hold text and nothing else
            text = self._read_rest(message, is_chunk)
        self._text.append(text)
        self.chunks.write(text)

    def _read_rest(self, message: Json, is_chunk: bool) -> str:
        """Read all of a message but its text, and return that."""
        content, inner = message.get("content") or "", message.get(_BY_LITELLM) or {}
        self._read_thinking(message, inner, is_chunk)
        if refusal := message.get("refusal"):
            self._refusal.append(str(refusal))
        for call in message.get("tool_calls") or ():
            self._read_call(call, is_chunk)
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

    def _read_thinking(self, message: Json, inner: Json, is_chunk: bool) -> None:
        name = next(filter(message.get, _REASONING), None)  # some servers fill in both
        if name and isinstance(message[name], str):
            self._reasoning_field = name
            self._think(message[name])
        for detail in message.get("reasoning_details") or inner.get("reasoning_details") or ():
            if not self._reasoning_field:
                self._think(detail.get("text") or detail.get("summary") or "")
            details = self.fields.setdefault("reasoning_details", [])
            if not (is_chunk and details and _merge_detail(details[-1], detail)):
                details.append(dict(detail))
        for name in ("reasoning_items", "thinking_blocks"):
            if blocks := message.get(name):
                self.fields.setdefault(name, []).extend(blocks)

    def _think(self, text: str) -> None:
        self._thinking.append(text)
        self.chunks.think(text)

    def _read_findings(self, fields: Json) -> None:
        for name in sorted(_FINDINGS & fields.keys()):
            self._note_found(fields[name])

    def _keep_for_litellm(self, inner: Json) -> None:
        kept = self.fields.get(_BY_LITELLM, {})
        kept |= {name: inner[name] for name in _SERVER_TOOLS if inner.get(name)}
        if signatures := inner.get("thought_signatures"):
            kept.setdefault("thought_signatures", []).extend(signatures)
        if kept:
            self.fields[_BY_LITELLM] = kept

    def _read_call(self, chunk: Json, is_chunk: bool) -> None:
        function = chunk.get("function") or {}
        id, name = str(chunk.get("id") or ""), str(function.get("name") or "")
        call = self._open.get(chunk.get("index")) if is_chunk else None
        if call is None or _begins_another(call, id, name):
            self._calls.append(call := _Call())
            self._open[chunk.get("index")] = call
        call.id, call.name = call.id or id, call.name or name
        if (arguments := function.get("arguments")) is not None:
            call.arguments.append(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )
        if extra := chunk.get("extra_content"):  # Gemini's thought signature
            call.extra["extra_content"] = extra

    def reply(self) -> ModelReply:
        if not self._has_choice:
            raise ValueError("the reply has no choices")
        if self._finish in _ABORTED:
            raise ValueError(f"the reply ended with {self._finish!r}")
        if self._refusal:
            return ModelReply("".join(self._refusal), stop_reason="refusal")
        thinking, found = "".join(self._thinking), tuple(self._found)
        if self._finish in _NO_ANSWER or (self._finish in _CALL_PROMISED and not self._calls):
            return ModelReply(thinking=thinking, provider_results=found)
        if self._reasoning_field:
            self.fields[self._reasoning_field] = thinking
        calls = [ToolCall(call.id, call.name, "".join(call.arguments)) for call in self._calls]
        extras = [call.extra for call in self._calls]
        has_own = self.fields or any(extras)
        return ModelReply(
            "".join(self._text),
            tuple(calls),
            STOP_REASONS.get(self._finish, "end"),
            provider_fields={"message": self.fields, "calls": extras} if has_own else None,
            thinking=thinking,
            provider_results=found,
        )


def _finish_of(choice: Json) -> str:
    """litellm reports several failures as "stop", with the provider's own word beside it."""
    own = str((choice.get(_BY_LITELLM) or {}).get("native_finish_reason")).lower()
    return own if own in _ABORTED + _NO_ANSWER else (choice.get("finish_reason") or "").lower()


def _begins_another(call: _Call, id: str, name: str) -> bool:
    """Some servers give every call the same index; others repeat the name in every chunk."""
    if not (name and call.name):
        return False
    if name != call.name or (id and call.id and id != call.id):
        return True
    try:
        return isinstance(json.loads("".join(call.arguments)), dict) and not (id and id == call.id)
    except ValueError:
        return False


def _merge_detail(block: Json, chunk: Json) -> bool:
    """Add a chunk to OpenRouter's last reasoning block, unless it begins another."""
    for name in ("type", "index", "id"):
        if None not in (ours := block.get(name), theirs := chunk.get(name)) and ours != theirs:
            return False
    if block.get("data") or (block.get("signature") and chunk.get("text")):  # it was complete
        return False
    for name, value in chunk.items():
        if name in _DETAIL_TEXTS and value:
            block[name] = (block.get(name) or "") + value
        elif value or name not in block:
            block[name] = value
    return True


def _text_of(parts: Any) -> str:
    if isinstance(parts, str):
        return parts
    return "".join(part["text"] for part in parts if part.get("type") == "text")


CHAT = Api(
    path="chat/completions",
    field="messages",
    tool=lambda function: {"type": "function", "function": function},
    items=_items,
    options=dict,
    reader=ChatReader,
)
