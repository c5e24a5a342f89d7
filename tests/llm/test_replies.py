"""Thinking, schema mode, a provider's own tools, and the causes of errors."""

import json

import pytest
from pydantic import BaseModel

from ai_sdk import AgentBuilder, AgentError, LLMManager, Model
from tests.llm.conftest import KEY
from tests.llm.wire_servers import AnthropicServer, Ending, GeminiServer, OllamaServer
from tests.support.agents import price
from tests.support.chat_server import ChatServer, Raw, call, calls, error

THOUGHT = "Let me think about it."
LAMP = calls(call("price", {"item": "lamp"}))


def builder(server, provider, model, **options):
    url = getattr(server, "url", server.origin)
    model = Model(model, provider=provider, base_url=url, api_key=KEY)
    manager = LLMManager(max_retries=0, **options)
    return AgentBuilder("a").with_llm_manager(manager).with_model(model).with_tools(price)


def streamed(agent):
    events = list(agent.stream("Lamp?"))
    kinds = ("thinking_delta", "text_delta")
    return [*("".join(e.text for e in events if e.type == kind) for kind in kinds)], events[-1]


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": THOUGHT},
        {"reasoning": THOUGHT},
        {"reasoning": THOUGHT, "reasoning_content": THOUGHT},
        {"reasoning_details": [{"type": "reasoning.text", "text": THOUGHT, "index": 0}]},
    ],
    ids="+".join,
)
def test_thinking_is_streamed_apart_and_is_the_traces_thought(fields, client):
    with ChatServer([{**LAMP, **fields}, "Fine."]) as server:
        texts, end = streamed(builder(server, None, "m", client=client).build())
    assert (texts, end.execution.traces[0].thought) == ([THOUGHT, "Fine."], THOUGHT)


@pytest.mark.parametrize(
    ("server_type", "provider", "model", "turn"),
    [
        (
            AnthropicServer,
            "anthropic",
            "claude-sonnet-4-5",
            [
                {"type": "thinking", "thinking": THOUGHT, "signature": "c2ln"},
                {"type": "text", "text": "Fine."},
            ],
        ),
        (
            GeminiServer,
            "gemini",
            "gemini-2.5-flash",
            [{"text": THOUGHT, "thought": True}, {"text": "Fine."}],
        ),
        (OllamaServer, "ollama", "mine", {"thinking": THOUGHT, "content": "Fine."}),
    ],
)
def test_and_so_from_each_other_wire_format(server_type, provider, model, turn):
    with server_type([turn]) as server:
        assert streamed(builder(server, provider, model).build())[0] == [THOUGHT, "Fine."]


def test_mistrals_thinking_comes_as_a_part_of_the_content(client):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}
    with ChatServer([{"content": [thinking, {"type": "text", "text": "Fine."}]}]) as server:
        execution = (
            builder(server, "mistral", "magistral-medium-latest", client=client)
            .build()
            .execute("Hi")
        )
    assert (execution.traces[0].thought, execution.final_output) == (THOUGHT, "Fine.")


def test_blocks_of_reasoning_details_go_back_whole_and_apart(client, run):
    details = [
        {"type": "reasoning.text", "index": 0, "text": THOUGHT, "signature": "b25l"},
        {"type": "reasoning.text", "index": 0, "text": "And again.", "signature": "dHdv"},
        {"type": "reasoning.encrypted", "index": 1, "id": "a", "data": "eA=="},
        {"type": "reasoning.encrypted", "index": 1, "id": "a", "data": "eQ=="},
    ]
    with ChatServer([{**LAMP, "reasoning_details": details}, "Fine."]) as server:
        run(builder(server, "openrouter", "m", client=client).build())
    assert server.requests[1]["messages"][1]["reasoning_details"] == details


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"total_tokens": 1110}, (100, 0, 1010, 1000)),
        (
            {"total_tokens": 140, "completion_tokens_details": {"reasoning_tokens": 30}},
            (100, 0, 40, 30),
        ),
        ({"total_tokens": 110, "prompt_cache_hit_tokens": 64}, (100, 64, 10, 0)),
        ({"total_tokens": 110, "prompt_tokens_details": None}, (100, 0, 10, 0)),
    ],
    ids=["gemini", "xai", "deepseek", "plain"],
)
def test_each_way_of_counting_tokens(counts, expected, builder_for, run):
    counts = {"prompt_tokens": 100, "completion_tokens": 10, **counts}
    with ChatServer([{"content": "Hi", "usage": counts}]) as server:
        usage = run(builder_for(server).build()).usage
    tokens = usage.input_tokens, usage.cached_tokens, usage.output_tokens, usage.reasoning_tokens
    assert tokens == expected
    assert usage.cost == pytest.approx((100 * 2.5 - tokens[1] * 1.25 + tokens[2] * 10) / 1e6)


