"""What reaches Anthropic, Gemini and Ollama through litellm."""

import base64
import copy
import json

import pytest

from ai_sdk import AgentBuilder, AgentError, Attachment, JsonlStateStore, LLMManager, Model, tool
from tests.llm.conftest import KEY, PNG
from tests.llm.wire_servers import AnthropicServer, Ending, GeminiServer, OllamaServer
from tests.support.chat_server import Broken, Raw

CLAUDE, GEMINI = "claude-sonnet-4-5", "gemini-2.5-flash"
THINKING = [
    {"type": "thinking", "thinking": "I should look it up.", "signature": "c2lnbmVkIG9uZQ=="},
    {"type": "redacted_thinking", "data": "aGlkZGVu"},
]
TOOL_USE = {"type": "tool_use", "id": "toolu_01", "name": "weather", "input": {"city": "Oslo"}}
FUNCTION_CALL = {"functionCall": {"name": "weather", "args": {"city": "Oslo"}}}
OLLAMA_CALL = {"tool_calls": [{"function": {"name": "weather", "arguments": {"city": "Oslo"}}}]}
ANSWERS = {
    "anthropic": (AnthropicServer, CLAUDE, [{"type": "text", "text": "It rains."}]),
    "gemini": (GeminiServer, GEMINI, [{"text": "It "}, {"text": "rains."}]),
    "ollama": (OllamaServer, "mine", {"content": "It rains."}),
}


@tool
def weather(city: str, unit: str | None = None):
    """The weather in a city."""
    return "Rain."


def builder(server, provider, model, **options):
    manager = LLMManager(base_url=server.origin, api_key=KEY, **options)
    base = AgentBuilder("tester").with_llm_manager(manager).with_tools(weather)
    return base.with_provider(provider).with_model(model).with_system_prompt("Be brief.")


def test_anthropic_gets_its_thinking_back_and_cache_markers(run):
    with AnthropicServer([[*THINKING, TOOL_USE], ANSWERS["anthropic"][2]]) as server:
        thinking = {"type": "enabled", "budget_tokens": 1024}
        agent = builder(server, "anthropic", CLAUDE).with_model_params(thinking=thinking).build()
        execution = run(agent)
    assert execution.final_output == "It rains."
    assert (server.paths[0], server.headers[0]["x-api-key"]) == ("/v1/messages", KEY)
    assert server.requests[1]["messages"][1]["content"] == [*THINKING, TOOL_USE]
    assert server.requests[1]["messages"][2]["content"][0]["tool_use_id"] == "toolu_01"
    for request in server.requests:
        marked = request["system"][-1], request["messages"][-1]["content"][-1]
        assert [it["cache_control"] for it in marked] == [{"type": "ephemeral"}] * 2
        assert json.dumps(request).count("cache_control") == 2
    assert (execution.usage.input_tokens, execution.usage.output_tokens) == (2000, 20)
    assert execution.usage.cost == pytest.approx(2 * (100 * 3 + 900 * 0.3 + 10 * 15) / 1e6)


def test_thinking_survives_the_store(run, tmp_path):
    outage = Raw({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}, 529)
    with AnthropicServer([[*THINKING, TOOL_USE], outage, ANSWERS["anthropic"][2]]) as server:
        stored = builder(server, "anthropic", CLAUDE, max_retries=0)
        with pytest.raises(AgentError, match="Busy") as raised:
            run(stored.with_state_store(JsonlStateStore(tmp_path)).build(), session_id="s")
        stored.with_state_store(JsonlStateStore(tmp_path)).build().resume("s")
    assert raised.value.retryable
    assert server.requests[2]["messages"][1]["content"] == [*THINKING, TOOL_USE]


def test_gemini_gets_its_signature_back(run):
    schema = copy.deepcopy(weather.parameters)
    signed = {**FUNCTION_CALL, "thoughtSignature": "c2lnbmVk+/=="}
    with GeminiServer([[signed], ANSWERS["gemini"][2]]) as server:
        execution = run(builder(server, "gemini", GEMINI).build())
    assert (execution.final_output, execution.usage.input_tokens) == ("It rains.", 200)
    assert server.headers[0]["x-goog-api-key"] == KEY
    _, called, result = (it["parts"] for it in server.requests[1]["contents"])
    assert [it["thoughtSignature"] for it in called] == [signed["thoughtSignature"]]
    assert "Oslo" in json.dumps(called) and "Rain." in json.dumps(result)
    assert weather.parameters == schema


def test_ollama_calls_tools_and_is_asked_about_the_model_once(run):
    with OllamaServer([{"thinking": "Look.", **OLLAMA_CALL}, ANSWERS["ollama"][2]]) as server:
        execution = run(builder(server, "ollama", "mine").build())
    assert (execution.final_output, execution.usage.cost) == ("It rains.", 0)
    *_, called, result = server.requests[1]["messages"]
    assert called["tool_calls"][0]["function"] == OLLAMA_CALL["tool_calls"][0]["function"]
    assert (called["thinking"], result["content"]) == ("Look.", "Rain.")
    assert server.times_shown == 1


def test_ollamas_window_grows_with_the_request_and_never_shrinks():
    with OllamaServer(lambda _: {"content": "Yes."}, parameters="num_ctx   3000") as server:
        agent = builder(server, "ollama", "mine").build()
        for task in ("Short.", "word " * 5000, "Short."):
            agent.execute(task)
        with pytest.raises(AgentError, match="too long"):
            agent.execute("word " * 40_000)
        builder(server, "ollama", Model("mine", context_window=100_000)).build().execute(
            "word " * 40_000
        )
    assert [it["options"]["num_ctx"] for it in server.requests] == [3000, 12000, 12000, 96000]


