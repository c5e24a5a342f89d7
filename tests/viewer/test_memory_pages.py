import asyncio
import re
import subprocess
import sys

import pytest

from ai_sdk import MemoryManager
from tests.viewer.agents import builder, call, inventing, marks_of, refunding


async def remembered(store, memory, task, **options):
    agent = builder(store, call("track", shipment="SH-1"), "In Lisbon.").with_memory_manager(memory)
    return await agent.build().aexecute(task, **options)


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


async def test_forgetting_is_confirmed_and_stays_in_its_scope(store, memory, site):
    execution = await remembered(store, memory, "Where is SH-1?", scope="ana")
    for scope in ("ben", None):
        await memory.aremember(execution, scope)
    form = {"id": execution.id, "agent": "support"}
    assert "Several scopes" in await site.send("/memory/forget", 400, **form)
    said = await site.send("/memory/forget", scope="ben", **form)
    assert "“Where is SH-1?” is forgotten in the scope ben." in said
    assert "already gone" in await site.send("/memory/forget", scope="ben", **form)
    await site.send("/memory/forget", unscoped="1", **form)
    assert [episode.scope for episode in memory.query(all_scopes=True)] == ["ana"]


async def test_scopes_have_counts_and_a_failed_episode_says_why(store, memory, site):
    for scope in ("ana", "ana", None):
        await remembered(store, memory, "Where is SH-1?", scope=scope)
    failed = await inventing(store).aexecute("Where are SH-7731 and A-1042?", scope="ben")
    await memory.aremember(failed)
    page = await site.read("/memory")
    assert "3 scopes All scopes 4 ana 2" in page
    assert f"Why it failed. The answer was not trusted. {failed.error}" in page
    assert (await site.read("/memory?unscoped=1")).count("Where ") == 1


async def test_notes_are_added_and_deleted_in_one_scope(store, memory, site):
    await remembered(store, memory, "Where is SH-1?", scope="ana")
    form = {"agent": "support", "scope": "ana"}
    page = await site.send("/learnt/add-note", text="Ana lives in <Porto>.", always="1", **form)
    assert "The note is added to the memory of support in the scope ana." in page
    assert "Ana lives in <Porto>." in page
    assert "Porto" not in await site.read("/learnt?unscoped=1")
    [note] = memory.notes("ana")
    assert note.always
    assert "The note is deleted." in await site.send("/learnt/delete-note", id=note.id, **form)
    assert memory.notes("ana") == []
    assert "Nothing was saved" in await site.send("/learnt/add-note", 400, text="", **form)


async def test_marks_become_a_routine_a_calibration_and_a_trend(store, memory, site):
    for success in (True, True, False):
        agent = refunding(store, "AC-20417").with_memory_manager(memory).build()
        await site.mark(await agent.aexecute("Refund 42 dollars to Ana."), success)
    page = await site.read("/learnt")
    assert re.search(r"Refund 42 dollars to Ana\. .*2 right.*find_account.*refund", page)
    assert "Threshold 0.70: 100% of wrong runs let through" in page
    assert "2 of 3 marked runs were right" in page


HOLDS = "import sys, ai_sdk; m = ai_sdk.MemoryManager('a', sys.argv[1]); print(flush=True); input()"


@pytest.mark.system
async def test_beside_an_application_it_names_the_memory_server(store, memory_path, site):
    with MemoryManager("support", memory_path) as memory:
        execution = await remembered(store, memory, "Where is SH-1?")
    assert "1 episode" in await site.read("/memory")  # and the folder is free again after
    with subprocess.Popen([sys.executable, "-c", HOLDS, memory_path], stdin=-1, stdout=-1) as app:
        assert await asyncio.to_thread(app.stdout.readline)
        assert "needs the memory server" in await site.read("/memory", 409)
        response = await site.post("/memory/mark", id=execution.id, agent="support", success="true")
        assert (response.status, marks_of(store, execution)) == (409, [])
        assert "In Lisbon." in await site.read(f"/runs/{execution.id}")
        app.communicate(b"\n")