def test_openrouter_says_what_a_call_cost(client, run):
    counts = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110, "cost": 0.25}
    with ChatServer([{"content": "Hi", "usage": counts}]) as server:
        assert run(builder(server, "openrouter", "a/b", client=client).build()).usage.cost == 0.25


class Line(BaseModel):
    title: str


class Quote(BaseModel):
    lines: list[Line]


class Draft(BaseModel):
    lines: list[Line] = []


QUOTE = '{"lines": [{"title": "lamp"}]}'


@pytest.mark.parametrize(("output", "is_strict"), [(Quote, True), (Draft, False)])
def test_openai_is_held_to_the_answers_schema(output, is_strict, client):
    with ChatServer([LAMP, QUOTE]) as server:
        agent = builder(server, "openai", "gpt-4o", client=client).with_output_type(output).build()
        assert agent.execute("Lamp?").final_output == output(lines=[Line(title="lamp")])
    form = server.requests[1]["response_format"]["json_schema"]
    assert form["strict"] is is_strict
    assert json.dumps(form).count('"additionalProperties": false') == 2 * is_strict


@pytest.mark.parametrize(
    ("model", "output", "answer"),
    [("llama3", Quote, QUOTE), ("gpt-4", Quote, QUOTE), ("gpt-4o", list[int], "[1]")],
)
def test_no_schema_goes_where_it_would_be_refused_or_stop_the_calls(model, output, answer):
    with ChatServer([answer]) as server:
        builder(server, None, model).with_output_type(output).build().execute("Lamp?")
    assert "response_format" not in server.requests[0]


@pytest.mark.parametrize("words", ["Invalid schema for response_format 'answer'.", "No."])
def test_a_refused_schema_is_done_without(words, client, run):
    with ChatServer(
        lambda body: error(400, words) if "response_format" in body else QUOTE
    ) as server:
        agent = builder(server, None, "gpt-4o", client=client).with_output_type(Quote).build()
        assert [agent.execute("Lamp?").status for _ in range(2)] == ["completed"] * 2
    assert ["response_format" in body for body in server.requests] == [True, False, False]


def test_anthropic_and_gemini_get_the_schema_beside_the_tools():
    with AnthropicServer([[{"type": "text", "text": QUOTE}]]) as claude:
        builder(claude, "anthropic", "claude-sonnet-4-5").with_output_type(Quote).build().execute(
            "Hi"
        )
    assert [tool["name"] for tool in claude.requests[0]["tools"]] == ["price"]
    assert (
        '"json_schema"' in json.dumps(claude.requests[0])
        and "tool_choice" not in claude.requests[0]
    )
    with GeminiServer(lambda _: [{"text": QUOTE}]) as gemini:
        for model in ("gemini-3-flash-preview", "gemini-2.5-flash"):
            builder(gemini, "gemini", model).with_output_type(Quote).build().execute("Hi")
    assert ["application/json" in json.dumps(body) for body in gemini.requests] == [True, False]


SEARCH = {"type": "web_search_20250305", "name": "web_search"}
PAGE = {"url": "https://lamps.test/7", "title": "Lamp 7"}
SEARCHED = [
    {
        "type": "server_tool_use",
        "id": "srvtoolu_1",
        "name": "web_search",
        "input": {"query": "guess"},
    },
    {
        "type": "web_search_tool_result",
        "tool_use_id": "srvtoolu_1",
        "content": [{"type": "web_search_result", **PAGE, "encrypted_content": "c2VhbGVk"}],
    },
]
CITATION = {"type": "web_search_result_location", **PAGE, "cited_text": "It weighs 8,431 g."}
CITED = {"type": "text", "text": "It weighs 8,431 g.", "citations": [CITATION]}


def test_anthropics_own_search_runs_beside_our_tools(run):
    asking = {"type": "tool_use", "id": "toolu_1", "name": "price", "input": {"item": "lamp"}}
    with AnthropicServer([[*SEARCHED, asking], [CITED]]) as server:
        searching = builder(server, "anthropic", "claude-sonnet-4-5").with_model_params(
            tools=[SEARCH]
        )
        execution = run(searching.build())
    assert [tool["name"] for tool in server.requests[0]["tools"]] == ["price", "web_search"]
    assert [trace.action for trace in execution.traces] == ["price", None]
    assert server.requests[1]["messages"][1]["content"] == [*SEARCHED, asking]
    assert not execution.traces[-1].doubts


