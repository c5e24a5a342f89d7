import pytest

from ai_sdk import (
    AgentError,
    ConfigurationError,
    ContextManager,
    Decision,
    InMemoryStateStore,
    Message,
    PlanExecuteAgentBuilder,
    Tool,
)
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, price, text_of


def offered(request):
    return [spec.name for spec in request.tools]


def refund(item: str) -> str:
    """Pay back the money for an item."""
    return f"Refunded {item}."


def many_tools():
    subjects = ["weather forecast", "stock quote", "train timetable", "parcel tracking"]
    return [
        Tool(f"{subject.split()[0]}_{n}", f"Gives the {subject}, source {n}.", lambda: "42")
        for subject in subjects
        for n in range(10)
    ]


def test_the_system_prompt_is_written_for_each_run():
    async def prompt(context):
        return f"You serve {context.deps} in {context.scope} on: {context.task}"

    model = ScriptedModel(call("price", item="lamp"), "Fine.", "Fine.")
    agent = plain(model).with_system_prompt(prompt).build()
    agent.execute("Lamp?", deps="Ana", scope="a")
    agent.execute("Desk?", deps="Bo", scope="b")
    systems = [request.messages[0].content for request in model.requests]
    assert systems == ["You serve Ana in a on: Lamp?"] * 2 + ["You serve Bo in b on: Desk?"]


def test_a_resumed_run_keeps_the_prompt_that_it_began_with():
    prompts = iter(["First.", "Second."])
    model = ScriptedModel(call("price", item="lamp"), "Fine.")
    builder = plain(model).with_system_prompt(lambda context: next(prompts))
    agent = builder.with_state_store(InMemoryStateStore()).with_policy(lambda r: Decision.ask(""))
    paused = agent.build().execute("Lamp?")
    agent.build().resume(paused.session_id, approve=paused.pending[0].id)
    assert model.requests[1].messages[0].content == "First."


@pytest.mark.parametrize("prompt", [lambda context: 1 / 0, lambda context: None])
def test_a_prompt_function_that_fails_ends_the_run(prompt):
    with pytest.raises(AgentError) as raised:
        plain(ScriptedModel()).with_system_prompt(prompt).build().execute("Go")
    assert raised.value.code == "system_prompt"


@pytest.mark.parametrize("protocol", ["native", "json"])
def test_a_filtered_tool_is_not_offered_and_cannot_run(protocol):
    def after_a_look_up(context, tool):
        return tool.name == "price" or any(t.action == "price" for t in context.traces)

    turns = call("refund", item="lamp"), call("price", item="lamp"), call("refund", item="lamp")
    model = ScriptedModel(*turns, ScriptedModel.call("price", item="desk"))
    builder = plain(model, price, refund).with_protocol(protocol).with_max_iterations(4)
    execution = builder.with_tool_filter(after_a_look_up).build().execute("Go")
    assert [trace.outcome for trace in execution.traces] == ["invalid", "ok", "ok", "ok"]
    assert "The tools are: price." in execution.traces[0].observation
    seen = ["Pay back" in repr((r.tools, r.messages[0])) for r in model.requests]
    assert seen == [False, False, True, True]


def test_a_right_that_was_withdrawn_during_a_pause_stops_the_call():
    model = ScriptedModel(call("refund", item="lamp"), "I could not.")
    builder = plain(model, refund).with_tool_filter(lambda context, tool: context.deps == "admin")
    agent = builder.with_state_store(InMemoryStateStore()).with_policy(lambda r: Decision.ask(""))
    paused = agent.build().execute("Go", deps="admin")
    execution = agent.build().resume(paused.id, approve=paused.pending[0].id, deps="guest")
    assert execution.traces[0].outcome == "invalid"


def test_a_filter_that_fails_leaves_the_tool_out_with_one_warning():
    async def broken(context, tool):
        return tool.name == "price" or context.deps.role

    model = ScriptedModel(call("price", item="lamp"), "Fine.")
    execution = plain(model, price, refund).with_tool_filter(broken).build().execute("Go")
    assert [offered(request) for request in model.requests] == [["price"], ["price"]]
    assert len(execution.warnings) == 1


def test_what_a_search_finds_is_offered_from_then_on():
    model = ScriptedModel(call("find_tools", query="train times"), call("train_0"), "42.", "Hi.")
    builder = plain(model, price, *many_tools()).with_tool_search(keep=["price"])
    builder = builder.with_state_store(InMemoryStateStore())
    execution = builder.build().execute("When is the train?", session_id="s")
    builder.build().execute("Hello", session_id="s")
    first, second, _, next_turn = map(offered, model.requests)
    assert first == ["price", "find_tools"]
    assert second == next_turn == [*first, *(f"train_{n}" for n in range(5))]
    assert execution.traces[1].observation == "42"


def test_a_search_does_not_get_round_the_filter():
    model = ScriptedModel(call("find_tools", query="train"), call("train_0"), call("stock_0"), "No")
    builder = plain(model, *many_tools()).with_tool_search()
    agent = builder.with_tool_filter(lambda context, tool: "train" not in tool.name).build()
    traces = agent.execute("Go").traces
    assert "train_" not in traces[0].observation
    assert [trace.outcome for trace in traces[1:3]] == ["invalid", "ok"]


