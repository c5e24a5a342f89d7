"""Anthropic's Messages API. Chat Completions would lose its pings and the order of its blocks."""

import itertools
import json
import re

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.messages import Message, ToolCall
from ai_sdk.core.model import ModelReply
from ai_sdk.llm.apis.base import Api, Reader, as_base64, as_text, call_id, kept_in_order, replayed
from ai_sdk.llm.apis.chat import STOP_REASONS
from ai_sdk.llm.backend import Chunks
from ai_sdk.llm.catalog import kind_of
from ai_sdk.llm.providers import Json, Rule
from ai_sdk.llm.schemas import without_bounds

# The parameters that this API has, or that `_options` translates.
PARAMS = frozenset(
    {"context_management", "drop_params", "max_completion_tokens", "max_tokens", "output_config"}
    | {"parallel_tool_calls", "reasoning_effort", "stop", "temperature", "thinking"}
    | {"tool_choice", "tools", "top_k", "top_p", "user"}
)
# A conversation that holds calls must be offered a tool, even if the agent has none now.
NO_TOOL = b'{"name":"no_tool","input_schema":{"type":"object","properties":{}}}'


def _tool(function: Json) -> Json:
    described = {name: value for name, value in function.items() if name != "parameters"}
    return {**described, "input_schema": function["parameters"]}


def _items(message: Message, own: Json, rules: frozenset[Rule]) -> list[Json]:
    def write(call: ToolCall) -> Json:
        fields = {"id": _id(call.id), "name": call.name, "input": json.loads(call.arguments)}
        return {"type": "tool_use", **fields}

    text = message.content
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": _id(message.tool_call_id), "content": text}
        return [{"role": "user", "content": [result]}]
    blocks = replayed(message, own, "content", "tool_use", write) or [
        *([{"type": "text", "text": text}] if text.strip() else ()),
        *map(_block, message.attachments),
        *map(write, message.tool_calls),
    ]
    return [{"role": message.role, "content": blocks or [{"type": "text", "text": "(empty)"}]}]


def _id(id: str | None) -> str:
    if id and re.fullmatch(r"[\w-]+", id, re.ASCII):
        return id
    return call_id(id or "", frozenset({Rule.NINE_CHARACTER_IDS}))


def _block(file: Attachment) -> Json:
    kind = kind_of(file.media_type)
    if kind == "text":
        return {"type": "text", "text": as_text(file)}
    source = {"type": "base64", "media_type": file.media_type, "data": as_base64(file)}
    return {"type": "image" if kind == "image" else "document", "source": source}


def conversation(items: list[Json]) -> tuple[list[Json], list[Json]]:
    """Return the system text and the turns, in which roles alternate, marked for the cache."""
    system = [block for item in items if item["role"] == "system" for block in item["content"]]
    turns = (item for item in items if item["role"] != "system")
    messages: list[Json] = [
        {"role": role, "content": [block for item in group for block in item["content"]]}
        for role, group in itertools.groupby(turns, lambda item: item["role"])
    ]
    for block in system[-1:] + messages[-1]["content"][-1:]:
        block["cache_control"] = {"type": "ephemeral"}
    return system, messages


def _options(given: Json) -> Json:
    options = {name: value for name, value in given.items() if name != "stream_options"}
    if "max_completion_tokens" in options:
        options["max_tokens"] = options.pop("max_completion_tokens")
    if stop := options.pop("stop", None):
        options["stop_sequences"] = [stop] if isinstance(stop, str) else list(stop)
    if user := options.pop("user", None):
        options["metadata"] = {"user_id": user}
    if form := options.pop("response_format", None):
        held = {"type": "json_schema", "schema": without_bounds(form["json_schema"]["schema"])}
        options["output_config"] = {"format": held, **options.get("output_config", {})}
    match options.get("tool_choice"):
        case str(mode):
            options["tool_choice"] = {"type": "any" if mode == "required" else mode}
        case {"function": {"name": name}}:
            options["tool_choice"] = {"type": "tool", "name": name}
    if options.pop("parallel_tool_calls", True) is False and given.get("tool_choice") != "none":
        choice = options.get("tool_choice", {"type": "auto"})
        options["tool_choice"] = {**choice, "disable_parallel_tool_use": True}
    return options


