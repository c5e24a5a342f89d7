"""A model that answers at once. It prints its port, and serves until its stdin closes."""

import asyncio
import json
import re
import sys

_LENGTH = re.compile(rb"content-length: *(\d+)", re.I)
_KEY = re.compile(rb"job(\d+)-(\d+)")


def reply(body: bytes) -> dict:
    run = body[body.rindex(b"Follow the chain") :]  # what comes before may be a recalled run
    keys, steps = _KEY.findall(run), int(re.search(rb"to link (\d+)", run)[1])
    job, link = int(keys[0][0]), int(keys[-1][1])
    if link < steps:
        name, arguments = "lookup", {"key": f"job{job}-{link}"}
    else:
        is_mixed = len({it for it, _ in keys}) > 1
        text = "Runs were mixed." if is_mixed else f"The last key is job{job}-{link}."
        if b'"final_answer"' not in body:
            return {"role": "assistant", "content": text}
        name, arguments = "final_answer", {"answer": text}  # how smolagents ends a run
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{job}_{link}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def completion(message: dict) -> bytes:
    finish = "tool_calls" if "tool_calls" in message else "stop"
    return json.dumps(
        {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": "gpt-4o",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }
    ).encode()


class Connection(asyncio.Protocol):
    """Bare HTTP: a web framework would cost more than the fastest client does."""

    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head, has_head, body = self.received.partition(b"\r\n\r\n")
        if has_head and len(body) >= int(_LENGTH.search(head)[1]):
            self.received, answer = b"", completion(reply(body))
            self.transport.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
                b"Content-Length: %d\r\n\r\n%b" % (len(answer), answer)
            )


async def main():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Connection, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
