"""Anthropic's Messages, Gemini's generateContent and Ollama's chat API, on loopback.

A turn is a list of content blocks, a list of parts, or a message; `Ending` for another stop reason;
`Raw` for an error; or `Broken` for a stream that will `end` early or carry an `error`.
"""

import json
from dataclasses import dataclass

from aiohttp import web

from tests.support.chat_server import Broken, LoopbackServer, Raw, respond


@dataclass
class Ending:
    turn: object
    reason: str


class _WireServer(LoopbackServer):
    content_type = "text/event-stream"

    async def handle(self, request):
        body = await self.receive(request)
        turn = await self.next_turn(body)
        if isinstance(turn, Raw):
            return respond(turn)
        self.reason, turn = (turn.reason, turn.turn) if isinstance(turn, Ending) else (None, turn)
        if not (body.get("stream") or "stream" in request.path):
            return web.json_response(self.whole(turn))
        if isinstance(turn, Broken):
            events = list(self.events(turn.turn))[:-2] + [self.outage] * (turn.then == "error")
        else:
            events = self.events(turn)
        return web.Response(text="".join(map(self.line, events)), content_type=self.content_type)

    def line(self, event):
        return f"data: {json.dumps(event)}\n\n"


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


class AnthropicServer(_WireServer):
    outage = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}

    def whole(self, blocks):
        has_call = any(it["type"] == "tool_use" for it in blocks)
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": self.requests[-1]["model"],
            "content": blocks,
            "stop_reason": self.reason or ("tool_use" if has_call else "end_turn"),
            "stop_sequence": None,
            "usage": {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 10},
        }

    def events(self, blocks):
        message = self.whole(blocks)
        opening = {"content": [], "stop_reason": None}
        opening["usage"] = {**message["usage"], "output_tokens": 1}
        yield {"type": "message_start", "message": {**message, **opening}}
        for index, block in enumerate(blocks):
            blank = {"text": "", "thinking": "", "signature": "", "input": {}}
            empty = {name: blank.get(name, value) for name, value in block.items()}
            empty |= {"citations": []} if "citations" in block else {}
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            for delta in self._deltas(block):
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}}
        yield {"type": "message_stop"}

    def _deltas(self, block):
        for name in ("text", "thinking"):
            for half in _halves(block[name]) if name in block else ():
                yield {"type": f"{name}_delta", name: half}
        for citation in block.get("citations", ()):
            yield {"type": "citations_delta", "citation": citation}
        if "signature" in block:
            yield {"type": "signature_delta", "signature": block["signature"]}
        for half in _halves(json.dumps(block["input"])) if "input" in block else ():
            yield {"type": "input_json_delta", "partial_json": half}

    def line(self, event):
        return f"event: {event['type']}\n{super().line(event)}"


class GeminiServer(_WireServer):
    outage = {"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}}

    def whole(self, parts):
        reason = self.reason or "STOP"
        counts = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
        return {"candidates": [candidate], "usageMetadata": counts}

    def events(self, parts):
        for part in parts:
            yield {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
        yield self.whole([{"text": ""}])


class OllamaServer(_WireServer):
    content_type = "application/x-ndjson"
    outage = {"error": "an error was encountered while running the model"}

    def __init__(self, turns=(), capabilities=("completion", "tools"), parameters=""):
        super().__init__(turns)
        self.times_shown = 0
        self._shown = {
            "capabilities": capabilities,
            "parameters": parameters,
            "model_info": {"general.architecture": "llama", "llama.context_length": 131072},
        }

    async def handle(self, request):
        if request.path == "/api/chat":
            return await super().handle(request)
        self.times_shown += 1
        if (name := (await request.json()).get("model")) != "mine":
            return web.json_response({"error": f"model '{name}' not found"}, status=404)
        return web.json_response(self._shown)

    def whole(self, message):
        message = {"role": "assistant", "content": "", **message}
        counts = {"prompt_eval_count": 100, "eval_count": 10}
        ending = {"done_reason": self.reason or "stop"}
        return {"model": "mine", "message": message, "done": True, **counts, **ending}

    def events(self, message):
        for name, value in message.items():
            for piece in _halves(value) if isinstance(value, str) else [value]:
                said = {"role": "assistant", "content": "", name: piece}
                yield {"model": "mine", "message": said, "done": False}
        yield self.whole({})

    def line(self, event):
        return json.dumps(event) + "\n"
