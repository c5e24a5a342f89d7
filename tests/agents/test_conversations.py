import asyncio

import pytest
from pydantic import BaseModel

from ai_sdk import (
    AgentError,
    ConfigurationError,
    Decision,
    InMemoryStateStore,
    JsonlStateStore,
    ModelReply,
    PlanExecuteAgentBuilder,
    ToolContext,
    Usage,
    tool,
)
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, price, text_of

TRANSFER = call("transfer_to_billing")


class Invoice(BaseModel):
    total: int


def ask_about_prices(request):
    return Decision.ask("May I?") if request.tool == "price" else Decision.allow()


def billing(*turns):
    model = ScriptedModel(*turns)
    return model, plain(model, name="billing").with_system_prompt("You bill.")


def triage(receiver, *turns):
    return plain(ScriptedModel(turns or [TRANSFER]), receiver.build().as_handoff(), name="triage")


def test_the_receiver_goes_on_with_the_conversation_and_answers():
    model, receiver = billing(call("price", item="lamp"), '{"total": 150}')
    agent = triage(receiver.with_output_type(Invoice)).with_state_store(InMemoryStateStore())
    execution = agent.build().execute("Bill the lamp")
    assert (execution.agent_name, execution.answered_by) == ("triage", "billing")
    assert execution.final_output == Invoice(total=150)
    assert agent.build().get_execution(execution.id).final_output == Invoice(total=150)
    assert "You bill." in text_of(model.requests[0]) and "Bill the lamp" in text_of(
        model.requests[0]
    )
    assert [spec.name for spec in model.requests[0].tools] == ["price"]


def test_the_first_agents_policy_holds_and_a_resume_returns_to_the_receiver(tmp_path):
    _, receiver = billing(call("price", item="lamp"), "It is $149.50.")
    builder = triage(receiver).with_policy(ask_about_prices)
    builder = builder.with_state_store(JsonlStateStore(tmp_path))
    paused = builder.build().execute("Bill the lamp", scope="ana")
    execution = builder.build().resume(paused.id, approve=paused.pending[0].id, scope="ana")
    assert (execution.final_output, execution.answered_by) == ("It is $149.50.", "billing")


def test_the_first_agents_budget_steps_and_guardrails_hold():
    costly = ModelReply(tool_calls=(TRANSFER,), usage=Usage(input_tokens=100))
    spent = triage(billing()[1], costly).with_budget(tokens=50).build().execute("Go")
    assert spent.status == "budget_exceeded"
    _, busy = billing(call("price", item="lamp"))
    assert triage(busy).with_max_iterations(2).build().execute("Go").status == "max_iterations"
    masked = triage(billing("A secret.")[1]).with_guardrails(lambda t: t.replace("secret", "*"))
    assert masked.build().execute("Go").final_output == "A *."


def test_a_step_hands_over_once_and_its_other_calls_are_the_first_agents():
    sales = plain(ScriptedModel(), name="sales").build().as_handoff()
    calls = [TRANSFER, call("transfer_to_sales"), call("price", item="desk")]
    execution = triage(billing("Done.")[1], calls).with_tools(sales, price).build().execute("Go")
    assert [trace.outcome for trace in execution.traces] == ["ok", "invalid", "ok", None]
    assert execution.answered_by == "billing"


def test_a_denied_handoff_leaves_the_conversation_where_it_is():
    builder = triage(billing()[1], TRANSFER, "I will do it.")
    execution = builder.with_policy(lambda request: Decision.deny("No.")).build().execute("Go")
    assert execution.answered_by == "triage"


def sync_consult(helper):
    def consult(context: ToolContext) -> str:
        """Ask a helper twice."""
        return " ".join(helper.execute(task, parent=context).final_output for task in "AB")

    return consult


def async_consult(helper):
    async def consult(context: ToolContext) -> str:
        """Ask a helper twice."""
        try:
            return " ".join([(await helper.aexecute(t, parent=context)).final_output for t in "AB"])
        except Exception:
            return "It failed."

    return consult


@pytest.mark.parametrize("consult", [sync_consult, async_consult])
async def test_a_run_with_a_parent_pauses_and_goes_on_with_it(consult):
    _, helper = billing("One.", call("price", item="lamp"), "Two.")
    builder = plain(ScriptedModel(call("consult"), "Done."), consult(helper.build()))
    agent = builder.with_policy(ask_about_prices).with_state_store(InMemoryStateStore()).build()
    paused = await agent.aexecute("Go", scope="ana")
    execution = await agent.aresume(paused.id, approve=paused.pending[0].id, scope="ana")
    assert execution.traces[0].observation == "One. Two."
    assert [(child.task, child.scope) for child in execution.children] == [
        ("A", "ana"),
        ("B", "ana"),
    ]
    assert execution.usage.model_calls == 5


def test_a_tool_with_an_effect_is_never_run_again_for_a_pause():
    _, helper = billing(call("price", item="lamp"), "One.", "Two.")
    consult = tool(sync_consult(helper.build()), side_effect=True)
    builder = plain(ScriptedModel(call("consult"), "Done."), consult).with_policy(ask_about_prices)
    execution = builder.with_state_store(InMemoryStateStore()).build().execute("Go")
    assert execution.status == "completed"
    assert "cannot pause inside consult" in execution.children[0].traces[0].observation


