"""Which client makes a call, and that it makes no difference."""

import json
import os
import subprocess
import sys
import time
import types

import pytest

from ai_sdk import AgentBuilder, ConfigurationError, LLMManager, Model
from ai_sdk.llm import catalog, manager
from ai_sdk.llm.litellm_client import load_litellm
from ai_sdk.llm.providers import PLAIN_PARAMS, PROVIDERS
from tests.llm.conftest import KEY
from tests.support.agents import price
from tests.support.chat_server import ChatServer, call, calls, error

USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 50,
    "total_tokens": 1050,
    "prompt_tokens_details": {"cached_tokens": 600},
    "completion_tokens_details": {"reasoning_tokens": 20},
}
PARAMS = {
    "extra_body": {"top_k": 5},
    "extra_headers": {"X-Team": "blue"},
    "frequency_penalty": 0.1,
    "max_tokens": 50,
    "parallel_tool_calls": False,
    "presence_penalty": 0.1,
    "response_format": {"type": "json_object"},
    "seed": 7,
    "stop": ["END"],
    "temperature": 0.5,
    "tool_choice": "auto",
    "top_p": 0.9,
}


def builder(model, **options):
    manager = LLMManager(**options)
    return AgentBuilder("a").with_llm_manager(manager).with_model(model).with_tools(price)


def looking_up(body, usage=USAGE):
    if body["messages"][-1]["role"] == "user":
        return calls(call("price", {"item": "lamp"}, "abcdefghi"), content="Wait.", usage=usage)
    return {"content": "It is $149.50.", "usage": usage}


def on_both(model, run, monkeypatch, params, usage=USAGE):
    provider = PROVIDERS[model.partition("/")[0]]
    for client in ("lean", "litellm"):
        with ChatServer(lambda body: looking_up(body, usage)) as server:
            monkeypatch.setenv(provider.url_variables[-1], server.url)
            monkeypatch.setenv(provider.key_variables[-1], KEY)
            execution = run(builder(model, client=client).with_model_params(**params).build())
        headers = [server.headers[0].get(name) for name in ("Authorization", "X-Team")]
        counts = execution.usage
        tokens = counts.input_tokens, counts.cached_tokens, counts.reasoning_tokens
        cost = counts.cost and round(counts.cost, 9)
        yield server.requests, headers, execution.final_output, tokens, cost


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("openai/gpt-4o", PARAMS),
        ("openai/gpt-5", {"max_tokens": 50, "temperature": 0.5, "stop": ["END"]}),
        ("openai/gpt-5.1", {"temperature": 0.5, "verbosity": "low", "user": "ana"}),
        ("openai/gpt-5.2", {"temperature": 0.5, "reasoning_effort": "high", "store": True}),
    ],
)
def test_both_clients_send_openai_the_same_and_give_the_same(model, params, run, monkeypatch):
    lean, litellm = on_both(model, run, monkeypatch, params)
    assert lean == litellm
    assert lean[1][0] == f"Bearer {KEY}" and lean[3] == (2000, 1200, 40) and lean[4] > 0


@pytest.mark.parametrize(
    "model",
    [
        "cerebras/gpt-oss-120b",
        "deepseek/deepseek-v4-pro",
        "groq/openai/gpt-oss-120b",
        "hosted_vllm/openai/gpt-oss-120b",
        "lm_studio/mine",
        "mistral/mistral-large-latest",
        "nvidia_nim/meta/llama-3.3-70b-instruct",
        "openrouter/anthropic/claude-fable-5.2",
        "together_ai/openai/gpt-oss-120b",
        "xai/grok-3",
    ],
)
def test_and_so_for_each_other_provider(model, monkeypatch):
    provider, _, own_name = model.partition("/")
    plain = PLAIN_PARAMS.union(PROVIDERS[provider].params)
    params = {name: value for name, value in PARAMS.items() if name in plain}
    lean, litellm = on_both(model, lambda agent: agent.execute("Lamp?"), monkeypatch, params)
    for request in (*lean[0], *litellm[0]):  # litellm's own touches, which change no answer
        request.pop("usage", None)
        request["tools"][0]["function"]["parameters"].pop("additionalProperties", None)
    assert lean == litellm and lean[0][0]["model"] == own_name


@pytest.mark.parametrize("provider", [name for name in PROVIDERS if PROVIDERS[name].url])
def test_each_providers_address_is_the_one_that_litellm_has(provider):
    assert load_litellm().get_llm_provider(f"{provider}/m")[3] in (PROVIDERS[provider].url, None)


def test_a_long_request_and_a_cache_write_cost_what_litellm_says(monkeypatch):
    details = {"cached_tokens": 1000, "cache_write_tokens": 2000}
    usage = {"prompt_tokens": 300_000, "completion_tokens": 10, "prompt_tokens_details": details}
    run = lambda agent: agent.to_builder().with_protocol("json").build().execute("Hi")  # noqa: E731
    lean, litellm = on_both("openai/gpt-5.6", run, monkeypatch, {}, usage)
    assert lean[4] == litellm[4] > 3


