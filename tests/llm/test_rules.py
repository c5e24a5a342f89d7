"""Whatever the SDK adds to a request, each provider must take it."""

import json

import pytest
from pydantic import BaseModel

from ai_sdk import (
    AgentBuilder,
    Attachment,
    ContextManager,
    Doubt,
    Inbox,
    InMemoryStateStore,
    JsonlStateStore,
    LLMManager,
    MemoryManager,
    Message,
    Model,
    PlanExecuteAgentBuilder,
    ReactAgentBuilder,
    Tool,
    ToolCall,
)
from tests.llm import strict_servers as strict
from tests.llm.conftest import KEY, PNG
from tests.support.agents import price, verdict
from tests.support.chat_server import call, calls, error

LAMP, DESK = calls(call("price", {"item": "lamp"})), calls(call("price", {"item": "desk"}))
ANSWER = "It costs $149.50."
BOTH = ("lean", "litellm")
PROVIDERS = {
    "openai": (strict.OpenAI, "openai", "gpt-4o", BOTH),
    "responses": (strict.OpenAI, "openai", "gpt-6.2-sol", BOTH),
    "deepseek": (strict.DeepSeek, "deepseek", "deepseek-v4-flash-vision-exp", BOTH),
    "cerebras": (strict.Cerebras, "cerebras", "gemma-4-31b", BOTH),
    "mistral": (strict.Mistral, "mistral", "mistral-medium-latest", BOTH),
    "mistral on vllm": (strict.Mistral, None, "mistralai/Devstral-Small-2507", ["lean"]),
    "openrouter": (strict.OpenRouterClaude, "openrouter", "anthropic/claude-sonnet-5.5", BOTH),
    "gemini compatible": (strict.GeminiCompatible, None, "gemini-3-flash-preview", BOTH),
    "gemini": (strict.Gemini, "gemini", "gemini-3-flash-preview", ["litellm"]),
    "anthropic": (strict.Anthropic, "anthropic", "claude-sonnet-5-5", BOTH),
}


class Stage:
    """Builds agents that reach one server, which plays the turns that are given."""

    def __init__(self, server, provider, name, client):
        self.server = server
        self._model = Model(name, provider=provider, base_url=server.url, api_key=KEY)
        self._manager = LLMManager(client=client, max_retries=0)

    def play(self, *turns, kind=AgentBuilder, name="clerk"):
        self.server.script += turns
        builder = kind(name).with_llm_manager(self._manager).with_model(self._model)
        return builder.with_system_prompt("Be brief.").with_tools(price)


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    def embed(texts):
        return [[1.0, 0.0]] * len(texts)

    with MemoryManager("rules", tmp_path_factory.mktemp("memory"), embedder=embed) as manager:
        yield manager


def a_routines_example_and_notes(stage, memory):
    scope = f"port-{stage.server.origin.rpartition(':')[2]}"
    agent = stage.play(*[LAMP, ANSWER] * 3).with_memory_manager(memory).build()
    memory.note("Prices are in dollars.", scope=scope, always=True)
    for _ in range(2):
        agent.feedback(agent.execute("Price the lamp", scope=scope).id, True)
    execution = agent.execute("Price the lamp", scope=scope)
    assert json.dumps(stage.server.requests[-2]).count("$149.50") and execution.recalled
    assert "in dollars" in json.dumps(stage.server.requests[-2]) and memory.routines(scope)
    return execution


def advice(stage, _):
    doubt = verdict("needs_improvement", 0.5, ["Wrong item."], ["Ask about the lamp."])
    builder = stage.play(DESK, doubt, LAMP, verdict(), ANSWER, verdict(), kind=ReactAgentBuilder)
    execution = builder.with_reflection_interval(1).build().execute("Price the lamp")
    assert "Ask about the lamp." in json.dumps(stage.server.requests[2])
    return execution


def a_supplied_plan(stage, _):
    builder = stage.play(LAMP, ANSWER, ANSWER, kind=PlanExecuteAgentBuilder)
    builder = builder.with_plan([{"id": "lamp", "task": "Price the lamp"}])
    return builder.with_reflection_interval(0).build().execute("Price the lamp")


def trimming(stage, _):
    read = Tool("read", "Reads a page.", lambda page: f"Page {page}: " + "word " * 400)
    pages = [calls(call("read", {"page": page})) for page in range(5)]
    builder = stage.play(*pages, LAMP, ANSWER).with_tools(read)
    events = list(builder.with_context_manager(ContextManager(1500)).build().stream("Read on"))
    assert "compacted" in [event.type for event in events]
    return events[-1].execution