def test_a_request_over_the_users_num_ctx_is_refused_rather_than_cut():
    with OllamaServer([{"content": "Yes."}]) as server:
        agent = builder(server, "ollama", "mine").with_model_params(num_ctx=1000).build()
        agent.execute("Short.")
        with pytest.raises(AgentError, match="1,000"):
            agent.execute("word " * 2000)
    assert [it["options"]["num_ctx"] for it in server.requests] == [1000]


def test_an_ollama_model_without_tools_uses_text_from_the_start(monkeypatch):
    with OllamaServer([{"content": "Final Answer: Rain."}], capabilities=["completion"]) as server:
        monkeypatch.setenv("OLLAMA_API_BASE", server.origin)
        agent = AgentBuilder("tester").with_model("ollama/mine").with_tools(weather).build()
        assert agent.execute("Weather?").final_output == "Rain."
        with pytest.raises(AgentError, match="has no model ollama/other"):
            agent.to_builder().with_model("ollama/other").build().execute("Weather?")
    assert "tools" not in server.requests[0]


@pytest.mark.parametrize(
    ("provider", "reason", "status"),
    [
        ("anthropic", "max_tokens", "stalled"),
        ("anthropic", "model_context_window_exceeded", "stalled"),
        ("anthropic", "refusal", "blocked"),
        ("gemini", "MAX_TOKENS", "stalled"),
        ("gemini", "MALFORMED_FUNCTION_CALL", "stalled"),
        ("gemini", "SAFETY", "blocked"),
        ("gemini", "RECITATION", "blocked"),
        ("ollama", "length", "stalled"),
    ],
)
def test_an_unfinished_reply_is_never_the_answer(provider, reason, status, run):
    server_type, model, answer = ANSWERS[provider]
    with server_type(lambda _: Ending(answer, reason)) as server:
        assert run(builder(server, provider, model).build()).status == status


def test_a_prompt_that_gemini_blocks_ends_blocked(run):
    class Blocking(GeminiServer):
        def whole(self, _):
            usage = {"promptTokenCount": 5, "totalTokenCount": 5}
            return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": usage}

    with Blocking([[]]) as server:
        assert run(builder(server, "gemini", GEMINI).build()).status == "blocked"


def test_geminis_signature_on_an_answer_goes_back_in_the_next_turn(run, tmp_path):
    signed = [{"text": "It rains.", "thoughtSignature": "c2lnbmVk"}]
    with GeminiServer([signed, signed]) as server:
        agent = (
            builder(server, "gemini", GEMINI).with_state_store(JsonlStateStore(tmp_path)).build()
        )
        run(agent, session_id="s")
        run(agent, session_id="s")
    assert server.requests[1]["contents"][1]["parts"] == signed


@pytest.mark.parametrize("how", ["end", "error"])
@pytest.mark.parametrize("provider", ANSWERS)
def test_a_stream_that_breaks_off_is_asked_for_again(provider, how):
    server_type, model, answer = ANSWERS[provider]
    with server_type([Broken(answer, how), answer]) as server:
        events = list(builder(server, provider, model).build().stream("Weather?"))
    assert events[-1].execution.final_output == "It rains."
    assert "text_retracted" in [it.type for it in events]


@pytest.mark.parametrize(
    ("provider", "status", "said", "code"),
    [
        (
            "anthropic",
            400,
            "prompt is too long: 210000 tokens > 200000 maximum",
            "context_overflow",
        ),
        ("anthropic", 400, "Your credit balance is too low to access the API.", "quota"),
        ("anthropic", 401, "invalid x-api-key", "authentication"),
        ("gemini", 400, "API key not valid. Please pass a valid API key.", "authentication"),
        ("gemini", 429, "You exceeded your current quota. Please retry in 2.5s.", "rate_limit"),
        ("gemini", 404, "models/gemini-2.5-flash is not found for API v1beta", "unknown_model"),
        ("ollama", 400, "the input length exceeds the context length", "context_overflow"),
        ("ollama", 500, "model runner has unexpectedly stopped", "provider"),
    ],
)
def test_each_providers_errors_get_their_code(provider, status, said, code, run):
    server_type, model, _ = ANSWERS[provider]
    body = {"error": said if provider == "ollama" else {"message": said}}
    with server_type(lambda _: Raw(body, status)) as server, pytest.raises(AgentError) as raised:
        run(builder(server, provider, model, max_retries=0).build())
    assert raised.value.code == code
    assert said.rstrip(".") in raised.value.message and "litellm" not in raised.value.message


@pytest.mark.parametrize("provider", ANSWERS)
def test_an_image_reaches_each_provider(provider):
    server_type, model, answer = ANSWERS[provider]
    options = {"capabilities": ["tools", "vision"]} if provider == "ollama" else {}
    with server_type([answer], **options) as server:
        agent = builder(server, provider, model).build()
        agent.execute("What is this?", attachments=[Attachment(PNG, "image/png")])
    assert f'"{base64.b64encode(PNG).decode()}"' in json.dumps(server.requests[0])


def test_an_ollama_model_without_vision_is_not_called_with_an_image():
    with OllamaServer() as server, pytest.raises(AgentError, match="cannot take"):
        agent = builder(server, "ollama", "mine").build()
        agent.execute("What is this?", attachments=[Attachment(PNG, "image/png")])
    assert server.requests == []
