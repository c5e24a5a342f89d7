"""What models, providers, tools and our own parts get wrong, and how each run must end."""

import asyncio
import errno
import itertools
import json
import os
import socket
import threading
from dataclasses import dataclass, field

import pytest

from ai_sdk import AgentError, JsonlStateStore, MemoryManager, Tool
from tests.support.chat_server import HANG, RESET, Broken, ChatServer, Raw, call, calls, error

ANSWER = "It is noted, and all is well."
NOTE = calls(call("note", {"text": "a"}))
NOTE_B = calls(call("note", {"text": "b"}))


@pytest.fixture(params=["lean", pytest.param("litellm", marks=pytest.mark.system)])
def client(request):
    return request.param


@dataclass
class Case:
    """`turns` are played in order, and the last for ever. `ends` is a status or an error's code.

    `ran` is every tool call that took effect, and `told` is what the last request must hold.
    """

    turns: object
    ends: str = "completed"
    ran: list = field(default_factory=list)
    told: str = ""
    requests: int | None = None
    timeout: float = 60


def once(fault, **expected):
    """The fault strikes after a tool has run, which must not run again."""
    return Case([NOTE, fault, ANSWER], ran=["a"], **expected)


def always(fault, ends, **expected):
    return Case([NOTE, fault], ends, ran=["a"], **expected)


def mended(reply, **expected):
    """The model is told, and gets the call right at the second attempt."""
    return Case([reply, NOTE, ANSWER], ran=["a"], requests=3, **expected)


def refusing(parameter, message):
    def script(body):
        if parameter in body:
            return error(400, message, param=parameter, type="invalid_request_error")
        if body["messages"][-1]["content"].startswith("Observation"):
            return f"Final Answer: {ANSWER}"
        return 'Action: note\nAction Input: {"text": "a"}'

    return script


def refusing_with_text_protocol(parameter, message):
    def script(body):
        return NO_TOOLS if "tools" in body else refusing(parameter, message)(body)

    return script


def small_window(body):
    if len(json.dumps(body["messages"])) > 9000:
        return OVERFLOW
    is_first = len(body["messages"]) == 1
    return calls(call("flood", {"size": 20_000})) if is_first else ANSWER


def tool_fault(name, told, **arguments):
    return Case([calls(call(name, arguments)), ANSWER], ran=[name], told=told)


BROKEN = calls(call("note", '{"text": "a'))
UNKNOWN = calls(call("jot", {"text": "a"}))
CUT_ANSWER = {"content": "It is not", "finish_reason": "length"}
CUT_CALL = calls(call("note", '{"text": "cut'), finish_reason="length")
NO_CHOICES = Raw({"id": "1", "object": "chat.completion", "model": "gpt-4o", "choices": []})
RATE_LIMIT = error(429, "Rate limit reached.", headers={"Retry-After": "0.01"})
QUOTA = error(429, "You exceeded your current quota.", type="insufficient_quota")
PAGE = "<html><head><title>502 Bad Gateway</title></head><body>nginx</body></html>"
OVERFLOW = error(400, "The request exceeds the available context size, try increasing it.")
NO_TOOLS = error(400, "registry.ollama.ai/library/gemma3:latest does not support tools")