def a_changed_system_prompt(stage, _):
    builder = stage.play(*[LAMP, ANSWER] * 3).with_state_store(InMemoryStateStore())
    for prompt in ("Serve Ana.", "Serve Bo.", "Serve Ana."):
        execution = builder.with_system_prompt(prompt).build().execute("Lamp?", session_id="s")
    return execution


def a_held_call(stage, _):
    def no_desks(proposal):
        return Doubt("desk", "Not the desk.", 0) if "desk" in str(proposal.arguments) else None

    execution = stage.play(DESK, LAMP, ANSWER).with_checks(no_desks).build().execute("Lamp?")
    assert execution.traces[0].outcome == "held"
    return execution


def a_message_after_a_result(stage, _):
    def on_event(event):
        if event.type == "tool_finished":
            inbox.send("In dollars, please.")

    inbox = Inbox()
    execution = stage.play(LAMP, ANSWER).build().execute("Lamp?", inbox=inbox, on_event=on_event)
    assert "In dollars" in json.dumps(stage.server.requests[1])
    return execution


def a_handoff(stage, _):
    billing = stage.play(name="billing").with_system_prompt("You bill.").build()
    builder = stage.play(DESK, calls(call("transfer_to_billing")), LAMP, ANSWER)
    return builder.with_tools(billing.as_handoff()).build().execute("Bill the lamp")


def a_changing_tool_list(stage, _):
    builder = stage.play(calls(call("find_tools", {"query": "price"})), DESK, LAMP, ANSWER)
    return builder.with_tool_search().build().execute("Lamp?")


def a_history_from_elsewhere(stage, _):
    made = ToolCall("chatcmpl-tool-" + "0a" * 16, "price", '{"item": "desk"}')
    history = [
        Message("user", "Desk?"),
        Message("assistant", tool_calls=(made,)),
        Message("tool", "$420", tool_call_id=made.id),
    ]
    return stage.play(LAMP, ANSWER).build().execute("Lamp?", history=history)


def a_tools_image(stage, _):
    draw = Tool("draw", "Draws.", lambda: Attachment(PNG, "image/png"))
    return stage.play(calls(call("draw")), LAMP, ANSWER).with_tools(draw).build().execute("Lamp?")


def awkward_schemas(stage, _):
    class Quote(BaseModel):
        size: tuple[int, int]

    def move(to: tuple[int, str]):
        """Move."""

    word = {"type": "object", "properties": {"word": {"type": "string", "pattern": r"^\p{L}+$"}}}
    either = {"type": "object", "oneOf": [word, {"properties": {"id": {"type": "integer"}}}]}
    tools = [move, Tool("spell", "Spells.", lambda word: word, parameters=word)]
    tools.append(Tool("find", "Finds.", lambda **given: "", parameters=either))
    builder = stage.play(LAMP, '{"size": [1, 2]}').with_tools(tools)
    return builder.with_output_type(Quote).build().execute("Size?")


FEATURES = [
    a_routines_example_and_notes,
    advice,
    a_supplied_plan,
    trimming,
    a_changed_system_prompt,
    a_held_call,
    a_message_after_a_result,
    a_handoff,
    a_changing_tool_list,
    a_history_from_elsewhere,
    a_tools_image,
    awkward_schemas,
]


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize(
    ("provider", "client"),
    [
        pytest.param(name, client, marks=[pytest.mark.system] * (client != clients[0]))
        for name, (*_, clients) in PROVIDERS.items()
        for client in clients
    ],
)
def test_no_request_is_refused(provider, client, feature, memory):
    server_type, *model, _ = PROVIDERS[provider]
    with server_type() as server:
        execution = feature(Stage(server, *model, client), memory)
    assert (execution.status, server.refused) == ("completed", [])


@pytest.mark.parametrize(
    "server_type",
    [strict.OpenAI, strict.DeepSeek, strict.Mistral, strict.GeminiCompatible, strict.Gemma2],
)
def test_behind_a_gateway_a_rule_is_learnt_from_its_refusal(server_type, client):
    with server_type() as server:
        agent = Stage(server, None, "house-model", client).play().build()
        made = ToolCall("call_" + "1" * 40, "price", '{"item": "desk"}')
        history = [Message("user", "Desk?"), Message("assistant", tool_calls=(made,))]
        history.append(Message("tool", "$420", tool_call_id=made.id))
        server.script += [LAMP, ANSWER] * 2
        agent.execute("Lamp?", history=history)
        learnt = list(server.refused)
        assert agent.execute("Lamp?", history=history).status == "completed"
    assert learnt and server.refused == learnt
    assert "Be brief." in server.requests[-1]["messages"][0]["content"]


