"""Servers that refuse what each provider refuses, in its words, and sign replies as it does.

They all play the turns of a `ChatServer`. `refused` holds each objection.
"""

import base64
import hashlib
import itertools
import json
import re

from tests.llm.wire_servers import AnthropicServer, GeminiServer
from tests.support.chat_server import ChatServer, Raw, invalid_request

STAND_IN = "skip_thought_signature_validator"
UNSIGNED = "Function call is missing a thought_signature in functionCall parts."
UNBOUND = (
    "messages.1.content.0: Invalid `signature` in `thinking` block. "
    "The block is bound to a different conversation."
)
_numbers = itertools.count()


def _replies(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def _calls(body):
    return [call for message in _replies(body) for call in message.get("tool_calls") or ()]


def _schemas(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, dict | list):
            yield from _schemas(inner)


def _as_message(turn):
    return {"content": turn} if isinstance(turn, str) else turn


def _signature(*prefix):
    return base64.b64encode(hashlib.sha256(json.dumps(prefix).encode()).digest()).decode()


class _Strict(ChatServer):
    def objection(self, body):
        return invalid_request(body) or next(self.objections(body), None)

    async def next_turn(self, body):
        turn = await super().next_turn(body)
        return turn if isinstance(turn, Raw) else self.dressed(_as_message(turn), body)

    def dressed(self, message, body):
        return message


class OpenAI(_Strict):
    def objections(self, body):
        for schema in _schemas([body.get("tools", ()), body.get("response_format", {})]):
            if schema.get("type") == "array" and not isinstance(schema.get("items"), dict):
                yield "Invalid schema for function: array schema missing items."
            try:
                re.compile(schema.get("pattern", ""))
            except re.error:
                yield f"Invalid schema for function: {schema['pattern']!r} is not a 'regex'."
        for tool in body.get("tools", ()):
            if tool["function"]["parameters"].keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
                yield "Invalid schema for function: it must not have 'oneOf' at the top level."
        if any(len(call["id"]) > 40 for call in _calls(body)):
            yield "Invalid 'messages[1].tool_calls[0].id': string too long."


class DeepSeek(_Strict):
    def objections(self, body):
        if body.get("tools") and not all("reasoning_content" in said for said in _replies(body)):
            yield "The `reasoning_content` in the thinking mode must be passed back to the API."
        if body.get("response_format", {}).get("type") == "json_schema":
            yield "This response_format type is unavailable now"

    def dressed(self, message, body):
        return {**message, "reasoning_content": "Let me see."}


class Cerebras(_Strict):
    def objections(self, body):
        if any("reasoning_content" in message for message in body["messages"]):
            yield "property 'messages.1.assistant.reasoning_content' is unsupported"
        if "tools" in body and "response_format" in body:
            yield '"tools" is incompatible with "response_format"'

    def dressed(self, message, body):
        return {**message, "reasoning": "Let me see."}


class Mistral(_Strict):
    def objections(self, body):
        if ("tool", "user") in itertools.pairwise(said["role"] for said in body["messages"]):
            yield "Unexpected role 'user' after role 'tool'"
        roles = [m["role"] for m in body["messages"] if not m.get("tool_calls")]
        turns = [role for role in roles if role in ("user", "assistant")]
        if turns != ["user", "assistant"] * (len(turns) // 2) + ["user"] * (len(turns) % 2):
            yield "After the optional system message, conversation roles must alternate"
        for call in _calls(body):
            if not re.fullmatch("[a-zA-Z0-9]{9}", id := call["id"]):
                yield f"Tool call id was {id} but must be a-z, A-Z, 0-9, with a length of 9."

    def dressed(self, message, body):
        made = [{**call, "id": f"{next(_numbers):09}"} for call in message.get("tool_calls", ())]
        return {**message, "tool_calls": made} if made else message


class Gemma2(_Strict):
    def objections(self, body):
        if body["messages"][0]["role"] == "system":
            yield "System role not supported"


class GeminiCompatible(_Strict):
    def objections(self, body):
        for message in _replies(body):
            for first in (message.get("tool_calls") or ())[:1]:
                signature = first.get("extra_content", {}).get("google", {})
                if signature.get("thought_signature") not in ("c2lnbmVk", STAND_IN):
                    yield UNSIGNED

    def dressed(self, message, body):
        if not message.get("tool_calls"):
            return message
        first, *others = message["tool_calls"]
        first = {**first, "extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}
        return {**message, "tool_calls": [first, *others]}


class OpenRouterClaude(_Strict):
    def objections(self, body):
        for at, message in enumerate(body["messages"]):
            details = message.get("reasoning_details")
            if details and details != self._details(body, at):
                yield UNBOUND

    def dressed(self, message, body):
        return {**message, "reasoning_details": self._details(body, len(body["messages"]))}

    def _details(self, body, at):
        signature = _signature(body.get("tools"), body["messages"][:at])
        block = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
        return [{**block, "text": "Let me see about that.", "signature": signature}]


class _Native:
    """Turns a `ChatServer`'s turn into the provider's own form."""

    def __init__(self, turns=()):
        super().__init__(turns)
        self.refused = []

    @property
    def url(self):
        return self.origin

    async def next_turn(self, body):
        if problem := next(self.objections(body), None):
            self.refused.append(problem)
            return Raw({"error": {"type": "invalid_request_error", "message": problem}}, 400)
        turn = await super().next_turn(body)
        if isinstance(turn, Raw):
            return turn
        message = _as_message(turn)
        made = [call["function"] for call in message.get("tool_calls", ())]
        made = [(call["name"], json.loads(call["arguments"])) for call in made]
        return self.dressed(message["content"], made, body)


class Anthropic(_Native, AnthropicServer):
    def objections(self, body):
        for at, message in enumerate(body["messages"]):
            for block in message["content"]:
                if block["type"] == "thinking" and block["signature"] != self._sign(body, at):
                    yield UNBOUND

    def dressed(self, text, made, body):
        signature = self._sign(body, len(body["messages"]))
        return [
            {"type": "thinking", "thinking": "Let me see.", "signature": signature},
            *([{"type": "text", "text": text}] if text else ()),
            *(
                {"type": "tool_use", "id": f"toolu_{next(_numbers)}", "name": name, "input": given}
                for name, given in made
            ),
        ]

    def _sign(self, body, at):
        prefix = json.loads(
            json.dumps([body.get("system"), body.get("tools"), body["messages"][:at]])
        )
        for block in _schemas(prefix):
            block.pop("cache_control", None)
        return _signature(prefix)


class Gemini(_Native, GeminiServer):
    def objections(self, body):
        taken = ("c2lnbmVk", STAND_IN, base64.b64encode(STAND_IN.encode()).decode())
        for turn in body["contents"]:
            made = [part for part in turn["parts"] if {"function_call", "functionCall"} & {*part}]
            if made and made[0].get("thoughtSignature") not in taken:
                yield UNSIGNED

    def dressed(self, text, made, body):
        parts = [{"functionCall": {"name": name, "args": given}} for name, given in made]
        parts[:1] = [{**part, "thoughtSignature": "c2lnbmVk"} for part in parts[:1]]
        return [*([{"text": text}] if text else ()), *parts]
