"""Servers that speak Chat Completions differ in small ways."""

import json

import pytest

from ai_sdk import AgentBuilder, AgentError, ConfigurationError, LLMManager, Tool
from ai_sdk.llm import http
from tests.support.chat_server import ChatServer, Raw, call, calls


def builder(server, **options):
    manager = LLMManager(base_url=server.url, **options)
    echo = Tool("echo", "Echoes.", lambda text: text)
    return AgentBuilder("tester").with_llm_manager(manager).with_model("m").with_tools(echo)


def stream_of(*deltas, finish="stop", form="data: {}\n\n", end="data: [DONE]\n\n"):
    choices = [*({"delta": it} for it in deltas), {"delta": {}, "finish_reason": finish}]
    lines = (form.format(json.dumps({"choices": [it]}, ensure_ascii=False)) for it in choices)
    return Raw("".join(lines) + end, headers={"Content-Type": "text/event-stream"})


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


@pytest.mark.parametrize(
    "options",
    [
        {"form": "data:{}\r\n\r\n"},
        {"form": ": keep-alive\n\nevent: message\ndata: {}\n\n"},
        {"end": ""},
        {"end": "data: [DONE]"},
        {"finish": None},
    ],
)
def test_each_way_of_writing_a_stream(options, run):
    with ChatServer([stream_of({"content": "a\u2028"}, {"content": "é"}, **options)]) as server:
        assert run(builder(server).build()).final_output == "a\u2028é"


@pytest.mark.parametrize(
    "failure",
    [
        'error: {"code": 500, "message": "Out of slots"}',
        'event: error\ndata: {"message": "Out of slots"}',
        'event: error\ndata: {"error": {"message": "Out of slots"}}',
        "event: error\ndata: Out of slots",
        'data: {"object": "error", "message": "Out of slots", "code": 500}',
    ],
)
def test_each_way_of_failing_in_a_stream(failure):
    half = stream_of({"content": "It is"}, finish=None, end=f"{failure}\n\ndata: [DONE]\n\n")
    with ChatServer([half]) as server, pytest.raises(AgentError, match="Out of slots") as raised:
        builder(server, max_retries=0).build().execute("Hi")
    assert raised.value.retryable


A, B = '{"text": "a"}', '{"text": "b"}'


@pytest.mark.parametrize(
    "pieces",
    [
        [piece(A, "echo"), piece(B, "echo")],
        [piece(A, "echo", index=0, id="1"), piece(B, "echo", index=0, id="2")],
        [piece(A[:5], "echo", index=0), piece(B, "echo", index=1), piece(A[5:], index=0)],
        [piece(A[:5], "echo", index=0), piece(A[5:], "echo", index=0), piece(B, "echo", index=1)],
        [piece({"text": "a"}, "echo", index=0), piece({"text": "b"}, "echo", index=1)],
    ],
    ids=["no index", "one index", "interleaved", "name repeated", "objects"],
)
def test_each_way_of_streaming_two_calls(pieces):
    with ChatServer([stream_of(*pieces), "Done."]) as server:
        execution = builder(server).build().execute("Echo.")
    assert [it.observation for it in execution.traces] == ["a", "b", None]


def test_reasoning_and_signatures_go_back_only_to_their_own_model(run):
    signed = {**call("echo", A), "extra_content": {"google": {"thought_signature": "c2ln"}}}
    turns = [calls(signed, reasoning_content="Hm."), Raw("", 500), "Done."]
    with ChatServer(turns) as server:
        run(builder(server, max_retries=0, fallbacks=["other"]).build())
    own, other = (it["messages"][1] for it in server.requests[1:])
    assert own["reasoning_content"] == "Hm."
    assert own["tool_calls"][0]["extra_content"] == signed["extra_content"]
    assert "Hm." not in str(other) and "c2ln" not in str(other)


@pytest.mark.parametrize(
    "body",
    [[], "null", {"choices": [None]}, {"choices": [{"message": {"content": 5}}]}, "[" * 100_000],
    ids=["list", "null", "no choice", "number", "deep"],
)
def test_a_reply_of_the_wrong_shape_is_a_typed_error(body):
    with ChatServer([Raw(body)]) as server, pytest.raises(AgentError) as raised:
        builder(server, max_retries=0).build().execute("Hi")
    assert raised.value.code == "bad_response"


def test_an_endless_reply_is_cut_off(monkeypatch):
    monkeypatch.setattr(http, "MAX_RESPONSE_BYTES", 1000)
    with ChatServer(["word " * 1000]) as server, pytest.raises(AgentError, match="is over"):
        builder(server, max_retries=0).build().execute("Hi")


def test_a_base_url_without_v1_gets_a_hint():
    with ChatServer() as server, pytest.raises(AgentError, match="often ends in /v1"):
        builder(server).with_llm_manager(LLMManager(base_url=server.origin)).build().execute("Hi")


def test_parameters_headers_and_extra_fields_are_passed_on():
    extras = {"seed": 7, "extra_body": {"top_k": 5}, "extra_headers": {"X-Team": "blue"}}
    with ChatServer(["Hi"]) as server:
        builder(server).with_model_params(**extras).build().execute("Hi")
        with pytest.raises(ConfigurationError, match="JSON"):
            builder(server).with_model_params(seed=object()).build().execute("Hi")
    assert (server.requests[0]["seed"], server.requests[0]["top_k"]) == (7, 5)
    assert server.headers[0]["X-Team"] == "blue"