def test_reasoning_that_a_gateway_refuses_is_left_out_from_then_on(client):
    class Forwarding(strict.Cerebras):
        dressed = strict.DeepSeek.dressed

    with Forwarding() as server:
        agent = Stage(server, None, "house-model", client).play(LAMP, DESK, ANSWER).build()
        assert agent.execute("Lamp?").status == "completed"
    assert len(server.refused) == 1


def thinking_sent(server):
    return [json.dumps(request["messages"]).count('"signature"') for request in server.requests]


@pytest.mark.parametrize("provider", ["anthropic", "openrouter"])
def test_only_the_thinking_from_before_a_change_is_left_out(provider, run, tmp_path):
    server_type, *model, clients = PROVIDERS[provider]
    with server_type() as server:
        builder = Stage(server, *model, clients[0]).play(*[LAMP, ANSWER] * 3)
        for prompt in ("Serve Ana.", "Serve Bo.", "Serve Bo."):
            stored = builder.with_state_store(JsonlStateStore(tmp_path))
            run(stored.with_system_prompt(prompt).build(), session_id="s")
    assert (thinking_sent(server), server.refused) == ([0, 1, 0, 1, 2, 3], [])


@pytest.mark.parametrize(
    ("server_type", "provider", "name"),
    [
        (strict.Anthropic, "anthropic", "claude-sonnet-5-5"),
        (strict.OpenRouterClaude, None, "house"),
    ],
)
def test_thinking_that_is_refused_all_the_same_is_never_sent_again(server_type, provider, name):
    """As is that of a session which was stored before its prefix was."""
    with server_type() as server:
        builder = Stage(server, provider, name, "lean").play(LAMP, error(400, strict.UNBOUND))
        server.script += [DESK, ANSWER, ANSWER]
        builder = builder.with_state_store(InMemoryStateStore())
        for _ in range(2):
            assert builder.build().execute("Lamp?", session_id="s").status == "completed"
    assert (thinking_sent(server), server.refused) == ([0, 1, 0, 1, 2], [])


def test_a_claude_that_cannot_think_after_a_made_up_call_goes_on_without():
    refusal = (
        "When `thinking` is enabled, a final `assistant` message must start with a thinking block"
    )
    with strict.Anthropic() as server:
        stage = Stage(server, "anthropic", "claude-sonnet-4-5", "auto")
        builder = stage.play(error(400, refusal), LAMP, ANSWER)
        thinking = {"type": "enabled", "budget_tokens": 1024}
        builder.with_model_params(thinking=thinking).build().execute("Lamp?")
    assert ["thinking" in request for request in server.requests] == [True, False, True]


BY_ID = {"properties": {"by": {"const": "id"}, "id": {"type": "integer"}}, "required": ["by", "id"]}
BY_NAME = {"properties": {"by": {"const": "name"}, "name": {"type": "string"}}, "required": ["by"]}


@pytest.mark.parametrize(
    ("schema", "required"),
    [
        ({"oneOf": [BY_ID, BY_NAME]}, ["by"]),
        ({"anyOf": [{"$ref": "#/$defs/id"}, BY_NAME], "$defs": {"id": BY_ID}}, ["by"]),
        ({"allOf": [{"oneOf": [BY_ID, BY_NAME]}, {"required": ["id"]}]}, ["by", "id"]),
    ],
)
def test_alternatives_at_the_top_are_offered_as_one_object_and_still_enforced(schema, required):
    find = Tool("find", "Finds.", lambda **_: "Found.", parameters={"type": "object", **schema})
    turns = [calls(call("find", {"by": "id", **id})) for id in ({}, {"id": 7})]
    with strict.OpenAI() as server:
        builder = Stage(server, "openai", "gpt-4o", "lean").play(*turns, "Done.")
        execution = builder.with_tools(find).build().execute("Find id 7")
    sent = server.requests[0]["tools"][1]["function"]["parameters"]
    assert (set(sent["properties"]), sent["required"]) == ({"by", "id", "name"}, required)
    assert [trace.is_error for trace in execution.traces] == [True, False, False]


def test_gemini_is_told_what_a_tuple_holds():
    def move(to: tuple[int, int], label: tuple[str, float]):
        """Move."""

    with strict.Gemini() as server:
        Stage(server, "gemini", "gemini-2.5-flash", "auto").play("No.").with_tools(
            move
        ).build().execute("Go")
    told = json.dumps(server.requests[0]["tools"][0]["function_declarations"][1]).lower()
    assert told.count('"object"') == 1 and '"integer"' in told and '"number"' in told
