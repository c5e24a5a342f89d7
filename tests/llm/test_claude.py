"""Anthropic's Messages API, on both clients."""

import asyncio
import os
import subprocess
import sys

import pytest
from aiohttp import web

from ai_sdk import AgentBuilder, AgentError, JsonlStateStore, LLMManager, Message, Model, ToolCall
from ai_sdk.llm import route
from tests.llm.conftest import KEY
from tests.llm.test_replies import CITED, SEARCH, SEARCHED
from tests.llm.wire_servers import AnthropicServer, Ending
from tests.support.agents import price
from tests.support.chat_server import Raw

FINE = [{"type": "text", "text": "Fine."}]


def thinking(number):
    return {"type": "thinking", "thinking": f"Step {number}.", "signature": f"c2ln{number}"}


def asking(item):
    return {"type": "tool_use", "id": f"toolu_{item}", "name": "price", "input": {"item": item}}


@pytest.fixture
def builder(client):
    def make(server, name="claude-sonnet-5-5", tools=(price,), **options):
        model = Model(name, provider="anthropic", base_url=server.origin, api_key=KEY)
        manager = LLMManager(client=client, **{"max_retries": 0, **options})
        return AgentBuilder("a").with_llm_manager(manager).with_model(model).with_tools(*tools)

    return make


class Pinging(AnthropicServer):
    pings, reason = 25, None

    async def handle(self, request):
        first, *rest = self.events(await self.next_turn(await self.receive(request)))
        response = web.StreamResponse(headers={"Content-Type": self.content_type})
        await response.prepare(request)
        await response.write(self.line(first).encode())
        for _ in range(self.pings):
            await asyncio.sleep(0.1)
            await response.write(self.line({"type": "ping"}).encode())
        await response.write_eof("".join(map(self.line, rest)).encode())
        return response


def test_a_thought_that_outlasts_the_timeout_is_kept_alive_by_pings(builder):
    with Pinging([FINE]) as server:
        assert builder(server, timeout=2).build().execute("Hi").final_output == "Fine."


def test_but_not_for_ever(builder, monkeypatch):
    monkeypatch.setattr(route, "LONGEST_CALL", 0.3)
    with Pinging([FINE]) as server, pytest.raises(AgentError) as raised:
        server.pings = 1000
        builder(server, timeout=0.3).build().execute("Hi")
    assert raised.value.code == "model_timeout"


def test_blocks_go_back_in_their_order_also_from_the_store(builder, tmp_path):
    remark = {"type": "text", "text": "And the desk."}
    sealed = {"type": "redacted_thinking", "data": "aGlkZGVu"}
    blocks = [thinking(1), asking("lamp"), sealed, remark, thinking(2), asking("desk")]
    with AnthropicServer([blocks, FINE, FINE]) as server:
        for task in ("The lamp and the desk?", "Thanks."):
            agent = builder(server).with_state_store(JsonlStateStore(tmp_path)).build()
            agent.execute(task, session_id="s")
    assert [body["messages"][1]["content"] for body in server.requests[1:]] == [blocks, blocks]
    assert [it["role"] for it in server.requests[1]["messages"]] == ["user", "assistant", "user"]
    assert server.headers[0]["x-api-key"] == KEY and server.headers[0]["anthropic-version"]


def test_a_paused_turn_goes_on_with_its_search_results(builder, run):
    paused = [thinking(1), *SEARCHED]
    turns = [Ending(paused, "pause_turn"), [asking("lamp")], [CITED]]
    with AnthropicServer(turns) as server:
        execution = run(builder(server).with_model_params(tools=[SEARCH]).build(), "The lamp?")
    assert (execution.final_output, len(execution.traces)) == (CITED["text"], 2)
    assert server.requests[1]["messages"][1:] == [{"role": "assistant", "content": paused}]
    assert server.requests[2]["messages"][1]["content"] == [*paused, asking("lamp")]
    assert (execution.usage.input_tokens, execution.usage.cached_tokens) == (3000, 2700)


@pytest.mark.parametrize("pause", [None, 3, 5])
def test_the_answer_is_all_that_follows_the_first_search(pause, builder, run):
    first, paris, rome = ({"type": "text", "text": it} for it in ("I look.", "Sun. ", "Rain."))
    blocks = [first, *SEARCHED, paris, *SEARCHED, rome]
    turns = [Ending(blocks[:pause], "pause_turn"), blocks[pause:]] if pause else [blocks]
    with AnthropicServer(turns) as server:
        execution = run(builder(server).build())
    assert (execution.traces[0].thought, execution.final_output) == ("I look.", "Sun.\n\nRain.")


