import asyncio

import pytest

from ai_sdk import Decision, InMemoryStateStore, MemoryManager
from ai_sdk.core.records import RunStarted
from tests.viewer.agents import builder, call, inventing, marks_of, refunding


async def answered(store, task="Where is SH-1?", **options):
    agent = builder(store, call("track", shipment="SH-1"), "In Lisbon.").build()
    return await agent.aexecute(task, **options)


def episode_marks(memory):
    return {
        episode.scope: episode.feedback and (episode.feedback.success, episode.feedback.note)
        for episode in memory.query(all_scopes=True)
    }


@pytest.fixture
async def desk(open_site, memory, memory_path):
    return await open_site(memory_path)


@pytest.fixture
async def execution(store, memory):
    execution = await answered(store, scope="ana")
    await memory.aremember(execution)
    return execution


async def test_a_mark_is_confirmed_keeps_its_note_and_is_undone(store, memory, desk, execution):
    page = await desk.mark(execution, False, note="It is in Porto.")
    assert "is marked wrong in its log and the memory of support (scope ana)." in page
    assert "Completed, and marked wrong" in page
    first = desk.notice

    assert "It is in Porto." in await desk.mark(execution, True, note="")
    assert episode_marks(memory) == {"ana": (True, "It is in Porto.")}

    assert "Undone" in await desk.send("/undo", notice=desk.notice)
    assert episode_marks(memory) == {"ana": (False, "It is in Porto.")}
    assert "marked" not in (await desk.send("/undo", notice=first)).partition("Undone")[0]
    assert episode_marks(memory) == {"ana": None}
    assert marks_of(store, execution)[-1] is None
    assert "no longer be undone" in await desk.send("/undo", 404, notice="unknown")


async def test_a_mark_stays_in_its_scope(store, memory, desk, execution):
    for scope in ("ben", None):
        await memory.aremember(execution, scope)
    await desk.mark(execution, False, note="For Ben.", scope="ben", back="memory")
    assert episode_marks(memory) == {"ana": None, "ben": (False, "For Ben."), None: None}
    assert marks_of(store, execution) == []

    await desk.mark(execution, True)
    assert episode_marks(memory) == {"ana": (True, ""), "ben": (False, "For Ben."), None: None}


async def test_two_memories_of_a_run_agree(memory, memory_path, desk, execution):
    with MemoryManager("team", memory_path) as other:
        await other.aremember(execution)
        await other.afeedback(execution.id, True, "Say when it arrives.")
        page = await desk.mark(execution, False, agent="support", scope="ana", back="memory")
        assert "its log and the memories of support and team" in page
        assert episode_marks(memory) == episode_marks(other)
        await desk.mark(execution, "remove")
        assert episode_marks(memory) == episode_marks(other) == {"ana": None}


async def test_two_clicks_make_one_mark(store, desk, execution):
    pages = await asyncio.gather(desk.mark(execution, True), desk.mark(execution, True))
    assert sum("was already marked right" in page for page in pages) == 1
    assert marks_of(store, execution) == [(True, "")]


async def test_the_page_says_where_a_mark_did_not_go(store, memory, site, desk):
    logged, remembered = await answered(store), await answered(InMemoryStateStore())
    await memory.aremember(remembered)
    assert "in its log. No memory that the viewer has found" in await desk.mark(logged, True)
    assert "right in the memory of support." in await desk.mark(remembered, True, back="memory")
    assert [session.id for session in store.list_sessions()] == [logged.session_id]
    await site.mark(remembered, True, 404)


async def test_a_run_is_marked_while_its_next_turn_runs(store, memory, site, desk, execution):
    async with store.open(execution.session_id):
        assert "Nothing was saved" in await site.mark(execution, False, 409)
        assert "marked wrong in the memory of support" in await desk.mark(execution, False)
    assert episode_marks(memory) == {"ana": (False, "")}
    assert "0 runs without a mark" in await desk.read("/review")


async def test_a_paused_run_cannot_be_marked(store, desk):
    asking = refunding(store, "AC-20417").with_policy(lambda _: Decision.ask()).build()
    assert "only when it has ended" in await desk.mark(await asking.aexecute("Refund."), True, 400)