def test_a_turn_that_anthropic_pauses_is_no_answer(run):
    paused = Ending([{"type": "text", "text": "I will search."}, *SEARCHED], "pause_turn")
    with AnthropicServer([paused, [CITED]]) as server:
        searching = builder(server, "anthropic", "claude-sonnet-4-5").with_model_params(
            tools=[SEARCH]
        )
        assert run(searching.build()).final_output == CITED["text"]


@pytest.mark.parametrize(
    "fields",
    [
        {
            "annotations": [
                {
                    "type": "url_citation",
                    "url_citation": {
                        **PAGE,
                        "content": "8,431 g",
                        "start_index": 0,
                        "end_index": 1,
                    },
                }
            ]
        },
        {"executed_tools": [{"type": "search", "arguments": '"9,999 g"', "output": "8,431 g"}]},
    ],
    ids="".join,
)
def test_what_a_providers_tool_found_is_evidence_and_its_query_is_not(fields, client, run):
    answers = [{"content": f"It weighs {weight} g.", **fields} for weight in ("8,431", "9,999")]
    with ChatServer(answers) as server:
        searching = builder(server, "openrouter", "m", client=client)
        agent = searching.with_model_params(tools=[{"type": "openrouter:web_search"}]).build()
        assert [bool(run(agent).traces[-1].doubts) for _ in answers] == [False, True]
    assert [tool["type"] for tool in server.requests[0]["tools"]] == [
        "function",
        "openrouter:web_search",
    ]


def test_so_is_what_gemini_grounds_its_answer_on(run):
    class Grounded(GeminiServer):
        def whole(self, parts):
            reply = super().whole(parts)
            support = {"segment": {"text": "It weighs 8,431 g."}, "groundingChunkIndices": [0]}
            chunks = [{"web": {"uri": PAGE["url"], "title": PAGE["title"]}}]
            grounding = {"groundingChunks": chunks, "groundingSupports": [support]}
            reply["candidates"][0]["groundingMetadata"] = grounding
            return reply

    with Grounded([[{"text": "It weighs 8,431 g."}]]) as server:
        searching = builder(server, "gemini", "gemini-3-flash-preview")
        execution = run(searching.with_model_params(tools=[{"googleSearch": {}}]).build())
    assert "googleSearch" in str(server.requests[0]["tools"]) and "price" in str(
        server.requests[0]["tools"]
    )
    assert not execution.traces[-1].doubts


def passed_on(status, raw):
    metadata = {"raw": raw, "provider_name": "Upstream"}
    return Raw(
        {"error": {"message": "Provider returned error", "code": status, "metadata": metadata}},
        status,
    )


@pytest.mark.parametrize(
    ("status", "raw", "code", "told"),
    [
        (400, r'{"error": {"message": "Bad \"seed\"."}}', "bad_request", 'error - Bad "seed"'),
        (429, "It is rate-limited upstream.", "rate_limit", "error - It is rate-limited upstream"),
        (400, '{"message": "prompt is too long"}', "context_overflow", "prompt is too long"),
    ],
)
def test_openrouters_cause_is_told(status, raw, code, told, client, run):
    reply = passed_on(status, raw)
    with ChatServer(lambda _: reply) as server, pytest.raises(AgentError) as raised:
        run(builder(server, "openrouter", "m", client=client).build())
    assert raised.value.code == code and told in raised.value.message


@pytest.mark.parametrize(
    ("status", "words", "window"),
    [
        (429, "Request too large for m on tokens per min (TPM): Limit 8000, Requested 9000.", 8000),
        (400, "Your request exceeded model token limit: 8192 (requested: 9000)", 8192),
        (400, "Prompt exceeds max length", None),
        (400, "Range of input length should be [1, 30720]", 30720),
        (400, "prompt token count of 12000 exceeds the limit of 8000", 8000),
        (400, "Input length 9000 exceeds the maximum allowed input length of 8192 tokens.", 8192),
    ],
)
def test_each_wording_of_an_overflow(status, words, window, builder_for):
    with ChatServer(lambda _: error(status, words)) as server, pytest.raises(AgentError) as raised:
        builder_for(server).build().execute("Hi")
    assert (raised.value.code, raised.value.metadata.get("window")) == ("context_overflow", window)


@pytest.mark.parametrize(
    ("status", "words", "code"),
    [
        (400, "The number of tools exceeds the limit of 128.", "bad_request"),
        (429, "Too many tokens, please wait before trying again.", "rate_limit"),
    ],
)
def test_and_those_that_only_sound_like_one(status, words, code):
    with ChatServer([error(status, words)]) as server, pytest.raises(AgentError) as raised:
        builder(server, None, "m").build().execute("Hi")
    assert raised.value.code == code
