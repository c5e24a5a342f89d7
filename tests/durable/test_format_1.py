"""Every version must open the stored session of format 1. Never write the fixture anew."""

import shutil
from pathlib import Path

import pytest

from ai_sdk import Decision, JsonlStateStore
from ai_sdk.testing import ScriptedModel
from tests.support.agents import react, text_of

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