async def test_the_memory_is_found_from_the_log(store, memory, site):
    agent = builder(store, "Hello.").with_memory_manager(memory).build()
    execution = await agent.aexecute("Greet Ana.")
    assert "its log and the memory of support" in await site.mark(execution, True)
    assert episode_marks(memory) == {None: (True, "")}


async def test_the_memory_beside_the_store_is_found(store, open_site):
    execution = await answered(store)
    with MemoryManager("support", store.path.parent / "memory") as memory:
        await memory.aremember(execution)
        await (await open_site()).mark(execution, True)
        assert episode_marks(memory) == {None: (True, "")}


async def test_a_log_makes_it_open_nothing_but_a_memory_folder(store, site, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    for number, place in enumerate(
        (empty, tmp_path / "absent", site.url, "", "/\0", "/" + "x" * 999)
    ):
        started = RunStarted(
            run_id=f"{number}.0123456789",
            agent_id="a",
            agent_name="a",
            task="Hi",
            memory=str(place),
        )
        async with store.open(str(number)) as writer:
            await writer.append(started)
    assert "There is no memory" in await site.read("/memory", 404)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "state"]
    assert list(empty.iterdir()) == []


async def test_marks_that_only_the_log_has_are_carried_over(
    store, memory, memory_path, site, open_site, execution
):
    await site.mark(execution, False, note="Always give the date.")
    assert episode_marks(memory) == {"ana": None}
    await open_site(memory_path)
    assert episode_marks(memory) == {"ana": (False, "Always give the date.")}
    assert memory.notes(all_scopes=True) == []

    await site.mark(execution, "remove")
    await open_site(memory_path)
    assert episode_marks(memory) == {"ana": None}


async def test_a_mark_that_only_memory_has_is_shown(memory, desk, execution):
    await memory.afeedback(execution.id, False, "It is in Porto.")
    queue = await desk.read("/review")
    assert "0 runs without a mark" in queue
    assert "✗ wrong It is in Porto." in queue
    assert "Where is SH-1?" in await desk.read("/?mark=wrong")
    assert "marked wrong" in await desk.read(f"/runs/{execution.id}")
    assert "It was marked wrong before." in await desk.mark(execution, True)
    await desk.send("/undo", notice=desk.notice)
    assert episode_marks(memory) == {"ana": (False, "It is in Porto.")}


async def test_a_mark_withdrawn_in_memory_does_not_return(
    memory, memory_path, open_site, desk, execution
):
    await desk.mark(execution, True)
    await memory.awithdraw_feedback(execution.id)
    assert "1 run without a mark" in await (await open_site(memory_path)).read("/review")
    assert episode_marks(memory) == {"ana": None}


@pytest.mark.parametrize(
    ("reach", "scopes"), [("run", []), ("scope", ["ana"]), ("shared", ["all"])]
)
async def test_the_reviewer_says_whom_a_note_is_for(memory, desk, execution, reach, scopes):
    said = await desk.mark(execution, False, note="It forgets the date every time.", reach=reach)
    assert ("The note is a rule" in said) == bool(scopes)
    assert [note.scope for note in memory.notes(all_scopes=True)] == scopes
    assert f'value="{reach}" selected' in await desk.source(f"/runs/{execution.id}")
    assert ("Its rule goes with it: “It forgets" in await desk.source("/memory")) == bool(scopes)
    await desk.send("/undo", notice=desk.notice)
    assert memory.notes(all_scopes=True) == []


async def test_a_deleted_rule_stays_deleted(memory, memory_path, open_site, desk, execution):
    await desk.mark(execution, False, note="Give the date.", reach="scope")
    [rule] = memory.notes("ana")
    await desk.send("/learnt/delete-note", id=rule.id, agent="support", scope="ana")
    later = await open_site(memory_path)
    assert 'value="run" selected' in await later.source(f"/runs/{execution.id}")
    await later.mark(execution, True)
    assert memory.notes(all_scopes=True) == []


