"""OpenAI's current models take tools only through the Responses API. Both clients must agree."""

import json

import pytest
from pydantic import BaseModel

from ai_sdk import (
    AgentBuilder,
    AgentError,
    Attachment,
    InMemoryStateStore,
    JsonlStateStore,
    Model,
    tool,
)
from tests.llm.conftest import KEY, PNG
from tests.support.chat_server import Broken, ChatServer, Raw, call, called, calls, error, said

MODEL = "openai/gpt-6.2-sol"
OSLO = called("weather", '{"city": "Oslo"}', "call_1")
ROME = called("weather", '{"city": "Rome"}', "call_2")
NOT_HERE = (
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
    "To use function tools, use /v1/responses."
)


@tool
def weather(city: str, unit: str | None = None):
    """The weather in a city."""
    return "Rain."


def thought(id, summary=""):
    parts = [{"type": "summary_text", "text": summary}] if summary else []
    return {"type": "reasoning", "id": id, "summary": parts, "encrypted_content": f"sealed-{id}"}


@pytest.fixture
def builder(builder_for):
    return lambda server, model=MODEL, **options: (
        builder_for(server, model, **options).with_tools(weather).with_reflection_interval(0)
    )


def test_nothing_is_stored_or_made_required_and_the_project_is_billed(builder, run, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    with ChatServer([[OSLO], "It rains."]) as server:
        execution = run(builder(server).build(), "Weather in Oslo?")
    assert (execution.final_output, server.paths) == ("It rains.", ["/v1/responses"] * 2)
    assert execution.usage.cost == pytest.approx(2 * (10 * 2 + 5 * 10) / 1e6)
    for request, headers in zip(server.requests, server.headers, strict=True):
        (offered,) = request["tools"]
        assert (offered["strict"], offered["parameters"]["required"]) == (False, ["city"])
        assert (request["store"], request["include"]) == (False, ["reasoning.encrypted_content"])
        assert (headers["OpenAI-Organization"], headers["OpenAI-Project"]) == ("org-1", "proj-1")


def test_items_go_back_as_they_came_also_from_the_store(builder, run, tmp_path):
    first = [thought("a"), said("I will look.", "commentary"), OSLO, thought("b"), ROME]
    last = [thought("c"), said("Adding up.", "commentary"), said("Rain.", "final_answer", "msg_2")]
    with ChatServer([first, last, "Bye."]) as server:
        for task in ("Weather in Oslo and Rome?", "Thanks."):
            agent = builder(server).with_state_store(JsonlStateStore(tmp_path)).build()
            run(agent, task, session_id="s")
    sent = [it for it in server.requests[2]["input"] if "id" in it]
    assert (sent, server.refused) == (first + last, [])


def test_commentary_is_no_part_of_the_answer(builder):
    turn = [thought("a", "Hm."), said("Checking.", "commentary"), said("Rain.", "final_answer")]
    with ChatServer([turn, turn]) as server:
        agent = builder(server).build()
        events, whole = list(agent.stream("Weather?")), agent.execute("Weather?")
    kinds = "thinking_delta", "text_delta", "text_retracted"
    texts = ["".join(it.text for it in events if it.type == kind) for kind in kinds]
    assert texts == ["Hm.Checking.", "Rain.", ""]
    assert (whole.final_output, whole.traces[0].thought) == ("Rain.", "Hm.\n\nChecking.")


def test_commentary_alone_is_no_answer(builder, run):
    with ChatServer([[said("I will look.", "commentary")], "Rain."]) as server:
        assert run(builder(server).build()).final_output == "Rain."


@pytest.mark.parametrize(
    ("turn", "status"),
    [
        ({"content": None, "refusal": "I cannot help with that."}, "blocked"),
        ({"content": "It is", "finish_reason": "content_filter"}, "blocked"),
        ({"content": "It is", "finish_reason": "length"}, "stalled"),
    ],
)
def test_a_refused_or_cut_reply_is_never_the_answer(turn, status, builder, run):
    with ChatServer(lambda _: turn) as server:
        assert run(builder(server).build()).status == status


@pytest.mark.parametrize("how", ["end", "reset", "error"])
def test_a_reply_that_breaks_off_is_asked_for_again(how, builder, run):
    with ChatServer([Broken("This half must be discarded.", how), "Rain."]) as server:
        assert run(builder(server).build()).final_output == "Rain."


@pytest.mark.parametrize("event", ["error", "response.failed"])
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("server_error", "provider"),
        ("rate_limit_exceeded", "rate_limit"),
        ("context_length_exceeded", "context_overflow"),
        ("invalid_prompt", "bad_request"),
    ],
)
def test_a_failure_in_a_stream_gets_its_code(event, theirs, ours, builder):
    failure = {"code": theirs, "message": "It went wrong."}
    failed = {"id": "r", "created_at": 1, "status": "failed", "output": [], "error": failure}
    data = {"type": event, **(failure if event == "error" else {"response": failed})}
    stream = f"event: {event}\ndata: {json.dumps(data)}\n\n"
    reply = Raw(stream, headers={"Content-Type": "text/event-stream"})
    with ChatServer(lambda _: reply) as server, pytest.raises(AgentError, match="wrong") as raised:
        list(builder(server, max_retries=0).build().stream("Weather?"))
    assert raised.value.code == ours


