"""Every version must open the stored session of format 2. Never write the fixture anew."""

import shutil
from pathlib import Path

import pytest

from ai_sdk import JsonlStateStore, tool
from ai_sdk.testing import ScriptedModel
from tests.support.agents import react, text_of

FIXTURE = Path(__file__).parents[1] / "fixtures" / "session-format-2"
SESSION = "slack:C042:1712.55"


@pytest.fixture
def old_store(tmp_path):
    # The folder was named after the session, which a checkout on Windows would refuse.
    shutil.copytree(FIXTURE / "session", tmp_path / SESSION)
    return JsonlStateStore(tmp_path)


def test_it_is_listed_and_read(old_store):
    (session,) = old_store.list_sessions("shop")
    assert (session.id, session.error) == (SESSION, None)
    assert [run.status for run in session.runs] == ["completed", "paused"]

    records = old_store.read(SESSION)
    first = {it.type: it for it in reversed(records)}
    assert first["feedback_given"].note == "It should have been 40."
    assert [it.text for it in first["notes_recalled"].notes] == ["Refunds go to the original card."]
    assert [step.tool for step in first["recalled"].routine.steps] == ["find_order", "refund"]

    agent = react(ScriptedModel()).with_state_store(old_store).build()
    execution = agent.get_execution(session.runs[0].id)
    assert [it.task for it in execution.recalled] == ["Refund the order of Ann Lee."]
    assert execution.traces[1].action_input == {"order_id": "B-2077", "amount": 25}
    assert ("25", "user") in [(it.value, it.origin) for it in execution.traces[1].sources]


def test_it_is_resumed(old_store):
    refunded = []

    @tool(side_effect=True)
    def refund(order_id: str, amount: int) -> str:
        """Refund an order."""
        refunded.append((order_id, amount))
        return f"Refunded {amount}."

    with ScriptedModel("Refunded 15.") as model:
        agent = react(model, refund).with_state_store(old_store).build()
        execution = agent.resume(SESSION, scope="shop", approve=["54f8b12500f0"])

    assert (execution.status, refunded) == ("completed", [("B-2077", 15)])
    assert "Refunds go to the original card." in text_of(model.requests[0])
    assert "Refunded 25 on order B-2077." in text_of(model.requests[0])
