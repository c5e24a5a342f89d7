import re
import tarfile
from pathlib import Path

import pytest

from ai_sdk import InMemoryStateStore, MemoryManager
from tests.viewer.agents import builder, call, inventing, refunding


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
    response = await site.post("/memory/forget?search=a+b", id=parcel.id, scope="ana")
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
    said = await site.send("/memory/forget", scope="ben", **form)
    assert "The episode is forgotten in the scope ben." in said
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
    assert "now 0.70" in page
    assert "2 of 3 marked runs were right" in page


async def test_thresholds_need_both_kinds_of_mark(store, memory, site):
    await site.mark(await remembered(store, memory, "Where is SH-1?"), True)
    assert memory.calibration() == []
    assert "This needs both kinds" in await site.read("/learnt")


async def test_an_agent_without_runs_in_the_store_has_its_own_trend(
    store, memory, memory_path, site
):
    await site.mark(await remembered(store, memory, "Where is SH-1?"), True)
    with MemoryManager("billing", memory_path) as other:
        for success in (True, False, False):
            execution = await remembered(InMemoryStateStore(), other, "Where is SH-1?")
            await other.afeedback(execution.id, success)
    assert "1 of 3 marked runs" in await site.read("/learnt?agent=billing")
    assert "1 of 1 marked runs" in await site.read("/learnt?agent=support")


async def test_a_scope_lists_the_shared_notes_and_no_other_scopes(store, memory, site):
    await remembered(store, memory, "Where is SH-1?", scope="ana")
    for scope in ("ana", "ben", "all"):
        await memory.anote(f"Fact-{scope}", scope)
    page = await site.read("/learnt?scope=ana")
    assert re.findall(r"Fact-(\w+) For (\w+)", page) == [("ana", "ana"), ("all", "everyone")]


async def test_an_episode_whose_run_is_in_no_store_is_shown(memory, site):
    gone = await remembered(InMemoryStateStore(), memory, "Where is my parcel SH-1?", scope="ana")
    await remembered(InMemoryStateStore(), memory, "Write a poem about SH-1")
    page = await site.read(f"/runs/{gone.id}")
    assert "This store has no log of that run" in page
    assert "parcel" in page
    assert "poem" not in page


REFUND = '''
def refund_customer(name: str, dollars: float) -> str:
    """Pay a customer money back."""
    account = find_account(name=name).split()[-1].rstrip(".")
    return refund(account=account, dollars=dollars)
'''


async def test_a_routine_shows_its_source_and_runs_and_is_deleted(store, memory, site):
    agent = refunding(store, "AC-20417").with_memory_manager(memory).build()
    execution = await agent.aexecute("Refund 42 dollars to Ana.", scope="ana")
    await site.mark(execution, True)
    arguments = {"name": "Ana", "dollars": 42}
    routine = await agent.ateach(REFUND, {execution.id: arguments}, scope="ana")
    assert "def refund_customer(name: str" in await site.read("/learnt")
    assert f'href="/runs/{execution.id}"' in await site.source("/learnt")
    form = {"id": routine.id, "agent": "support", "scope": "ana"}
    page = await site.send("/learnt/delete-routine", **form)
    assert "The routine is deleted." in page
    assert "def refund_customer" not in page


@pytest.mark.system
async def test_a_released_memory_beside_the_store_is_shown(store, open_site):
    released = Path(__file__).parents[1] / "fixtures/memory-second-release/folders.tar.xz"
    with tarfile.open(released) as folders:
        folders.extractall(store.path.parent, filter="data")
    site = await open_site()
    assert re.search(r"Memory [1-9]\d* episode", await site.read("/memory"))
    assert "Routines" in await site.read("/learnt")