def test_parameters_a_schema_and_attachments_are_translated(builder):
    class Forecast(BaseModel):
        sky: str

    params = {"max_tokens": 50, "reasoning_effort": "low", "verbosity": "low", "seed": 7}
    params["tool_choice"] = {"type": "function", "function": {"name": "weather"}}
    files = [Attachment(PNG, "image/png"), Attachment(b"%PDF-1.4", "application/pdf", "a.pdf")]
    with ChatServer([[OSLO], '{"sky": "rain"}']) as server:
        agent = builder(server).with_model_params(**params).with_output_type(Forecast).build()
        assert agent.execute("Oslo?", attachments=files).final_output == Forecast(sky="rain")
    request = server.requests[0]
    assert (request["max_output_tokens"], request["reasoning"]) == (50, {"effort": "low"})
    assert (request["text"]["verbosity"], request["text"]["format"]["strict"]) == ("low", True)
    assert request["tool_choice"] == {"type": "function", "name": "weather"}
    assert not request.keys() & {"seed", "max_tokens", "response_format", "stream_options"}
    kinds = [part["type"] for part in request["input"][-1]["content"]]
    assert kinds == ["input_text", "input_image", "input_file"]


def test_what_openais_own_tool_found_is_evidence_and_its_query_is_not(builder, run):
    search = {"type": "file_search_call", "id": "fs_1", "status": "completed"}
    search |= {"queries": ["9,999 g"], "results": [{"text": "It weighs 8,431 g."}]}
    turns = [[search, said(f"It weighs {weight} g.")] for weight in ("8,431", "9,999")]
    own = {"type": "file_search", "vector_store_ids": ["vs_1"]}
    with ChatServer(turns) as server:
        agent = builder(server).with_confidence_threshold(0).with_model_params(tools=[own]).build()
        assert [bool(run(agent).traces[-1].doubts) for _ in turns] == [False, True]
    assert server.requests[0]["tools"][1] == own


def test_reasoning_that_came_without_its_content_is_not_referred_to(builder):
    bare = {"type": "reasoning", "id": "rs_1", "summary": []}
    with ChatServer([[bare, OSLO], "Rain."]) as server:
        builder(server).build().execute("Weather in Oslo?")
    assert not any("id" in item for item in server.requests[1]["input"])


def test_reasoning_that_another_key_sealed_is_left_out_from_then_on(builder):
    refusal = error(400, "The encrypted content for item a could not be verified.")
    with ChatServer([[thought("a"), OSLO], refusal, "Rain.", "Bye."]) as server:
        agent = builder(server).with_state_store(InMemoryStateStore()).build()
        for task in ("Weather in Oslo?", "Thanks."):
            assert agent.execute(task, session_id="s").status == "completed"
    assert ["sealed-a" in str(body) for body in server.requests] == [False, True, False, False]


def test_a_name_that_hides_the_model_is_sent_there_by_its_refusal(builder, run):
    with ChatServer([error(400, NOT_HERE), [OSLO], "Rain."]) as server:
        assert run(builder(server, "openai/m").build(), "Oslo?").final_output == "Rain."
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]


def test_a_gateway_without_it_gets_chat_completions(builder, run):
    with ChatServer([calls(call("weather", {"city": "Oslo"})), "Rain."]) as server:
        server.served = ("/v1/chat/completions",)
        assert run(builder(server).build(), "Oslo?").final_output == "Rain."


def test_azure_gets_the_same(run):
    with ChatServer([[thought("a"), OSLO], "Rain."]) as server:
        server.served = ("/openai/responses", "/openai/v1/responses")
        model = Model("gpt-6.2-sol", provider="azure", base_url=server.origin, api_key=KEY)
        agent = AgentBuilder("a").with_model(model).with_tools(weather).build()
        assert run(agent, "Weather in Oslo?").final_output == "Rain."
    request = server.requests[1]
    assert (request["store"], request["tools"][0]["strict"]) == (False, False)
    assert request["input"][1]["encrypted_content"] == "sealed-a"
