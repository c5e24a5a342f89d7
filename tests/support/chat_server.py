"""A server for OpenAI's two APIs on loopback that plays a script and is as strict as a provider.

A turn is a text, an assistant message (`calls(...)` makes one; it may also hold a
`finish_reason`, and `"usage": None` leaves the usage out), or a fault: `error(...)`, `Raw(...)`,
`Broken(...)`, `RESET` or `HANG`. Instead of turns, pass a function, sync or async, from the
request's body to a turn. A blocking function holds up every other request.

A request to the Responses API gains `messages`, its input in the form of Chat Completions, so that
one script serves both. There a turn may also be a list of output items.
"""

import asyncio
import inspect
import json
import re
import threading
from dataclasses import dataclass, field

from aiohttp import web

RESET = object()  # the connection is dropped without a reply
HANG = object()  # no reply ever comes


@dataclass
class Raw:
    """This very response; a body that is not text or bytes goes as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Broken:
    """Half of a reply. Then it will `stall`, `end` tidily, `reset`, or carry an `error`."""

    turn: object
    then: str


def error(status, message="Something went wrong.", *, headers=None, **fields):
    body = {"message": message, "type": "error", "param": None, "code": None, **fields}
    return Raw({"error": body}, status, headers or {})


def call(name, arguments="{}", id=None):
    """One tool call. Arguments that are a string go out as they are."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}}


def calls(*tool_calls, content=None, **fields):
    return {"role": "assistant", "content": content, "tool_calls": list(tool_calls), **fields}


class LoopbackServer:
    """Serves `handle` in a thread of its own for the length of a `with` block."""

    tls = None

    def __init__(self, turns=()):
        self.script = turns if callable(turns) else list(turns)
        self.requests = []  # the JSON bodies
        self.headers = []
        self.paths = []
        self.connections = set()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self.handle)
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096, ssl_context=self.tls).start()
        self.origin = f"http{'s' * bool(self.tls)}://127.0.0.1:{self._runner.addresses[0][1]}"

    async def receive(self, request):
        body = await request.json()
        self.requests.append(body)
        self.headers.append(request.headers)
        self.paths.append(request.path)
        self.connections.add(request.transport.get_extra_info("peername"))
        return body

    async def next_turn(self, body):
        if callable(self.script):
            turn = self.script(body)
            return await turn if inspect.isawaitable(turn) else turn
        return self.script.pop(0) if self.script else error(400, "The script has no more turns.")

    async def handle(self, request):
        return respond(await self.next_turn(await self.receive(request)))


def respond(raw):
    if isinstance(raw.body, str | bytes):
        headers = {"Content-Type": "text/html", **raw.headers}
        return web.Response(body=raw.body, status=raw.status, headers=headers)
    return web.json_response(raw.body, status=raw.status, headers=raw.headers)


class ChatServer(LoopbackServer):
    """`refused` holds the reason for each request that no provider would have taken."""

    served = ("/v1/chat/completions", "/v1/responses")
    pause = 0  # seconds between the pieces of a stream

    def __init__(self, turns=()):
        super().__init__(turns)
        self.refused = []

    @property
    def url(self):
        return f"{self.origin}/v1"

    def objection(self, body):
        return invalid_request(body)

    async def handle(self, request):
        if request.path not in self.served:
            return web.Response(status=404, text="404 page not found")
        body = await self.receive(request)
        is_chat = request.path == "/v1/chat/completions"
        if problem := self.objection(body if is_chat else _as_chat(body)):
            self.refused.append(problem)
            return respond(error(400, problem, type="invalid_request_error"))
        turn = await self.next_turn(body)
        if isinstance(turn, Raw):
            return respond(turn)
        if turn is RESET or turn is HANG:
            return await _break_off(request, web.Response(), "reset" if turn is RESET else "stall")
        then = turn.then if isinstance(turn, Broken) else None
        turn = turn.turn if then else turn
        is_items = isinstance(turn, list)
        completion = _completion("" if is_items else turn, body, len(self.requests))
        if not is_chat:
            completion = _response(completion, turn if is_items else None)
        if body.get("stream"):
            chunks = _chunks(completion, body) if is_chat else list(_events(completion))
            return await _stream(request, chunks, then, self.pause)
        if then == "error":
            return web.json_response(_OVERLOADED)
        if then:
            response = web.StreamResponse(headers={"Content-Type": "application/json"})
            await response.prepare(request)
            await response.write(json.dumps(completion).encode()[:150])
            return await _break_off(request, response, then)
        return web.json_response(completion)


