import asyncio
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ai_sdk import (
    AgentBuilder,
    AgentError,
    ConfigurationError,
    JsonlStateStore,
    LLMManager,
    Model,
    ModelBackend,
    ModelReply,
    ToolCall,
)
from ai_sdk.llm import route
from ai_sdk.testing import ScriptedModel
from tests.llm.conftest import KEY
from tests.llm.wire_servers import AnthropicServer
from tests.support.chat_server import HANG, Broken, ChatServer, Raw, error


def agent_of(model, **options):
    return AgentBuilder("tester").with_llm_manager(LLMManager(**options)).with_model(model).build()


def timed(turns, times):
    def script(_):
        times.append(time.monotonic())
        return turns.pop(0)

    return script


@pytest.mark.parametrize("headers", [{"Retry-After": "0.3"}, {"Retry-After-Ms": "300"}])
def test_retry_after_is_waited_out(builder_for, headers):
    times = []
    with ChatServer(timed([error(429, headers=headers), "Yes."], times)) as server:
        assert builder_for(server).build().execute("Well?").final_output == "Yes."
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Rate limit reached: Limit 30000, Used 29000. Please try again in 1.25s. Visit us.", 1.25),
        ("Please try again in 20ms.", 0.02),
        ("Please try again in 2m59.5s. Need more tokens?", 179.5),
        ("Limit of 10 per 60s exceeded. Please retry after 6 seconds.", 6),
        ("Please wait 1 minute and 30 seconds before retrying.", 90),
        ('{"retryDelay": "34s"}', 34),
        ("Try again with 50 messages in 24 hours.", None),
    ],
)
def test_a_wait_that_only_the_text_names_is_known(words, seconds, builder_for):
    with ChatServer([error(429, words)]) as server, pytest.raises(AgentError) as raised:
        builder_for(server, max_retries=0).build().execute("Well?")
    assert raised.value.metadata.get("retry_after") == seconds


