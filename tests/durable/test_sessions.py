"""Sessions as an agent's user meets them."""

import asyncio
import time

import pytest

from ai_sdk import AgentBuilder, AgentError, ToolContext
from ai_sdk.testing import ScriptedModel
from tests.durable import office
from tests.stores.samples import Child
from tests.support.chat_server import ChatServer


def clerk(store, model, *tools):
    builder = AgentBuilder("clerk").with_model(model).with_tools(*tools)
    return builder.with_state_store(store).build()


def said(model):
    return [it.content for it in model.requests[-1].messages if it.role != "system"]


def test_a_session_goes_on_over_turns_and_apart_from_others(store):
    model = ScriptedModel("Hello, Ann.", "Hello, Bob.", "Ann.")
    agent = clerk(store, model)
    first = agent.execute("I am Ann.", session_id="ann")
    agent.execute("I am Bob.", session_id="bob")
    second = agent.execute("Who am I?", session_id="ann")
    assert said(model) == ["I am Ann.", "Hello, Ann.", "Who am I?"]
    assert [agent.get_execution(it.id) for it in (first, second)] == [first, second]
    assert agent.resume("ann") == second


def test_a_session_goes_on_in_another_process(durable_store):
    def first_turn(ready):
        clerk(durable_store, ScriptedModel("Hello, Ann.")).execute("I am Ann.", session_id="s")
        ready()

    with Child(first_turn):
        model = ScriptedModel("Ann.")
        clerk(durable_store, model).execute("Who am I?", session_id="s")
    assert said(model) == ["I am Ann.", "Hello, Ann.", "Who am I?"]


@pytest.mark.parametrize(("owner", "other"), [("ann", "bob"), ("ann", None), (None, "ann")])
def test_a_session_refuses_another_scope(store, owner, other):
    agent = clerk(store, ScriptedModel("Noted."))
    agent.execute("My secret.", session_id="s", scope=owner)
    before = store.read("s")
    for attempt in (
        lambda: agent.execute("Tell me.", session_id="s", scope=other),
        lambda: agent.resume("s", scope=other),
    ):
        with pytest.raises(AgentError) as caught:
            attempt()
        assert (caught.value.code, caught.value.execution) == ("scope_mismatch", None)
    assert store.read("s") == before


def test_the_applications_records_are_kept_and_no_model_sees_them(store):
    def note(context: ToolContext) -> str:
        """Take a note."""
        store.append(context.session_id, "during", {"label": "violet"})
        return "Noted."

    model = ScriptedModel(ScriptedModel.call("note"), "Done.", "Again.")
    agent = clerk(store, model, note)
    store.append("s", "before", "violet")
    agent.execute("Take a note.", session_id="s")
    store.append("s", "after", ["violet"])
    agent.execute("Once more.", session_id="s")
    assert [it.name for it in store.read("s") if it.type == "application"] == [
        "before",
        "during",
        "after",
    ]
    assert "violet" not in repr(model.requests)


async def test_of_two_runs_on_one_session_the_second_is_refused(store):
    asked, may_answer = asyncio.Event(), asyncio.Event()

    async def slowly(request):
        asked.set()
        await may_answer.wait()
        return "First."

    agent = clerk(store, ScriptedModel(slowly))
    first = asyncio.create_task(agent.aexecute("One.", session_id="s"))
    await asked.wait()
    for second in (agent.aexecute("Two.", session_id="s"), agent.aresume("s")):
        with pytest.raises(AgentError) as caught:
            await second
        assert (caught.value.code, caught.value.retryable) == ("session_busy", True)
    may_answer.set()
    assert {it.run_id for it in await store.aread("s")} == {(await first).id}


def test_a_new_task_after_a_kill_hears_that_the_outcome_is_unknown(durable_store):
    def crash(ready):
        def pay() -> str:
            """Pay."""
            ready()
            time.sleep(60)

        model = ScriptedModel([ScriptedModel.call("pay")] * 2, "Paid.")
        clerk(durable_store, model, pay).execute("Pay twice.", session_id="s")

    with Child(crash), pytest.raises(AgentError, match="in use by another run"):
        clerk(durable_store, ScriptedModel()).execute("Hello?", session_id="s")
    with ChatServer(["I do not know."]) as server:
        agent = office.on(AgentBuilder("clerk"), server.url).with_state_store(durable_store).build()
        agent.execute("Did it work?", session_id="s")
    started, waiting = (it["content"] for it in server.requests[0]["messages"][-3:-1])
    assert ("outcome is unknown" in started, "Not run" in waiting) == (True, True)
    assert [it.status for it in durable_store.list_sessions()[0].runs] == ["cancelled", "completed"]
