"""A model that answers at once. It prints its port, and serves until its stdin closes."""

import asyncio
import itertools
import json
import re
import sys

from chain import PIECES

_LENGTH = re.compile(rb"content-length: *(\d+)", re.I)
_KEY = re.compile(rb"job(\d+)-(\d+)")
_STREAM = re.compile(rb'"stream": *true')
_WORDS = ("and ", "so ", "we ", "go ", "on ", "from ", "one ", "key ", "to ", "another, ")
_STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)
_NUMBERS = itertools.count()
_USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
_HEAD = {"id": "chatcmpl-1", "created": 1, "model": "mock"}
_CHAINED = re.compile(rb'"previous_response_id": *"resp_\d+_(\d+)')


def length(body: bytes) -> int:
    """The last task's links. A client that leaves the conversation to the server sends its id."""
    at = body.rfind(b"to link ")  # what comes before may be a recalled run
    return int((re.match(rb"to link (\d+)", body[at:]) or _CHAINED.search(body))[1])


def reply(body: bytes) -> dict:
    keys, steps = _KEY.findall(body[max(body.rfind(b"Follow the chain"), 0) :]), length(body)
    job, link = int(keys[0][0]), int(keys[-1][1])
    if link < steps:
        name, arguments = "lookup", {"key": f"job{job}-{link}"}
    else:
        is_mixed = len({job for job, _ in keys}) > 1
        text = "Runs were mixed." if is_mixed else f"The last key is job{job}-{link}."
        if b'"final_answer"' not in body:
            return {"role": "assistant", "content": text}
        name, arguments = "final_answer", {"answer": text}  # how smolagents ends a run
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{job}_{link}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def finish_reason(message: dict) -> str:
    return "tool_calls" if "tool_calls" in message else "stop"


def whole(message: dict) -> list[bytes]:
    choice = {"index": 0, "message": message, "finish_reason": finish_reason(message)}
    return sized({**_HEAD, "object": "chat.completion", "choices": [choice], "usage": _USAGE})


def sized(value: dict) -> list[bytes]:
    body = json.dumps(value)
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return [head % len(body) + body.encode()]


def event(data: str) -> bytes:
    line = f"data: {data}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(line), line)


def piece(delta: dict, finish: str | None = None, **rest) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return event(
        json.dumps({**_HEAD, "object": "chat.completion.chunk", "choices": [choice], **rest})
    )


_FILLER = [piece({"content": _WORDS[n % len(_WORDS)]}) for n in range(PIECES - 1)]


def streamed(message: dict) -> list[bytes]:
    """A word a piece, and then the call or the answer."""
    calls = [{"index": 0, **call} for call in message.get("tool_calls", ())]
    return [
        _STREAM_HEAD,
        piece({"role": "assistant", "content": ""}),
        *_FILLER,
        piece({"tool_calls": calls} if calls else {"content": message["content"]}),
        piece({}, finish_reason(message), usage=_USAGE),
        event("[DONE]") + b"0\r\n\r\n",
    ]


def response(body: bytes, words: str = "") -> dict:
    """The same reply from the Responses API, after 400 bytes of sealed reasoning."""
    message, number = reply(body), next(_NUMBERS)
    thought = {"id": f"rs_{number}", "summary": [], "encrypted_content": "gAAA" * 100}
    output = [{"type": "reasoning", **thought}]
    if text := words + (message["content"] or ""):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        said = {"id": f"msg_{number}", "role": "assistant", "content": content}
        output.append({"type": "message", "status": "completed", **said})
    for call in message.get("tool_calls", ()):
        made = {"id": f"fc_{number}", "call_id": call["id"], **call["function"]}
        output.append({"type": "function_call", "status": "completed", **made})
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 5}
    head = {"id": f"resp_{number}_{length(body)}", "object": "response", "created_at": 1}
    head |= {"model": "mock", "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return {**head, "status": "completed", "output": output, "usage": usage}


def response_events(body: bytes):
    words = [_WORDS[n % len(_WORDS)] for n in range(PIECES - 1)]
    done = response(body, "".join(words))
    yield "created", {"response": {**done, "status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(done["output"]):
        at = {"output_index": index, "item_id": item["id"], "content_index": 0}
        blank = {"content": [], "arguments": ""}
        yield "output_item.added", {**at, "item": {k: blank.get(k, v) for k, v in item.items()}}
        if item["type"] == "message":
            part = item["content"][0]
            yield "content_part.added", {**at, "part": {**part, "text": ""}}
            for word in filter(None, [*words, part["text"].removeprefix("".join(words))]):
                yield "output_text.delta", {**at, "delta": word, "logprobs": []}
        elif item["type"] == "function_call":
            yield "function_call_arguments.delta", {**at, "delta": item["arguments"]}
        yield "output_item.done", {**at, "item": item}
    yield "completed", {"response": done}


def answer(head: bytes, body: bytes) -> list[bytes]:
    is_streamed = _STREAM.search(body)
    if b"/responses " not in head:
        return (streamed if is_streamed else whole)(reply(body))
    if not is_streamed:
        return sized(response(body))
    events = [
        event(json.dumps({"type": f"response.{kind}", "sequence_number": number, **fields}))
        for number, (kind, fields) in enumerate(response_events(body))
    ]
    return [_STREAM_HEAD, *events[:-1], events[-1] + b"0\r\n\r\n"]


class Connection(asyncio.Protocol):
    """Bare HTTP: a web framework would cost more than the fastest client does."""

    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head, has_head, body = self.received.partition(b"\r\n\r\n")
        if has_head and len(body) >= int(_LENGTH.search(head)[1]):
            self.received = b""
            for part in answer(head, body):
                self.transport.write(part)


async def main():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Connection, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