MODEL = {
    "broken arguments": mended(BROKEN, told="JSON"),
    "broken arguments, always": Case([BROKEN], "stalled"),
    "empty arguments": Case([calls(call("ping", "")), ANSWER], ran=["ping"]),
    "empty arguments where some are needed": mended(calls(call("note", "")), told="text"),
    "double-encoded arguments": Case(
        [calls(call("note", json.dumps('{"text": "a"}'))), ANSWER], ran=["a"]
    ),
    "unknown tool": mended(UNKNOWN, told="Unknown tool"),
    "unknown tool, always": Case([UNKNOWN], "stalled"),
    "blank call ids": Case(
        [calls(call("note", {"text": "a"}, ""), call("note", {"text": "b"}, "")), ANSWER],
        ran=["a", "b"],
    ),
    "duplicate call ids": Case(
        [calls(call("note", {"text": "a"}, "x"), call("note", {"text": "b"}, "x")), ANSWER],
        ran=["a", "b"],
    ),
    "a call id from an earlier step": Case(
        [calls(call("note", {"text": "a"}, "x")), calls(call("note", {"text": "b"}, "x")), ANSWER],
        ran=["a", "b"],
    ),
    "a call written in tags": Case(
        ['<tool_call>{"name": "note", "arguments": {"text": "a"}}</tool_call>', ANSWER], ran=["a"]
    ),
    "a call written as JSON": Case(
        ['{"name": "note", "arguments": {"text": "a"}}', ANSWER], ran=["a"]
    ),
    "a think block": Case([NOTE, f"<think>Should I say no?</think>\n{ANSWER}"], ran=["a"]),
    "only a think block": once("<think>Let me see.</think>"),
    "empty reply": once(""),
    "empty reply, always": always("", "stalled"),
    "no choices": once(NO_CHOICES),
    "no choices, always": always(NO_CHOICES, "bad_response"),
    "cut answer": once(CUT_ANSWER),
    "cut answer, always": always(CUT_ANSWER, "stalled"),
    "answer cut at the window": once(
        {"content": "It is", "finish_reason": "model_context_window_exceeded"}
    ),
    "a call announced and missing": once({"content": "I will.", "finish_reason": "tool_calls"}),
    "cut call": mended(CUT_CALL),
    "call cut before its arguments": mended(calls(call("ping", ""), finish_reason="length")),
    "cut call, always": Case([CUT_CALL], "stalled"),
    "refusal": always({"content": None, "refusal": "I cannot help."}, "blocked", requests=2),
    "filtered": always({"content": "It is", "finish_reason": "content_filter"}, "blocked"),
    "filtered, in Gemini's word": always({"content": "It", "finish_reason": "SAFETY"}, "blocked"),
    "endless repeats": Case([NOTE], "stalled", ran=["a"] * 4),
    "A-B-A-B": Case([NOTE, NOTE_B] * 10, "stalled", ran=["a", "b", "a", "b", "a"]),
}
PROVIDER = {
    "429": once(RATE_LIMIT, requests=3),
    "429, always": always(RATE_LIMIT, "rate_limit", requests=5),
    "exhausted quota": always(QUOTA, "quota", requests=2),
    "401": always(error(401, "Incorrect API key provided."), "authentication", requests=2),
    "404": always(error(404, "The model `gpt-4o` does not exist."), "unknown_model", requests=2),
    "500": once(error(500), requests=3),
    "500, always": always(error(500), "provider", requests=5),
    "503": once(error(503), requests=3),
    "503, always": always(error(503), "provider", requests=5),
    "HTML error page": once(Raw(PAGE, 502)),
    "HTML error page, always": always(Raw(PAGE, 502), "provider"),
    "HTML page with status 200": once(Raw(PAGE)),
    "HTML page with status 200, always": always(Raw(PAGE), "bad_response"),
    "reset": once(RESET),
    "reset, always": always(RESET, "connection"),
    "reset in the reply": once(Broken("This half must be discarded.", "reset")),
    "silence": once(HANG, timeout=0.7),
    "silence, always": Case([HANG], "model_timeout", timeout=0.1),
    "stalled reply": once(Broken("This half must be discarded.", "stall"), timeout=0.7),
    "stalled reply, always": Case([Broken(ANSWER, "stall")], "model_timeout", timeout=0.1),
    "reply ends early": once(Broken("This half must be discarded.", "end")),
    "reply ends early, always": always(Broken(ANSWER, "end"), "bad_response"),
    "call ends early": Case([Broken(NOTE_B, "end"), NOTE, ANSWER], ran=["a"]),
    "error in the reply": once(Broken("This half must be discarded.", "error")),
    "error in the reply, always": always(Broken(ANSWER, "error"), "provider"),
    "generation aborted": once({"content": "It is not", "finish_reason": "abort"}),
    "generation failed": once({"content": "It is not", "finish_reason": "error"}),
    "missing usage": Case([{"content": ANSWER, "usage": None}]),
    "context overflow": Case(small_window, ran=["flood"]),
    "context overflow, always": Case([OVERFLOW], "context_overflow"),
    "refused temperature": Case(
        refusing_with_text_protocol(
            "temperature", "Unsupported value: 'temperature' does not support 0.5 with this model."
        ),
        ran=["a"],
    ),
    "refused stop": Case(
        refusing_with_text_protocol(
            "stop", "Unsupported parameter: 'stop' is not supported with this model."
        ),
        ran=["a"],
    ),
    "no tool support": Case(refusing("tools", NO_TOOLS.body["error"]["message"]), ran=["a"]),
}
TOOL = {
    "tool raises": tool_fault("fail", "out of paper"),
    "tool hangs": tool_fault("hang", "timed out"),
    "tool returns 5 MB": tool_fault("flood", "characters cut", size=5_000_000),
    "tool returns bytes": tool_fault("binary", "4 bytes"),
    "tool returns a lone surrogate": tool_fault("surrogate", "half \ufffd"),
}
CASES = MODEL | PROVIDER | TOOL