@pytest.mark.parametrize(
    ("moment", "share"),
    [("2026-12-28 02:00", 1), ("2026-12-28 23:30", 0.5), ("2026-12-27 02:00", 0.5)],
)
def test_deepseek_is_cheaper_off_peak(moment, share, monkeypatch):
    with ChatServer(["Hi"]) as server:
        monkeypatch.setattr(time, "gmtime", lambda *_: time.strptime(moment, "%Y-%m-%d %H:%M"))
        model = Model("deepseek-v4-pro", provider="deepseek", base_url=server.url)
        cost = builder(model, client="lean").build().execute("Hi").usage.cost
    assert cost == pytest.approx(share * (10 * 1.32 + 5 * 3.96) / 1e6)


def test_the_table_is_read_as_litellm_reads_it():
    whole = json.loads((catalog.litellm_folder() / catalog.TABLE).read_bytes())
    for name in list(whole)[::150]:
        assert catalog.entry(name) == whole[name]
    assert catalog.entry("mode") == catalog.entry("provider_specific_entry") == {}


def test_a_named_model_has_its_price_and_no_litellm_is_loaded():
    program = """
import sys
from ai_sdk import ReactAgentBuilder
base = ReactAgentBuilder("a").with_budget(cost=1).with_model_params(max_tokens=9)
names = "openai/gpt-4o", "gpt-5", "groq/openai/gpt-oss-20b"
print([base.with_model(name).build().execute("Hi").usage.cost > 0 for name in names])
print("litellm" in sys.modules)
"""
    with ChatServer(lambda _: "Hi") as server:
        settings = {f"{name}_API_BASE": server.url for name in ("OPENAI", "GROQ")}
        settings |= {"OPENAI_API_KEY": KEY, "GROQ_API_KEY": KEY, "OPENAI_ORG_ID": "org-1"}
        command = [sys.executable, "-c", program]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | settings)
    assert done.stdout == "[True, True, True]\nFalse\n", done.stderr
    assert [sent.get("OpenAI-Organization") for sent in server.headers] == ["org-1", "org-1", None]


@pytest.mark.parametrize(("client", "team"), [("auto", "blue"), ("lean", None)])
def test_an_application_that_imports_litellm_has_its_settings_obeyed(client, team, monkeypatch):
    with ChatServer(["Hi"]) as server:
        monkeypatch.setenv("OPENAI_API_BASE", server.url)
        agent = builder("openai/gpt-4o", api_key=KEY, client=client).build()
        monkeypatch.setattr(load_litellm(), "headers", {"X-Team": "blue"})
        agent.execute("Hi")
    assert server.headers[0].get("X-Team") == team


@pytest.fixture
def as_if_unloaded(monkeypatch):
    """Other tests load litellm, which would then make every call."""
    monkeypatch.setattr(manager, "sys", types.SimpleNamespace(modules={}))


@pytest.mark.parametrize(
    ("model", "params", "setting", "agent"),
    [
        ("openai/gpt-4o", PARAMS, None, "ai-sdk"),
        ("openai/gpt-4o", {"drop_params": True}, None, "litellm"),
        ("openai/gpt-4o", {}, "SSL_SECURITY_LEVEL", "litellm"),
        ("openai/gpt-mini-latest", {}, None, "litellm"),
        ("deepseek/deepseek-chat", {"thinking": {"type": "enabled"}}, None, "litellm"),
    ],
)
def test_litellm_makes_the_call_if_something_needs_it(
    model, params, setting, agent, as_if_unloaded, monkeypatch
):
    with ChatServer(["Hi"]) as server:
        monkeypatch.setenv(PROVIDERS[model.partition("/")[0]].url_variables[-1], server.url)
        monkeypatch.setenv(setting or "UNUSED", "DEFAULT")
        builder(model, api_key=KEY).with_model_params(**params).build().execute("Hi")
    assert (server.headers[0]["User-Agent"] == "ai-sdk") == (agent == "ai-sdk")
    assert not server.requests[0]["model"].endswith("-latest")


@pytest.mark.parametrize("model", ["gemini/gemini-3.8-flash", "ollama/llama3.2"])
def test_the_lean_client_says_what_it_cannot_reach(model):
    with pytest.raises(ConfigurationError, match='client="auto"'):
        builder(model, client="lean").build()


@pytest.mark.parametrize(
    ("name", "served", "refusal", "asked"),
    [
        ("openai/gpt-oss-120b", "openai/gpt-oss-120b", "", 2),
        ("openai/gpt-oss-120b", "gpt-oss-120b", "The model `{}` does not exist.", 3),
        ("openai/openai/gpt-oss-120b", "openai/gpt-oss-120b", "", 2),
        ("openai/mine", "openai/mine", "The model `{}` does not exist.", 3),
        ("openai/gpt-4o", "openai/gpt-4o", "{} is not a valid model ID", 3),
    ],
)
def test_a_real_id_may_begin_with_openai(name, served, refusal, asked):
    def script(body):
        return "Hi" if body["model"] == served else error(404, refusal.format(body["model"]))

    with ChatServer(script) as server:
        agent = builder(name, base_url=server.url).build()
        assert [agent.execute("Hi").final_output for _ in range(2)] == ["Hi", "Hi"]
    assert len(server.requests) == asked