class MessagesReader(Reader):
    """Reads one turn, which takes several responses if Anthropic pauses its own tools."""

    def __init__(self, chunks: Chunks) -> None:
        super().__init__(chunks)
        self.blocks: list[Json] = []
        self._message: Json = {}
        self._arguments: list[str] = []

    @property
    def is_paused(self) -> bool:
        return self._message.get("stop_reason") == "pause_turn"

    def resume(self) -> Json:
        """Get ready for the next response, and return the options that its request needs."""
        container = self._message.get("container")
        self._message = {}
        self.is_complete = self.is_last = False
        return {"container": container["id"]} if container else {}

    def read(self, body: Json) -> None:
        match body["type"]:
            case "content_block_delta":
                self._extend(self.blocks[-1], body["delta"])
            case "content_block_start":
                self.blocks.append(body["content_block"])
                self.chunks.write("\n\n" if _is_own_call(self.blocks[-1]) else "")
            case "content_block_stop" if arguments := "".join(self._arguments):
                self.blocks[-1]["input"], self._arguments = arguments, []
            case "message_start":
                self._update(body["message"])
            case "message_delta":
                self._update(body["delta"] | {"usage": body.get("usage")})
            case "message_stop":
                self.is_last = True
            case "message":
                self.blocks += body["content"]
                self._update(body)

    def _extend(self, block: Json, delta: Json) -> None:
        self.chunks.write(delta.get("text", ""))
        self.chunks.think(delta.get("thinking", ""))
        if "partial_json" in delta:
            self._arguments.append(delta["partial_json"])
        elif "citation" in delta:
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        else:
            for name in delta.keys() - {"type"}:
                is_text = isinstance(delta[name], str)
                block[name] = (block.get(name) or "") + delta[name] if is_text else delta[name]

    def _update(self, fields: Json) -> None:
        told = {name: count for name, count in (fields.get("usage") or {}).items() if count}
        usage = self._message.get("usage", {}) | told
        self._message |= fields | {"usage": usage}
        self.is_complete = bool(self._message.get("stop_reason"))
        cached, written = (usage.get(f"cache_{it}_input_tokens", 0) for it in ("read", "creation"))
        self.counts = {
            "prompt_tokens": usage.get("input_tokens", 0) + cached + written,
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written},
            "server_tool_use": usage.get("server_tool_use"),
        }

    def content(self) -> list[Json]:
        """Return the blocks as Anthropic takes them back."""
        return [
            block | {"input": json.loads(block["input"])}
            if block["type"] != "tool_use" and isinstance(block.get("input"), str)
            else block
            for block in self.blocks
            if block.get("text") != ""
        ]

    def reply(self) -> ModelReply:
        if not self.is_complete:
            raise ValueError("the reply has no stop_reason")
        calls, passages = [], [""]  # the text before, between and after Anthropic's own calls
        for block in self.blocks:
            if block["type"] == "tool_use":
                given = block.pop("input")
                arguments = given if isinstance(given, str) else json.dumps(given)
                calls.append(ToolCall(block["id"], block["name"], arguments))
            elif block["type"] == "text":
                passages[-1] += block["text"]
            elif _is_own_call(block):
                passages.append("")
            self._note_found(block if block["type"].endswith("_result") else block.get("citations"))
        thoughts = [block.get("thinking") for block in self.blocks]
        if len(passages) > 1 and not calls:  # as before any call, "I will search" is a thought
            thoughts.append(passages.pop(0))
        text = "" if self.is_paused else "\n\n".join(filter(None, map(str.strip, passages)))
        stop_reason = STOP_REASONS.get(self._message["stop_reason"], "end")
        is_plain = all(block["type"] in ("text", "tool_use") for block in self.blocks)
        is_kept = stop_reason == "end" and not is_plain
        return ModelReply(
            text,
            tuple(calls),
            stop_reason,
            provider_fields=kept_in_order("content", self.content(), text) if is_kept else None,
            thinking="\n\n".join(filter(None, thoughts)),
            provider_results=tuple(self._found),
        )


def _is_own_call(block: Json) -> bool:
    return bool(block["type"].endswith("_tool_use"))


MESSAGES = Api("v1/messages", "messages", _tool, _items, _options, MessagesReader)