def test_a_filter_that_names_the_allowed_tools_keeps_the_search():
    model = ScriptedModel("Hi.")
    builder = plain(model, price, refund).with_tool_search()
    builder.with_tool_filter(lambda context, tool: tool.name == "price").build().execute("Go")
    assert offered(model.requests[0]) == ["find_tools"]


def test_keep_must_name_tools():
    with pytest.raises(ConfigurationError, match="prize"):
        plain(ScriptedModel()).with_tool_search(keep="prize").build()


def test_a_planner_and_its_workers_follow_the_prompt_and_the_filter():
    plan = call("execute_plan", steps=[{"id": "a", "task": "Price the lamp"}])
    model = ScriptedModel(plan, "Done.", "Done.")
    builder = PlanExecuteAgentBuilder("planner").with_model(model).with_tools(price, refund)
    builder = builder.with_system_prompt(lambda context: f"For {context.deps}.")
    builder.with_tool_filter(lambda _, tool: tool.name == "price").build().execute("Go", deps="Ana")
    planner, worker, _ = model.requests
    assert "For Ana." in text_of(planner) and "For Ana." in text_of(worker)
    assert "refund" not in text_of(planner)
    assert (offered(planner), offered(worker)) == (["execute_plan"], ["price"])


def test_transform_changes_each_request_and_not_the_log():
    def remind(messages):
        return [*messages, Message("user", "Be brief.")]

    model = ScriptedModel(call("price", item="lamp"), "Fine.")
    builder = plain(model).with_context_manager(ContextManager(transform=remind))
    agent = builder.with_state_store(InMemoryStateStore()).build()
    agent.execute("Go", session_id="s")
    assert [text_of(request).count("Be brief.") for request in model.requests] == [1, 1]
    assert "Be brief." not in repr(agent.get_history("s"))


@pytest.mark.parametrize("transform", [lambda m: m[-1:], lambda m: None, lambda m: 1 / 0])
def test_a_transform_must_leave_a_legal_request(transform):
    builder = plain(ScriptedModel(call("price", item="lamp"), "Fine."))
    with pytest.raises(AgentError) as raised:
        builder.with_context_manager(ContextManager(transform=transform)).build().execute("Go")
    assert raised.value.code == "context_manager"


@pytest.mark.parametrize(
    "choice", ["required", {"type": "function", "function": {"name": "price"}}]
)
def test_a_forced_tool_choice_holds_until_the_first_call(choice):
    model = ScriptedModel(call("price", item="lamp"), "Fine.")
    plain(model).with_model_params(tool_choice=choice).build().execute("Go")
    assert [request.params.get("tool_choice") for request in model.requests] == [choice, None]


@pytest.mark.parametrize(
    ("named", "expected"),
    [(["refund"], ["refund"]), (["refund", "find_tools"], ["refund", "find_tools"])],
)
def test_a_plan_step_is_offered_the_tools_that_it_names_without_a_search(named, expected):
    plan = call("execute_plan", steps=[{"id": "a", "task": "Refund the lamp", "tools": named}])
    model = ScriptedModel(plan, call("refund", item="lamp"), "Refunded.", "Refunded.")
    planner = PlanExecuteAgentBuilder("p").with_model(model).with_tools(refund, many_tools())
    planner.with_tool_search().build().execute("Refund the lamp").raise_for_status()
    assert offered(model.requests[1]) == expected


def test_a_planner_hears_of_the_search_but_not_of_a_tool_on_which_the_filter_fails():
    model = ScriptedModel("Hello.")
    planner = PlanExecuteAgentBuilder("p").with_model(model).with_tools(refund)
    planner = planner.with_tool_search(keep=["refund"]).with_tool_filter(lambda *_: 1 / 0)
    planner.build().execute("Hi")
    system = model.requests[0].messages[0].content
    assert "- find_tools:" in system and "- refund:" not in system


def test_no_request_forces_a_tool_that_is_filtered_out():
    model = ScriptedModel("No.", "No.")
    forced = {"type": "function", "function": {"name": "refund"}}
    builder = plain(model, price, refund).with_model_params(tool_choice=forced)
    agent = builder.with_tool_filter(lambda context, tool: context.deps or tool.name != "refund")
    for is_staff in (True, False):
        agent.build().execute("Refund it", deps=is_staff)
    assert [request.params.get("tool_choice") for request in model.requests] == [forced, None]


@pytest.mark.parametrize(
    ("method", "function"),
    [
        ("with_system_prompt", lambda: "Hi"),
        ("with_tool_filter", lambda tool: True),
        ("with_checks", lambda context, output: None),
    ],
)
def test_a_function_with_the_wrong_arguments_is_refused_at_build(method, function):
    with pytest.raises(ConfigurationError, match=r"of (one|two) argument"):
        getattr(plain(ScriptedModel()), method)(function).build()
