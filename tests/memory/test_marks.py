import pytest

from ai_sdk import AgentBuilder, AgentError, ConfigurationError, MemoryManager
from ai_sdk.testing import ScriptedModel
from tests.memory.runs import run, word_counts, wrote
from tests.memory.test_notes import prompt, read_page

NOTE = "Always name the translator."


@pytest.fixture
def memory(folder, request):
    with MemoryManager(request.node.name, folder, embedder=word_counts, shared_scope="all") as it:
        it.remember(wrote("a", scope="ann"))
        yield it


@pytest.fixture
def viewer(memory, folder):
    """It knows neither the application's embedder nor its shared scope."""
    with MemoryManager(memory.agent_id, folder, embedder=lambda texts: 1 / 0) as it:
        yield it


@pytest.mark.parametrize(
    ("reach", "reached"), [("run", []), ("scope", ["ann"]), ("shared", ["ann", "bo"])]
)
def test_a_note_reaches_whom_the_reviewer_chose(memory, viewer, reach, reached):
    viewer.feedback("a", False, NOTE, reach=reach)
    viewer.feedback("a", True)
    assert [it for it in ("ann", "bo") if NOTE in prompt(memory, "Restart it.", it)] == reached
    assert [note.episode_id for note in viewer.notes(all_scopes=True)] == ["a"] * bool(reached)
    viewer.forget(scope="ann")
    assert memory.notes(all_scopes=True) == []


def test_a_note_for_everyone_needs_a_shared_scope(folder):
    with MemoryManager("unshared", folder, embedder=word_counts) as memory:
        memory.remember(wrote("a"))
        for reach, message in (("shared", "shared_scope"), ("all", "reach must be")):
            with pytest.raises(ConfigurationError, match=message):
                memory.feedback("a", False, NOTE, reach=reach)
        assert memory.query()[0].feedback is None


def test_a_deleted_rule_does_not_return(memory):
    memory.feedback("a", False, NOTE)
    assert memory.query(scope="ann")[0].feedback.reaches == "scope"
    assert memory.forget(memory.notes("ann")[0].id) == 1
    memory.feedback("a", True)
    assert memory.notes("ann") == []


def test_a_note_needs_no_embedder_until_it_is_recalled(memory, viewer):
    viewer.note("The billing server is in Ulm.", "bo")
    assert "Ulm" in prompt(memory, "Restart the billing server.", "bo")


async def test_a_mark_that_another_has_changed_is_refused(memory, viewer):
    await viewer.afeedback("a", True, if_marked_at=0)
    [first] = await viewer.amarks()
    await memory.afeedback("a", False, "No.")
    with pytest.raises(AgentError) as raised:
        await viewer.awithdraw_feedback("a", if_marked_at=first.marked_at)
    [second] = await viewer.amarks()
    assert (raised.value.code, second.feedback.note) == ("mark_changed", "No.")
    await viewer.awithdraw_feedback("a", if_marked_at=second.marked_at)
    [third], [episode] = await viewer.amarks(), await viewer.aquery(scope="ann")
    assert third.feedback is None and episode.marked_at == third.marked_at > second.marked_at
    await viewer.aforget("a")
    assert await viewer.amarks() == []


def test_a_mark_goes_with_its_run_to_another_scope_but_its_rule_stays(memory):
    memory.feedback("a", False, NOTE)
    memory.remember(wrote("a", scope="ann"), scope="all")
    [shared] = memory.query(scope="all")
    assert (shared.outcome, shared.feedback.note) == ("failure", NOTE)
    assert [note.scope for note in memory.notes(all_scopes=True)] == ["ann"]


async def test_the_judge_gets_the_notes_on_a_tool_in_its_scope(memory):
    child = AgentBuilder("child").with_model(ScriptedModel(ScriptedModel.call("read_page"), "Ok."))
    parent = AgentBuilder("a").with_model(
        ScriptedModel(ScriptedModel.call("child", task="Go"), "Ok.")
    )
    parent = parent.with_tools(child.with_tools(read_page).build().as_tool())
    delegated = await parent.build().aexecute("Read it.", scope="ann")
    await memory.aremember(delegated)
    await memory.afeedback(delegated.id, False, "by a child")
    for scope in ("ann", "bo", "all"):
        await memory.aremember(run(scope, "Anything", ("read_page", {}, "ok"), scope=scope))
        await memory.afeedback(scope, False, f"of {scope}")
    await memory.afeedback("a", False, "on another tool")

    async def notes():
        return [mark.feedback.note for mark in await memory._review_notes({"read_page"}, "ann")]

    assert await notes() == ["by a child", "of ann", "of all"]
    await memory.awithdraw_feedback("ann")
    assert await notes() == ["by a child", "of all"]


def test_the_latest_mark_goes_with_a_run_that_is_shared_again(memory):
    memory.feedback("a", True)
    memory.remember(wrote("a", scope="ann"), scope="all")
    memory.feedback("a", False, scope="ann")
    memory.remember(wrote("a", scope="ann"), scope="all")
    assert [episode.outcome for episode in memory.query(scope="all")] == ["failure"]


def test_a_rule_is_stored_as_given_but_for_a_key(memory):
    agent = AgentBuilder("a").with_model(ScriptedModel()).with_memory_manager(memory).build()
    agent.feedback("a", False, "The door PIN is 4411", reach="scope")
    memory.import_episodes(memory.export_episodes("ann"))
    assert [note.text for note in memory.notes("ann")] == ["The door PIN is 4411"]
    agent.feedback("a", False, f"Use sk-{'a' * 30} \ud800", reach="scope")
    assert [note.text for note in memory.notes("ann")] == ["Use [redacted] \ufffd"]
    agent.feedback("a", False, "The password is hunter22", reach="run")
    assert "hunter22" not in memory.export_episodes("ann")