def test_a_long_retry_after_is_reported_rather_than_waited_out(builder_for):
    later = error(429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"})
    with ChatServer([later]) as server, pytest.raises(AgentError) as raised:
        builder_for(server).build().execute("Well?")
    assert raised.value.retryable and raised.value.metadata["retry_after"] > 3600
    assert len(server.requests) == 1


def test_the_backoff_doubles(monkeypatch):
    monkeypatch.setattr(route, "FIRST_BACKOFF", 0.05)
    times = []
    with ChatServer(timed([error(503)] * 3 + ["Yes."], times)) as server:
        agent_of("m", base_url=server.url).execute("Well?")
    assert all(times[n + 1] - times[n] >= 0.05 * 2**n for n in range(3))


def test_fallbacks_are_tried_in_order_after_the_retries(builder_for, run):
    def script(body):
        return {"gpt-4o": error(500), "gpt-4": error(404, "No such model")}.get(body["model"], "Hi")

    with ChatServer(script) as server:
        builder = builder_for(server, max_retries=1, fallbacks=["gpt-4", "openai/gpt-4o-mini"])
        execution = run(builder.build())
    assert [it["model"] for it in server.requests] == ["gpt-4o", "gpt-4o", "gpt-4", "gpt-4o-mini"]
    assert (execution.final_output, execution.usage.model_calls) == ("Hi", 1)


def test_when_all_fail_the_error_names_each():
    spare = ScriptedModel(AgentError("The spare is asleep."))
    with ChatServer([error(401)]) as server, pytest.raises(AgentError) as raised:
        agent_of("m", base_url=server.url, fallbacks=[spare]).execute("Well?")
    assert raised.value.code == "authentication" and "asleep" in raised.value.message


@pytest.mark.parametrize("event_type", ["text_delta", "text_retracted"])
def test_a_handlers_failure_is_no_reason_for_a_retry_or_a_fallback(event_type):
    def handler(event):
        if event.type == event_type:
            raise ConnectionError("the browser went away")

    half, spare = Broken("This half must be discarded.", "error"), ScriptedModel("Hi")
    with ChatServer([half]) as server, pytest.raises(AgentError) as raised:
        agent_of("m", base_url=server.url, fallbacks=[spare]).execute("Well?", on_event=handler)
    assert (raised.value.code, len(server.requests), spare.requests) == ("event_handler", 1, [])
    assert isinstance(raised.value.__cause__, ConnectionError)


def test_the_managers_key_stays_with_its_own_server(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-for-anthropic")
    with (
        ChatServer([error(401)]) as first,
        ChatServer([error(401)]) as second,
        AnthropicServer([[{"type": "text", "text": "Hi"}]]) as third,
    ):
        others = [
            Model("m", base_url=second.url),
            Model("claude-sonnet-4-5", provider="anthropic", base_url=third.origin),
        ]
        execution = agent_of("m", base_url=first.url, api_key=KEY, fallbacks=others).execute("Hi")
    assert execution.final_output == "Hi"
    assert first.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert "Authorization" not in second.headers[0]
    assert third.headers[0]["x-api-key"] == "key-for-anthropic"


@pytest.mark.parametrize(
    ("name", "sent"),
    [("openai/gpt-4o", "gpt-4o"), ("meta/llama", "meta/llama"), ("ollama/x:1b", "ollama/x:1b")],
)
def test_with_base_url_the_name_goes_as_it_is(name, sent):
    with ChatServer(["Hi"]) as server:
        agent_of(name, base_url=f"{server.url}/").execute("Hi")
    assert server.requests[0]["model"] == sent


def test_openai_base_url_serves_only_openais_and_unprefixed_names(monkeypatch):
    with ChatServer(lambda _: "Hi") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for name in ("mine", "openai/gpt-4o"):
            agent_of(name).execute("Hi")
        with pytest.raises(AgentError, match="No provider"):
            agent_of("nobody/theirs").execute("Hi")
    assert [it["model"] for it in server.requests] == ["mine", "gpt-4o"]


class Counting(ModelBackend):
    """Answers once `wanted` calls have been in flight together."""

    def __init__(self, wanted):
        self.wanted, self.most, self.flying = wanted, 0, set()

    async def complete(self, request, on_text=None):
        self.flying.add(id(request))
        self.most = max(self.most, len(self.flying))
        await asyncio.sleep(0.005)
        while self.most < self.wanted:
            await asyncio.sleep(0.005)
        self.flying.remove(id(request))
        return ModelReply("Hi")


def test_the_concurrency_limit_holds_across_event_loops():
    agent = agent_of(model := Counting(3), max_concurrency=3)
    calls = [lambda: agent.execute("Hi"), lambda: asyncio.run(agent.aexecute("Hi"))] * 12
    with ThreadPoolExecutor(12) as threads:
        statuses = {it.status for it in threads.map(lambda call: call(), calls)}
    assert (statuses, model.most) == ({"completed"}, 3)


async def test_cancelled_runs_give_their_slots_back():
    with ChatServer([HANG, "Hi"]) as server:
        agent = agent_of("m", base_url=server.url, max_concurrency=1)
        runs = [asyncio.create_task(agent.aexecute("Hi")) for _ in range(3)]
        while not server.requests:
            await asyncio.sleep(0.01)
        for it in runs:
            it.cancel()
        await asyncio.wait(runs)
        assert (await agent.aexecute("Hi")).final_output == "Hi"


def test_cost_comes_from_the_users_prices_first(builder_for, run):
    with ChatServer(["Hi"]) as server:
        usage = run(builder_for(server, Model("gpt-4o", prices=(1000, 4000))).build()).usage
    assert (usage.input_tokens, usage.output_tokens) == (10, 5)
    assert usage.cost == pytest.approx(0.03)


def test_a_listed_model_has_its_listed_price(builder_for, run):
    with ChatServer(["Hi"]) as server:
        cost = run(builder_for(server).build()).usage.cost
    assert cost == pytest.approx((10 * 2.5 + 5 * 10) / 1e6)


def test_an_unknown_price_is_none_and_allows_no_cost_budget(builder_for, run):
    with ChatServer(["Hi"]) as server:
        builder = builder_for(server, "openai/mine")
        assert run(builder.build()).usage.cost is None
    with pytest.raises(ConfigurationError, match="prices"):
        builder.with_budget(cost=1).build()


@pytest.mark.parametrize("reply", [error(401, f"Incorrect key: {KEY}"), Raw(f"You sent {KEY}")])
def test_a_key_that_the_server_echoes_is_masked(builder_for, run, reply, tmp_path, capfd, caplog):
    with ChatServer([reply]) as server, pytest.raises(AgentError) as raised:
        builder = builder_for(server, max_retries=0).with_state_store(JsonlStateStore(tmp_path))
        run(builder.build())
    stored = [it.read_text() for it in tmp_path.rglob("*") if it.is_file()]
    assert "failed" in str(stored)
    assert KEY not in str([raised.getrepr(), stored, capfd.readouterr(), caplog.text])


def test_a_dead_server_is_named_without_its_password():
    with socket.socket() as unheard, pytest.raises(AgentError) as raised:
        unheard.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unheard.getsockname()[1]}"
        agent_of("m", base_url=f"http://me:{KEY}@{place}/v1?key={KEY}").execute("Hi")
    assert raised.value.message.startswith(f"Cannot reach http://{place}/v1 for m: check")
    assert KEY not in raised.value.message


@pytest.mark.parametrize("provider", ["anthropic", "gemini", "ollama"])
def test_a_providers_dead_server_is_named(provider):
    with socket.socket() as unheard, pytest.raises(AgentError) as raised:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        agent_of(Model("m", provider=provider, base_url=url, api_key=KEY)).execute("Hi")
    assert raised.value.message.startswith(f"Cannot reach {url} for {provider}/m")


@pytest.mark.parametrize(
    ("model", "code", "advice"),
    [
        ("openai/gpt-4o", "authentication", "set OPENAI_API_KEY"),
        ("claude-sonnet-4-5", "authentication", "set ANTHROPIC_API_KEY"),
        ("gtp-4o", "unknown_model", "name it like openai/"),
        (Model("gpt-4o", provider="opnai"), "unknown_model", "no provider 'opnai'"),
    ],
)
def test_a_missing_key_or_unknown_name_gets_one_sentence(model, code, advice, capfd, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    with pytest.raises(AgentError, match=advice) as raised:
        agent_of(model).execute("Hi")
    assert raised.value.code == code and "\n" not in raised.value.message
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "setting",
    [
        {"base_url": "localhost:11434"},
        {"api_key": "two\nlines"},
        {"timeout": 0},
        {"max_retries": -1},
        {"max_concurrency": 0},
        {"requests_per_minute": 0},
        {"tokens_per_minute": 1.5},
        {"client": "fast"},
        {"fallbacks": "gpt-4o"},
    ],
)
def test_an_invalid_setting_is_named(setting):
    with pytest.raises(ConfigurationError, match=f"^{next(iter(setting))} must be"):
        LLMManager(**setting)


def test_the_lean_path_loads_nothing_heavy_and_exits_quietly():
    program = """
import asyncio, sys
from ai_sdk import LLMManager, ReactAgentBuilder
manager = LLMManager(base_url=sys.argv[1])
agent = ReactAgentBuilder("a").with_llm_manager(manager).with_model("gpt-4o").build()
agent.execute("Hi"), agent.execute("Hi"), asyncio.run(agent.aexecute("Hi"))
print([*{"litellm", "openai", "torch", "chromadb", "numpy"} & sys.modules.keys()])
"""
    with ChatServer(lambda _: "Hi") as server:
        command = [sys.executable, "-W", "error", "-c", program, server.url]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")
    assert len(server.connections) == 2  # one for each event loop


@pytest.mark.parametrize(
    ("reply", "wanted"),
    [
        ("Hi", "a ModelReply, not a str"),
        (ModelReply(None), "text as the content"),
        (ModelReply("It is", stop_reason="max_tokens"), "not 'max_tokens'"),
        (ModelReply(tool_calls=(ToolCall("1", "add", {"a": 1}),)), "JSON text"),
    ],
)
def test_a_back_end_of_your_own_is_told_what_to_return(reply, wanted):
    class Own(ModelBackend):
        async def complete(self, request, on_text=None):
            return reply

    with pytest.raises(ConfigurationError, match=wanted):
        AgentBuilder("a").with_model(Own()).build().execute("Hi")