def test_a_turn_that_pauses_for_ever_is_no_answer(builder):
    with AnthropicServer(lambda _: Ending(FINE, "pause_turn")) as server:
        assert builder(server).build().execute("Hi").status == "stalled"


@pytest.mark.parametrize(
    ("name", "choice", "sent"),
    [
        ("claude-sonnet-5-5", "required", {"type": "auto"}),
        ("claude-sonnet-5-5", {"function": {"name": "price"}}, {"type": "auto"}),
        ("claude-sonnet-5-5", "none", {"type": "none"}),
        ("claude-haiku-5-5", "required", {"type": "any"}),
        ("claude-haiku-5-5", {"function": {"name": "price"}}, {"type": "tool", "name": "price"}),
    ],
)
def test_a_call_is_forced_only_where_the_model_can_be(name, choice, sent, builder):
    with AnthropicServer([FINE]) as server:
        builder(server, name).with_model_params(tool_choice=choice).build().execute("Hi")
    assert server.requests[0]["tool_choice"] == sent


@pytest.mark.parametrize(
    "words",
    [
        'tool_choice: type "tool" and "any" are not supported for this model.',
        "Thinking may not be enabled when tool_choice forces tool use.",
    ],
)
def test_or_until_it_refuses(words, builder):
    refusal = Raw({"error": {"type": "invalid_request_error", "message": words}}, 400)
    with AnthropicServer([refusal, FINE, FINE]) as server:
        agent = builder(server, "claude-next").with_model_params(tool_choice="required").build()
        assert [agent.execute("Hi").final_output for _ in range(2)] == ["Fine."] * 2
    assert [body["tool_choice"]["type"] for body in server.requests] == ["any", "auto", "auto"]


def test_a_wait_that_the_headers_ask_for_is_known(builder):
    limit = {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down."}}
    server = AnthropicServer([Raw(limit, 429, {"Retry-After": "90"})])
    with server, pytest.raises(AgentError, match="Slow down") as raised:
        builder(server).build().execute("Hi")
    assert (raised.value.code, raised.value.metadata["retry_after"]) == ("rate_limit", 90)


def test_a_conversation_with_calls_goes_on_without_tools(builder):
    made = ToolCall("functions.price:0", "price", "{}")
    history = [Message("user", "Hi"), Message("assistant", tool_calls=(made,))]
    history.append(Message("tool", "$1", tool_call_id=made.id))
    with AnthropicServer([FINE]) as server:
        builder(server, tools=()).build().execute("Thanks.", history=history)
    sent = server.requests[0]
    assert sent["tools"] and sent["tool_choice"] == {"type": "none"}
    assert sent["messages"][1]["content"][0]["id"].isalnum()


def test_parameters_are_translated(builder):
    params = {"max_completion_tokens": 50, "stop": "END", "parallel_tool_calls": False, "user": "u"}
    with AnthropicServer([FINE]) as server:
        builder(server).with_model_params(**params).build().execute("Hi")
    sent = server.requests[0]
    assert (sent["max_tokens"], sent["stop_sequences"]) == (50, ["END"])
    assert sent["tool_choice"]["disable_parallel_tool_use"] and sent["metadata"] == {"user_id": "u"}


@pytest.mark.parametrize("client", ["auto", pytest.param("litellm", marks=pytest.mark.system)])
def test_a_forked_child_and_its_parent_both_go_on(client):
    program = """
import os, sys
from ai_sdk import AgentBuilder, LLMManager
manager = LLMManager(client=sys.argv[1], timeout=20, max_retries=0)
agent = AgentBuilder("a").with_llm_manager(manager).with_model("anthropic/claude-haiku-5-5").build()
agent.execute("Hi")
if child := os.fork():
    os.waitpid(child, 0)
print(agent.execute("Hi").final_output, "litellm" in sys.modules, flush=True)
"""
    with AnthropicServer(lambda _: FINE) as server:
        env = os.environ | {"ANTHROPIC_API_BASE": server.origin, "ANTHROPIC_API_KEY": KEY}
        env.pop("ANTHROPIC_AUTH_TOKEN", None)
        command = [sys.executable, "-c", program, client]
        done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.stdout == f"Fine. {client == 'litellm'}\n" * 2, done.stderr
    if client == "auto":
        assert (done.stderr, len(server.connections)) == ("", 2)