def playing(turns):
    if callable(turns):
        return turns
    remaining = itertools.chain(turns, itertools.repeat(turns[-1]))
    return lambda _: next(remaining)


def tools_noting(ran):
    def note(text: str):
        ran.append(text)
        return "Noted."

    def ping():
        ran.append("ping")
        return "Pong."

    def fail():
        ran.append("fail")
        raise OSError("out of paper")

    async def hang():
        ran.append("hang")
        await asyncio.Event().wait()

    def flood(size: int):
        ran.append("flood")
        return "word " * (size // 5)

    def binary():
        ran.append("binary")
        return b"\xff\x00\xfe\x01"

    def surrogate():
        ran.append("surrogate")
        return "half \ud83d"

    plain = [
        Tool(it.__name__, "A tool.", it) for it in (note, ping, fail, flood, binary, surrogate)
    ]
    return [*plain, Tool("hang", "A tool.", hang, timeout=0.05)]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_fault(case, builder_for, run):
    ran = []
    with ChatServer(playing(case.turns)) as server:
        builder = builder_for(server, timeout=case.timeout).with_tools(*tools_noting(ran))
        builder = builder.with_reflection_interval(0).with_confidence_threshold(0)
        try:
            execution = run(builder.with_temperature(0.5).build())
            ending = execution.status
        except AgentError as failure:
            execution, ending = failure.execution, failure.code
            assert execution.status == "failed"

    assert ending == case.ends, execution.error
    assert execution.final_output == (ANSWER if ending == "completed" else None)
    assert ran == case.ran
    assert server.refused == []
    if ending == "completed":
        last = json.dumps(server.requests[-1]["messages"], ensure_ascii=False)
        assert case.told in last and len(last) < 50_000
        assert execution.usage.input_tokens > 0 and execution.usage.output_tokens > 0
    if ending == "stalled":
        assert len(server.requests) <= 8
    if case.requests:
        assert len(server.requests) == case.requests


def test_a_memory_server_that_is_down_costs_a_warning(builder_for, run):
    with socket.socket() as unheard, ChatServer([ANSWER]) as server:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        memory = MemoryManager("tester", url=url, embedder=lambda it: [[1, len(t)] for t in it])
        execution = run(builder_for(server).with_memory_manager(memory).build())
    assert (execution.status, execution.final_output) == ("completed", ANSWER)
    assert "memory" in execution.warnings[0].lower()


def test_a_full_disk_fails_the_run_before_another_tool_runs(
    builder_for, run, tmp_path, monkeypatch
):
    ran = []

    def no_space(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def script(body):
        if ran:
            monkeypatch.setattr(os, "fsync", no_space)
        return NOTE_B if ran else NOTE

    with ChatServer(script) as server, pytest.raises(AgentError, match="No space") as raised:
        builder = builder_for(server).with_state_store(JsonlStateStore(tmp_path))
        run(builder.with_tools(*tools_noting(ran)).build())
    assert raised.value.execution.status == "failed"
    assert ran == ["a"]


@pytest.mark.parametrize("event_type", ["text_delta", "tool_finished"])
def test_a_handler_that_raises_fails_the_run_and_is_not_retried(builder_for, event_type):
    def handler(event):
        if event.type == event_type:
            raise ConnectionError("the browser went away")

    ran = []
    with ChatServer([NOTE, ANSWER]) as server, pytest.raises(AgentError, match="went") as raised:
        agent = builder_for(server).with_tools(*tools_noting(ran)).build()
        agent.execute("Note it down.", on_event=handler)
    assert raised.value.execution.status == "failed"
    assert (ran, len(server.requests)) == (["a"], 2 if event_type == "text_delta" else 1)


def test_an_abandoned_stream_cancels_the_run_and_hangs_up(builder_for, tmp_path):
    class Watching(ChatServer):
        async def handle(self, request):
            try:
                return await super().handle(request)
            finally:
                hung_up.set()

    hung_up = threading.Event()
    with Watching([Broken(ANSWER, "stall")]) as server:
        agent = builder_for(server).with_state_store(JsonlStateStore(tmp_path)).build()
        events = agent.stream("Note it down.")
        delta = next(it for it in events if it.type == "text_delta")
        events.close()
        assert hung_up.wait(30)
    assert agent.get_execution(delta.run_id).status == "cancelled"
