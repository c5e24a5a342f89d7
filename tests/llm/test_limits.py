"""Calls wait their turn, and never for user code."""

import asyncio
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ai_sdk import AgentBuilder, AgentError, LLMManager, ModelReply, Tool, Usage
from ai_sdk.llm import limits
from ai_sdk.testing import ScriptedModel
from tests.support.chat_server import ChatServer, call, calls, error

LONG = "A reply that comes in a good many pieces."
MINUTE = 0.3


@pytest.fixture
def agent(builder_for):
    with ChatServer(lambda _: LONG) as server:
        yield builder_for(server, max_concurrency=1).build()


def is_text(event):
    return event.type == "text_delta"


def test_a_streams_consumer_may_run_another_agent(agent):
    events = agent.stream("Hi")
    next(filter(is_text, events))
    assert agent.execute("Hi", timeout=20).final_output == LONG
    assert list(events)[-1].execution.final_output == LONG


@pytest.mark.parametrize("is_blocking", [False, True])
async def test_and_so_may_an_async_one(agent, is_blocking):
    inner = None
    async for event in agent.astream("Hi"):
        if is_text(event) and not inner:
            inner = agent.execute("Hi", timeout=20) if is_blocking else await agent.aexecute("Hi")
    assert (inner.final_output, event.execution.final_output) == (LONG, LONG)


@pytest.mark.parametrize("kind", ["sync", "async", "async that blocks"])
def test_and_so_may_a_handler(agent, kind):
    inner = []

    def blocking(event):
        if is_text(event) and not inner:
            inner.append(agent.execute("Hi", timeout=20))

    async def awaiting(event):
        if kind != "async":
            blocking(event)
        elif is_text(event) and not inner:
            inner.append(await agent.aexecute("Hi", timeout=20))

    outer = agent.execute("Hi", on_event=blocking if kind == "sync" else awaiting)
    assert (inner[0].final_output, outer.final_output) == (LONG, LONG)


async def test_a_tool_may_block_the_loop_on_which_another_run_holds_the_slot():
    async def script(body):
        if body["messages"][-1]["content"] == "Ask.":
            return calls(call("ask"))
        await asyncio.sleep(0.05)
        return "Hi"

    async def ask():
        return agent.execute("Hi", timeout=20).final_output

    with ChatServer(script) as server:
        manager = LLMManager(base_url=server.url, max_concurrency=1)
        builder = AgentBuilder("a").with_llm_manager(manager).with_model("m")
        agent = builder.with_tools(Tool("ask", "Asks.", ask)).build()
        runs = await asyncio.gather(*map(agent.aexecute, ["Ask.", "Hi", "Hi"]))
    assert [run.traces[0].observation for run in runs] == ["Hi", None, None]


async def test_a_reader_that_blocks_the_loop_is_no_slow_model():
    class Dripping(ChatServer):
        pause = 0.005

    with Dripping([LONG]) as server:
        manager = LLMManager(base_url=server.url, timeout=0.5, max_retries=0)
        agent, has_slept = (
            AgentBuilder("a").with_llm_manager(manager).with_model("m").build(),
            False,
        )
        async for event in agent.astream("Hi"):
            if is_text(event) and not has_slept:
                has_slept = time.sleep(0.6) is None
    assert event.execution.final_output == LONG


async def test_in_a_crowd_the_runs_under_way_get_their_connections_first(monkeypatch):
    async def script(body):
        await asyncio.sleep(0.05)
        return "Done." if body["messages"][-1]["role"] == "tool" else calls(call("ping"))

    async def ping():
        return "Pong."

    monkeypatch.setattr(limits, "MAX_CONNECTIONS", 2)
    with ChatServer(script) as server:
        builder = AgentBuilder("a").with_llm_manager(
            LLMManager(base_url=server.url, timeout=0.6, max_retries=0)
        )
        agent = builder.with_model("m").with_tools(Tool("ping", "Pings.", ping)).build()
        runs = await asyncio.gather(*(agent.aexecute("Hi") for _ in range(20)))
    assert ({run.final_output for run in runs}, len(server.connections)) == ({"Done."}, 2)
    assert "tool" in [body["messages"][-1]["role"] for body in server.requests[:15]]


@pytest.fixture
def limited(monkeypatch):
    """Makes an agent, and the list of the times at which its model is called."""
    monkeypatch.setattr(limits, "MINUTE", MINUTE)

    def make(tokens=10, **options):
        def reply(_):
            times.append(time.monotonic())
            return ModelReply("Hi", usage=Usage(tokens, 0))

        times = []
        builder = AgentBuilder("a").with_llm_manager(LLMManager(**options))
        return builder.with_model(ScriptedModel([reply] * 20)).build(), times

    return make


def test_requests_wait_their_turn_over_all_threads_and_loops(limited):
    agent, times = limited(requests_per_minute=3, timeout=0.2, max_retries=0)
    runs = [lambda: agent.execute("Hi"), lambda: asyncio.run(agent.aexecute("Hi"))] * 4
    with ThreadPoolExecutor(8) as threads:
        assert {done.status for done in threads.map(lambda run: run(), runs)} == {"completed"}
    assert times[-1] - times[0] > 1.8 * MINUTE


def test_tokens_count_as_the_provider_counted_them(limited):
    agent, times = limited(tokens=1000, tokens_per_minute=1000)
    for _ in range(3):
        agent.execute("Hi")
    assert all(later - earlier > 0.8 * MINUTE for earlier, later in itertools.pairwise(times))


def test_a_request_over_the_whole_limit_goes_alone(limited):
    agent, _ = limited(tokens_per_minute=10)
    assert agent.execute("word " * 100).status == "completed"


def test_a_retry_counts_and_a_run_that_waits_can_time_out():
    with ChatServer([error(500), "Hi", "Hi"]) as server:
        manager = LLMManager(base_url=server.url, requests_per_minute=2)
        agent = AgentBuilder("a").with_llm_manager(manager).with_model("m").build()
        agent.execute("Hi", timeout=20)
        with pytest.raises(AgentError) as raised:
            agent.execute("Hi", timeout=0.1)
    assert (raised.value.code, len(server.requests)) == ("timeout", 2)