async def test_a_note_of_several_lines_survives_the_form(memory, desk, execution):
    await memory.afeedback(execution.id, False, "Wrong city.\nWrong day.")
    assert 'value="Wrong city. Wrong day."' in await desk.source(f"/runs/{execution.id}")
    await desk.mark(execution, True, note="Wrong city. Wrong day.")
    assert episode_marks(memory) == {"ana": (True, "Wrong city.\nWrong day.")}


async def test_a_note_that_memory_masks_is_undone(memory, desk, execution):
    await desk.mark(execution, False, note="It showed password=Hunter2xyz99")
    await desk.send("/undo", notice=desk.notice)
    assert episode_marks(memory) == {"ana": None}


async def test_a_rule_is_kept_as_given_and_logged_masked(
    store, memory, memory_path, site, open_site, desk, execution
):
    rule = "The door PIN is 4411"
    await desk.mark(execution, False, note=rule, reach="scope")
    assert "nothing changed" in await desk.mark(execution, False, note=rule, reach="scope")
    await site.mark(execution, True)  # This viewer has no memory, so the next one carries it over.
    await open_site(memory_path)
    assert episode_marks(memory) == {"ana": (True, rule)}
    assert [note.text for note in memory.notes("ana")] == [rule]
    assert [note for _, note in marks_of(store, execution)] == ["The door PIN is [redacted]"] * 2


async def test_a_masked_note_is_undone_without_a_memory(store, site):
    execution = await answered(store)
    await site.mark(execution, False, note="It showed password=Hunter2xyz99")
    await site.send("/undo", notice=site.notice)
    assert marks_of(store, execution) == [(False, "It showed password=[redacted]"), None]


async def test_undo_refuses_to_erase_a_later_mark(store, memory, desk, execution):
    await desk.mark(execution, True)
    first = desk.notice
    await desk.mark(execution, False, note="It is in Porto.")
    assert "has been changed since" in await desk.send("/undo", 409, notice=first)
    assert episode_marks(memory) == {"ana": (False, "It is in Porto.")}
    assert marks_of(store, execution)[-1] == (False, "It is in Porto.")


async def test_the_agents_own_feedback_keeps_a_note_and_masks_keys(store):
    agent = builder(store, "Hello.").build()
    execution = await agent.aexecute("Greet Ana.")
    await agent.afeedback(execution, False, "Never say sk-" + "a1" * 12)
    await agent.afeedback(execution, True)
    assert marks_of(store, execution)[-1] == (True, "Never say [redacted]")


async def test_the_queue_puts_the_most_useful_first(store, site):
    known = await answered(store, "Task-marked SH-1")
    await site.mark(known, True)
    await refunding(store, "AC-20417").build().aexecute("Task-effects: refund Ana 42 dollars.")
    await refunding(store, "AC-20417").build().aexecute("Task-new-effects: refund Ana 42 dollars.")
    await inventing(store).aexecute("Task-doubted: where are SH-7731 and A-1042?")
    await builder(store, "Hello.").build().aexecute("Task-new")
    await answered(store, "Task-plain SH-1")
    asking = refunding(store, "AC-20417").with_policy(lambda _: Decision.ask())
    await asking.build().aexecute("Task-paused")

    page = await site.read("/review")
    order = [word.removeprefix("Task-").strip(":") for word in page.split() if "Task-" in word]
    assert order[:5] == ["doubted", "new-effects", "new", "effects", "plain"]
    assert "5 runs without a mark" in page
    assert "2 runs without a mark" in await site.read("/review?effects=1")
    assert "Only the runs that you skipped" in await site.read("/review?at=5")


async def test_an_agent_without_memory_is_shown_only_its_own_marks(store, desk, execution):
    await desk.mark(execution, True)
    other = await builder(store, "Hello.", name="greeter").build().aexecute("Greet Ana.")
    await desk.mark(other, False)
    assert "0 of 1 marked runs" in await desk.read("/learnt?agent=greeter")


async def test_forgetting_a_single_episode_leads_to_the_others(store, memory, desk, execution):
    unlogged = await answered(InMemoryStateStore(), "Track SH-1 for Ben.")
    await memory.aremember(unlogged)
    page = await desk.send(f"/memory/forget?id={unlogged.id}", id=unlogged.id)
    assert "is forgotten" in page
    assert "Where is SH-1?" in page
