import pytest

from ai_sdk import AgentError, CancelToken, InMemoryStateStore, ModelReply, ToolContext, Usage
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, react

ASK, LAMP = call("clerk", task="The lamp?"), call("price", item="lamp")


def lead(child, *turns):
    return plain(ScriptedModel(list(turns)), child.build().as_tool(), name="lead")


def test_the_child_shows_in_the_parent():
    agent = lead(react(ScriptedModel(LAMP, "$149.50")), ASK, "It costs $149.50.")
    agent = agent.with_state_store(InMemoryStateStore()).build()
    events = list(agent.stream("What does the lamp cost?"))
    execution = events[-1].execution
    (child,) = execution.children
    assert (execution.traces[0].observation, child.task) == ("$149.50", "The lamp?")
    assert (execution.usage.model_calls, child.usage.model_calls) == (4, 2)
    assert {(it.run_id, it.parent_id) for it in events} == {
        (execution.id, None),
        (child.id, execution.id),
    }
    assert agent.get_execution(child.id).final_output == "$149.50"


def test_scope_and_deps_flow_down():
    def who(context: ToolContext) -> str:
        """Say who asks."""
        return f"{context.scope} {context.deps}"

    agent = lead(plain(ScriptedModel(call("who"), "Done."), who), ASK, "Done.").build()
    execution = agent.execute("Go", scope="ana", deps="db")
    assert execution.children[0].traces[0].observation == "ana db"


@pytest.mark.parametrize(
    ("turns", "status"),
    [
        (["It costs $99."] * 3, "low_confidence"),
        ([LAMP] * 4, "stalled"),
        ([ModelReply("No.", stop_reason="refusal")], "blocked"),
        ([AgentError("The provider is down.")], "failed"),
    ],
)
def test_a_child_that_did_not_complete_is_an_error_observation(turns, status):
    child = react(ScriptedModel(turns)).with_reflection_interval(0)
    execution = lead(child, ASK, "I could not find out.").build().execute("Go")
    assert execution.children[0].status == status
    assert execution.traces[0].is_error
    assert status in execution.traces[0].observation


def test_a_value_that_the_child_invented_is_no_evidence_for_the_parent():
    child = react(ScriptedModel(["It costs $99."] * 3)).with_reflection_interval(0).build()
    model = ScriptedModel([ASK] + ["No problem: it costs $99."] * 3)
    parent = react(model, child.as_tool(), name="lead").with_reflection_interval(0).build()
    assert parent.execute("What does the lamp cost?").status == "low_confidence"


def test_the_budget_flows_down():
    child = plain(ScriptedModel(ModelReply(tool_calls=(LAMP,), usage=Usage(5000, 0, 1))))
    execution = lead(child, ASK).with_budget(tokens=4000).build().execute("Go")
    assert execution.status == execution.children[0].status == "budget_exceeded"


def test_a_cancel_flows_down():
    token = CancelToken()

    def stop() -> None:
        """Stop."""
        token.cancel()

    agent = lead(plain(ScriptedModel(call("stop")), stop), ASK).build()
    execution = agent.execute("Go", cancel=token)
    assert execution.status == execution.children[0].status == "cancelled"


@pytest.mark.parametrize(("depth", "is_too_deep"), [(16, False), (17, True)])
def test_agents_nest_sixteen_deep(depth, is_too_deep):
    builder = plain(ScriptedModel("Bottom."))
    for _ in range(depth):
        model = ScriptedModel(ASK, lambda request: request.messages[-1].content)
        builder = plain(model, builder.build().as_tool())
    output = builder.build().execute("Go").final_output
    assert "16 deep" in output if is_too_deep else output == "Bottom."


def test_an_empty_task_starts_no_child():
    agent = lead(plain(ScriptedModel()), call("clerk", task=" "), "Sorry.").build()
    execution = agent.execute("Go")
    assert "task is empty" in execution.traces[0].observation and not execution.children