_OVERLOADED = {"error": {"message": "The server is overloaded.", "type": "server_error"}}


async def _break_off(request, response, how):
    if how == "stall":
        await asyncio.Event().wait()
    if how == "reset":
        request.transport.abort()
    return response


async def _stream(request, chunks, then, pause):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    if then:
        chunks = chunks[: len(chunks) // 2] + [_OVERLOADED] * (then == "error")
    for chunk in chunks:
        await response.write(f"data: {json.dumps(chunk)}\n\n".encode())
        if pause:
            await asyncio.sleep(pause)
    if then:
        await asyncio.sleep(0.05)  # so that the client reads the first half before it breaks
        return await _break_off(request, response, then)
    await response.write_eof(b"" if "type" in chunks[-1] else b"data: [DONE]\n\n")
    return response


def _completion(turn, body, number):
    message = {"role": "assistant", **({"content": turn} if isinstance(turn, str) else turn)}
    if message.get("tool_calls"):
        message["tool_calls"] = [
            {**it, "id": f"call_{number}_{index}"} if it.get("id") is None else it
            for index, it in enumerate(message["tool_calls"])
        ]
    finish = message.pop("finish_reason", "tool_calls" if message.get("tool_calls") else "stop")
    usage = message.pop("usage", {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15})
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        **({"usage": usage} if usage else {}),
    }