def test_a_child_ends_with_the_call_that_began_it():
    async def never(request):
        await asyncio.Event().wait()

    consult = tool(sync_consult(billing(never)[1].build()), timeout=0.2)
    execution = plain(ScriptedModel(call("consult"), "No."), consult).build().execute("Go")
    assert execution.children[0].status == "cancelled"


@pytest.mark.parametrize("options", [{}, {"scope": "other"}])
def test_a_misuse_of_parent_is_named_and_does_not_hang(options):
    helper = billing()[1].build()

    async def consult(context: ToolContext) -> str:
        """Ask a helper."""
        if options:
            return await helper.aexecute("A", parent=context, **options)
        return helper.execute("A", parent=context)

    with pytest.raises(ConfigurationError, match="scope" if options else "aexecute"):
        plain(ScriptedModel(call("consult")), consult).build().execute("Go")


def test_history_has_what_was_said_and_can_be_passed_on():
    model = ScriptedModel(
        "", call("price", item="lamp"), "$149.50.", call("price", item="x"), "Ok."
    )
    builder = plain(model).with_state_store(InMemoryStateStore())
    builder.build().execute("Lamp?", session_id="s", scope="ana")
    builder.with_policy(ask_about_prices).build().execute("X?", session_id="s", scope="ana")
    history = builder.build().get_history("s", scope="ana")
    assert [m.role[0] for m in history] == list("uatauat")
    assert builder.build().execute("More", history=history).status == "completed"
    assert builder.build().get_history("unknown") == []
    with pytest.raises(AgentError, match="another scope"):
        builder.build().get_history("s")


def test_a_fork_ends_with_its_run_and_goes_its_own_way(tmp_path):
    helper = billing("Helped.")[1].build().as_tool()
    model = ScriptedModel(call("billing", task="Help"), "One.", "Two.", "Other.")
    agent = plain(model, helper).with_state_store(JsonlStateStore(tmp_path)).build()
    first = agent.execute("First", session_id="s", scope="ana")
    agent.execute("Second", session_id="s", scope="ana")
    before = agent.state_store.read("s")
    branch = agent.fork(first.id, scope="ana")
    assert agent.resume(branch, scope="ana").children[0].session_id == branch
    agent.execute("Instead", session_id=branch, scope="ana")
    assert "First" in text_of(model.requests[-1]) and "Second" not in text_of(model.requests[-1])
    assert agent.state_store.read("s") == before
    for run_id, scope in [(first.id, None), (first.children[0].id, "ana"), ("s", "ana")]:
        with pytest.raises(AgentError):
            agent.fork(run_id, scope=scope)


def test_a_planner_that_takes_over_begins_with_its_supplied_plan():
    model = ScriptedModel(call("price", item="lamp"), "Found.", "All done.")
    planner = PlanExecuteAgentBuilder("billing").with_model(model).with_tools(price)
    agent = triage(planner.with_plan([{"id": "a", "task": "Price the lamp"}]))
    agent = agent.with_policy(ask_about_prices).with_state_store(InMemoryStateStore()).build()
    paused = agent.execute("Bill the lamp")
    execution = agent.resume(paused.id, approve=paused.pending[0].id)
    assert (execution.final_output, execution.answered_by) == ("All done.", "billing")
    assert [(step.id, step.output) for step in execution.plan.steps] == [("a", "Found.")]


def test_a_child_that_pauses_does_not_cut_off_its_sibling():
    async def archive() -> str:
        """Archive the invoice."""
        await asyncio.sleep(0.05)
        return "Archived."

    slow = plain(ScriptedModel(call("archive"), "Archived."), archive, name="slow").build()
    asking = billing(call("price", item="lamp"), "Priced.")[1].build()

    async def both(context: ToolContext) -> list[str]:
        """Ask both."""
        runs = (helper.aexecute("The lamp", parent=context) for helper in (slow, asking))
        return [each.final_output for each in await asyncio.gather(*runs)]

    lead = plain(ScriptedModel(call("both"), "Fine."), both).with_policy(ask_about_prices)
    agent = lead.with_state_store(InMemoryStateStore()).build()
    paused = agent.execute("Go")
    assert [child.status for child in paused.children] == ["completed", "paused"]
    execution = agent.resume(paused.id, approve=paused.pending[0].id)
    assert execution.traces[0].observation == '["Archived.", "Priced."]'


def test_tools_that_were_found_stay_on_offer_after_a_handoff():
    model = ScriptedModel(call("find_tools", query="price"), TRANSFER, "Bye.")
    builder = plain(model, price, billing("Hello.")[1].build().as_handoff())
    agent = builder.with_tool_search().with_state_store(InMemoryStateStore()).build()
    for task in ("Hi", "Thanks"):
        agent.execute(task, session_id="s")
    assert "price" in [spec.name for spec in model.requests[-1].tools]
