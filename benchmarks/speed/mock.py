"""A model that answers at once. It prints its port, and serves until its stdin closes."""

import asyncio
import json
import re
import sys

from chain import PIECES

_LENGTH = re.compile(rb"content-length: *(\d+)", re.I)
_KEY = re.compile(rb"job(\d+)-(\d+)")
_STREAM = re.compile(rb'"stream": *true')
_WORDS = ("and ", "so ", "we ", "go ", "on ", "from ", "one ", "key ", "to ", "another, ")
_USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
_HEAD = {"id": "chatcmpl-1", "created": 1, "model": "gpt-4o"}


def reply(body: bytes) -> dict:
    run = body[body.rindex(b"Follow the chain") :]  # what comes before may be a recalled run
    keys, steps = _KEY.findall(run), int(re.search(rb"to link (\d+)", run)[1])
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
    body = json.dumps({**_HEAD, "object": "chat.completion", "choices": [choice], "usage": _USAGE})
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
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n",
        piece({"role": "assistant", "content": ""}),
        *_FILLER,
        piece({"tool_calls": calls} if calls else {"content": message["content"]}),
        piece({}, finish_reason(message), usage=_USAGE),
        event("[DONE]") + b"0\r\n\r\n",
    ]


class Connection(asyncio.Protocol):
    """Bare HTTP: a web framework would cost more than the fastest client does."""

    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head, has_head, body = self.received.partition(b"\r\n\r\n")
        if has_head and len(body) >= int(_LENGTH.search(head)[1]):
            self.received = b""
            for part in (streamed if _STREAM.search(body) else whole)(reply(body)):
                self.transport.write(part)


async def main():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Connection, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