def _chunks(completion, body):
    choice = completion["choices"][0]
    message = dict(choice["message"])
    content, tool_calls = message.pop("content", None), message.pop("tool_calls", None)
    details = [{"reasoning_details": [it]} for it in _halved(message.pop("reasoning_details", ()))]
    deltas = [message, *details, *({"content": it} for it in _pieces(content or ""))]
    for index, it in enumerate(tool_calls or ()):
        function = it["function"]
        opening = {**it, "index": index, "function": {"name": function["name"], "arguments": ""}}
        deltas.append({"tool_calls": [opening]})
        for piece in _pieces(function["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    head = {key: completion[key] for key in ("id", "created", "model")}
    head["object"] = "chat.completion.chunk"
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    chunks = [{**head, "choices": [it]} for it in choices]
    if "usage" in completion and body.get("stream_options", {}).get("include_usage"):
        chunks.append({**head, "choices": [], "usage": completion["usage"]})
    return chunks


def _halved(details):
    """As OpenRouter streams them: the text in pieces, and then the signature."""
    for detail in details:
        head = {name: value for name, value in detail.items() if name not in ("text", "signature")}
        yield from ({**head, "text": piece} for piece in _pieces(detail.get("text", "")))
        yield {**head, "signature": detail["signature"]} if "signature" in detail else head


def _pieces(text):
    size = max(4, len(text) // 50)
    return [text[start : start + size] for start in range(0, len(text), size)]


def invalid_request(body):
    """Why a strict provider would refuse this request, or None."""
    try:
        json.dumps(body, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        return "The body holds a lone surrogate."
    if not body.get("messages") or body.get("tools") == []:
        return "An empty array is not allowed."
    for it in body.get("tools") or ():
        if it["type"] == "function" and not _LEGAL_NAME.fullmatch(it["function"]["name"]):
            return f"Illegal function name {it['function']['name']!r}."
    used, waiting = set(), set()
    for index, message in enumerate(body["messages"]):
        if problem := _invalid_message(message, used, waiting):
            return f"messages[{index}]: {problem}"
    return f"Calls without a result: {sorted(waiting)}" if waiting else None


_LEGAL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def _invalid_message(message, used, waiting):
    content = message.get("content")
    if message["role"] == "tool":
        if message.get("tool_call_id") not in waiting:
            return "a result that answers no open call."
        waiting.remove(message["tool_call_id"])
        is_text = isinstance(content, str) or (content and all("text" in it for it in content))
        return None if is_text else "a result may only hold text."
    if waiting:
        return f"calls without a result: {sorted(waiting)}"
    if message.get("tool_calls") == [] or not (content or message.get("tool_calls")):
        return "an empty message."
    for it in message.get("tool_calls") or ():
        if not it.get("id") or it["id"] in used:
            return "a blank or repeated call id."
        if not _LEGAL_NAME.fullmatch(it["function"]["name"]):
            return "an illegal function name."
        try:
            if not isinstance(json.loads(it["function"]["arguments"]), dict):
                return "arguments that are not an object."
        except ValueError:
            return "arguments that are not JSON."
        used.add(it["id"])
        waiting.add(it["id"])
    return None


def _as_chat(body):
    """Add `messages` to the body, and return it with its tools in Chat Completions' form."""
    messages = body["messages"] = []
    for item in body["input"]:
        if item.get("type") == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            function = {"name": item["name"], "arguments": item["arguments"]}
            made = {"id": item["call_id"], "type": "function", "function": function}
            messages[-1].setdefault("tool_calls", []).append(made)
        elif item.get("type") == "function_call_output":
            result = {"tool_call_id": item["call_id"], "content": item["output"]}
            messages.append({"role": "tool", **result})
        elif item.get("type") == "message" and item["role"] == "assistant":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant"})
            messages[-1]["content"] = "".join(part["text"] for part in item["content"])
        elif "role" in item:
            messages.append({"role": item["role"], "content": item["content"]})
    tools = [{"type": it["type"], "function": it} for it in body.get("tools", ())]
    return {**body, "tools": tools} if "tools" in body else body


def said(text, phase=None, id="msg_1"):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": id, "role": "assistant", "status": "completed"}
    return {**item, "content": content, **({"phase": phase} if phase else {})}


def called(name, arguments, id):
    item = {"type": "function_call", "id": f"fc_{id}", "call_id": id, "status": "completed"}
    return {**item, "name": name, "arguments": arguments}


def _response(completion, items=None):
    choice, counts = completion["choices"][0], completion.get("usage")
    message, finish = choice["message"], choice["finish_reason"]
    if items is None:
        items = [said(message["content"])] if message.get("content") else []
        items += [called(**it["function"], id=it["id"]) for it in message.get("tool_calls") or ()]
    if refusal := message.get("refusal"):
        items = [{**said(""), "content": [{"type": "refusal", "refusal": refusal}]}]
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(finish)
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": completion["model"],
        "status": "incomplete" if reason else "completed",
        "error": None,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "incomplete_details": reason and {"reason": reason},
        "output": items,
        "usage": counts
        and {
            "input_tokens": counts["prompt_tokens"],
            "output_tokens": counts["completion_tokens"],
            "total_tokens": counts["prompt_tokens"] + counts["completion_tokens"],
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _events(whole):
    begun = {**whole, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item["id"], "content_index": 0, "summary_index": 0}
        blank = {"content": [], "summary": [], "arguments": "", "encrypted_content": ""}
        empty = {name: blank.get(name, value) for name, value in item.items()}
        yield {"type": "response.output_item.added", "output_index": index, "item": empty}
        for part in item.get("content") or item.get("summary") or ():
            kind = part["type"].replace("summary_", "reasoning_summary_")
            text = part.get("text") or part.get("refusal") or ""
            for start in range(0, len(text), size := max(4, len(text) // 50)):
                yield {"type": f"response.{kind}.delta", **at, "delta": text[start : start + size]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{whole['status']}", "response": whole}
