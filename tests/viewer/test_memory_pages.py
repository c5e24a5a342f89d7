import asyncio
import subprocess
import sys

import pytest

from ai_sdk import InMemoryStateStore, MemoryManager
from ai_sdk.core.records import FeedbackGiven
from tests.viewer.agents import builder, call


async def remembered(store, memory, task, **options):
    agent = builder(store, call("track", shipment="SH-1"), "In Lisbon.").with_memory_manager(memory)
    return await agent.build().aexecute(task, **options)


def marks(store, execution):
    records = store.read(execution.session_id)
    return [(it.success, it.note) for it in records if isinstance(it, FeedbackGiven)]


@pytest.fixture
async def site(open_site, memory_path):
    return await open_site(memory_path)


async def test_episodes_are_browsed_searched_and_forgotten(store, memory, site):
    parcel = await remembered(store, memory, "Where is my parcel SH-1?", scope="ana")
    await remembered(store, memory, "Write a poem about SH-1")
    assert "2 episodes" in await site.read("/memory")
    assert "poem" not in await site.read("/memory?scope=ana")
    found = await site.read("/memory?search=locate+a+package")
    assert found.index("parcel") < found.index("poem")
    response = await site.post("/memory/forget?search=a+b", id=parcel.id, agent="support")
    assert response.url.query["search"] == "a b"
    assert [it.task for it in memory.query(all_scopes=True)] == ["Write a poem about SH-1"]


async def test_what_was_recalled_links_to_its_run(store, memory, site):
    first = await remembered(store, memory, "Where is my parcel SH-1?")
    second = await remembered(store, memory, "Where is my parcel SH-1 now?")
    assert f'<a href="/runs/{first.id}">Where is my' in await site.source(f"/runs/{second.id}")


async def test_a_mark_reaches_memory_and_the_log(store, memory, site):
    execution = await remembered(store, memory, "Where is SH-1?")
    response = await site.post(
        "/memory/mark", id=execution.id, agent="support", success="false", note="It is in Porto."
    )
    assert "Completed, and marked wrong" in await response.text()
    [episode] = memory.query()
    assert (episode.outcome, episode.feedback.note) == ("failure", "It is in Porto.")
    assert marks(store, execution) == [(False, "It is in Porto.")]


async def test_a_mark_finds_a_memory_that_is_not_named_after_its_agent(store, memory_path, site):
    with MemoryManager("shared by the team", memory_path) as memory:
        execution = await remembered(store, memory, "Where is SH-1?")
        await site.post("/memory/mark", id=execution.id, agent=execution.agent_id, success="false")
        outcomes = [it.outcome for it in memory.query()]
        memory.forget(execution.id)
    assert outcomes == ["failure"]


async def test_an_episode_from_another_store_can_be_marked(store, memory, site):
    execution = await remembered(InMemoryStateStore(), memory, "Where is SH-1?")
    form = {"agent": "support", "success": "true", "back": "memory"}
    assert (await site.post("/memory/mark", id=execution.id, **form)).status == 200
    assert memory.query()[0].verdict == "feedback"
    assert (await site.post("/memory/mark", id="no.such", **form)).status == 404
    assert store.list_sessions() == []


async def test_a_mark_on_a_busy_session_changes_nothing(store, memory, site):
    execution = await remembered(store, memory, "Where is SH-1?")
    async with store.open(execution.session_id):
        response = await site.post("/memory/mark", id=execution.id, agent="support", success="no")
    assert response.status == 409
    assert memory.query()[0].feedback is None


HOLDS = "import sys, ai_sdk; m = ai_sdk.MemoryManager('a', sys.argv[1]); print(flush=True); input()"


async def test_beside_an_application_it_names_the_memory_server(store, memory_path, site):
    with MemoryManager("support", memory_path) as memory:
        execution = await remembered(store, memory, "Where is SH-1?")
    assert "1 episode" in await site.read("/memory")  # and the folder is free again after
    with subprocess.Popen([sys.executable, "-c", HOLDS, memory_path], stdin=-1, stdout=-1) as app:
        assert await asyncio.to_thread(app.stdout.readline)
        assert "needs the memory server" in await site.read("/memory", 409)
        response = await site.post("/memory/mark", id=execution.id, agent="support", success="true")
        assert (response.status, marks(store, execution)) == (409, [])
        assert "In Lisbon." in await site.read(f"/runs/{execution.id}")
        app.communicate(b"\n")
