"""Every version must open the stored session of format 1. Never write the fixture anew."""

import shutil
from pathlib import Path

import pytest

from ai_sdk import Decision, JsonlStateStore
from ai_sdk.testing import ScriptedModel
from tests.support.agents import plain, react, text_of

FIXTURE = Path(__file__).parents[1] / "fixtures" / "session-format-1"


@pytest.fixture
def old_store(tmp_path):
    return JsonlStateStore(shutil.copytree(FIXTURE, tmp_path / "state"))


def test_it_is_listed_and_read(old_store):
    (session,) = old_store.list_sessions("ann")
    assert (session.id, session.records, session.error) == ("ticket-7", 30, None)
    assert [run.status for run in session.runs] == ["completed", "paused"]

    by_type = {it.type: it for it in old_store.read("ticket-7")}
    assert (by_type["application"].name, by_type["application"].data) == ("rating", {"stars": 4})
    assert by_type["feedback_given"].note == "Polite."

    agent = react(ScriptedModel()).with_state_store(old_store).build()
    execution = agent.get_execution(session.runs[1].id)
    assert [it.action for it in execution.traces] == ["invoice", "invoice", "auditor", "pay"]
    assert execution.traces[1].observation.startswith("R-17: 40 € to Zoë.")
    assert execution.reflections[0].issues == ["The number lacks its hyphen."]
    assert execution.children[0].final_output == "It is unpaid."
    assert (execution.usage.input_tokens, execution.usage.model_calls) == (3606, 6)
    assert [(it.id, it.arguments) for it in execution.pending] == [
        ("771e8163947f", {"number": "R-17"})
    ]


def test_it_is_resumed(old_store):
    ran = []

    def invoice(number: str) -> None:
        """Fetch an invoice."""
        ran.append("invoice")

    def pay(number: str) -> str:
        """Pay an invoice."""
        ran.append(f"pay {number}")
        return "Paid."

    with ScriptedModel("R-17 is paid.") as model:
        builder = react(model, invoice, pay).with_policy(lambda _: Decision.ask("Pay it?"))
        agent = builder.with_state_store(old_store).build()
        execution = agent.resume("ticket-7", scope="ann", approve=["771e8163947f"])

    assert (execution.status, execution.final_output) == ("completed", "R-17 is paid.")
    assert ran == ["pay R-17"]
    (request,) = model.requests
    assert all(it in text_of(request) for it in ("Hello.", "lacks its hyphen", "It is unpaid."))
    assert [it.data for message in request.messages for it in message.attachments] == [
        b"%PDF-1.4 R-17"
    ]
    log = "ticket-7/records.jsonl"
    assert (old_store.path / log).read_bytes().startswith((FIXTURE / log).read_bytes())


def test_a_long_one_that_paused_in_a_sub_agent_goes_on(tmp_path):
    def pay(number: int) -> str:
        """Pay an order."""
        return f"Paid {number}."

    fixture = FIXTURE.with_name("session-format-1-long")
    store = JsonlStateStore(shutil.copytree(fixture, tmp_path / "state"))
    (before,) = store.list_sessions("ann")
    assert [run.feedback for run in before.runs] == [False] + [None] * 11
    assert (before.runs[0].effects, before.runs[-1].status) == (("order",), "paused")

    cashier = plain(ScriptedModel("Paid 110."), pay, name="cashier").build()
    model = ScriptedModel("Paid 110.", "It is PK7110.")
    agent = react(model, cashier.as_tool()).with_state_store(store).build()
    (approval,) = agent.get_execution(before.runs[-1].id).pending
    paid = agent.resume("long", scope="ann", approve=[approval.id])
    assert (paid.status, paid.children[0].traces[0].observation) == ("completed", "Paid 110.")
    assert agent.execute("Its parcel?", session_id="long", scope="ann").status == "completed"

    (after,) = store.list_sessions("ann")
    assert (after.runs[:11], after.runs[11].effects) == (before.runs[:11], ("pay",))
    assert agent.get_history("long", scope="ann")[0].content == "Order 100?"
    log = "long/records.jsonl"
    assert (store.path / log).read_bytes().startswith((fixture / log).read_bytes())
