import pytest

from ai_sdk import Block, Decision, JsonlStateStore, RunContext
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, price


@pytest.fixture
def store(tmp_path):
    return JsonlStateStore(tmp_path)


def triage(store, handoff, *later):
    model = ScriptedModel(call(handoff.name), *later)
    return plain(model, handoff, name="triage").with_state_store(store)


def turns(agent, *tasks):
    return [agent.execute(task, session_id="chat") for task in tasks]


@pytest.mark.parametrize(("stay", "later"), [(True, "billing"), (False, "triage")])
def test_later_turns_go_to_a_receiver_that_stays(store, stay, later):
    billing = plain(ScriptedModel("Which one?", "I see.", "Bye."), name="billing").build()
    agent = triage(store, billing.as_handoff(stay=stay), "I see.", "Bye.").build()
    executions = turns(agent, "My bill is wrong.", "The last.", "Thanks.")
    assert [it.answered_by for it in executions] == ["billing", later, later]
    assert agent.get_execution(executions[2].id).answered_by == later


def test_it_stays_until_the_receiver_hands_on(store):
    legal = plain(ScriptedModel("Noted."), name="legal").build().as_handoff()
    billing = plain(ScriptedModel("Which one?", call(legal.name)), legal, name="billing").build()
    agent = triage(store, billing.as_handoff(stay=True), "Hello again.").build()
    executions = turns(agent, "My bill is wrong.", "I will sue.", "Hello.")
    assert [it.answered_by for it in executions] == ["billing", "legal", "triage"]


def test_a_later_turn_has_the_receivers_guardrails_and_resumes_with_it(store):
    model = ScriptedModel("Which one?", call("price", item="lamp"), "It is $149.50.")
    billing = plain(model, price, name="billing").with_policy(lambda _: Decision.ask())
    billing = billing.with_guardrails(lambda text: Block("Rude.") if "fool" in text else None)
    builder = triage(store, billing.build().as_handoff(stay=True))
    _, blocked, paused = turns(builder.build(), "A price, please.", "You fool.", "The lamp.")
    assert (blocked.status, paused.status) == ("blocked", "paused")
    resumed = builder.build().resume("chat", approve=[paused.pending[0].id])
    assert (resumed.answered_by, resumed.final_output) == ("billing", "It is $149.50.")


def test_a_session_outlives_the_removal_of_its_handoff(store):
    billing = plain(ScriptedModel("Which one?"), name="billing").build()
    turns(triage(store, billing.as_handoff(stay=True)).build(), "My bill is wrong.")
    alone = plain(ScriptedModel("I see."), name="triage").with_state_store(store).build()
    assert turns(alone, "The last.")[0].answered_by == "triage"


def test_a_context_has_the_earlier_turns(store):
    def recap(context: RunContext) -> str:
        return " | ".join(f"{it.role}: {it.content}" for it in context.history) or "Nothing."

    model = ScriptedModel(call("price", item="desk"), "$420.", "Bye.")
    turns(
        plain(model).with_system_prompt(recap).with_state_store(store).build(), "Desk?", "Thanks."
    )
    assert model.requests[0].messages[0].content.startswith("Nothing.")
    assert (
        model.requests[2]
        .messages[0]
        .content.startswith("user: Desk? | assistant:  | tool: $420 | assistant: $420.")
    )
