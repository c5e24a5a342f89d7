import asyncio
import json
import threading
from datetime import date

import numpy as np
import pytest
from pydantic import BaseModel

from ai_sdk import AgentBuilder, AgentError, ConfigurationError, MemoryManager, tool
from ai_sdk.memory.embedding import Embedder
from ai_sdk.memory.models import DEFAULT_MODEL
from ai_sdk.testing import ScriptedModel
from tests.memory.runs import DictStore, ids, python, run, word_counts, wrote


def test_a_remembered_run_is_recalled_for_a_similar_task_only(memory):
    assert memory.recall_similar_traces("Who wrote Hunger?") == []
    assert memory.remember(wrote("a"))
    assert memory.recall_similar_traces("Who wrote Hunger?") == wrote("a").traces
    assert memory.recall_similar_traces("Who wrote Hunger?", k=1) == wrote("a").traces[:1]
    assert memory.recall_similar_traces("Restart the billing server") == []


@pytest.mark.parametrize("status", ["paused", "failed", "cancelled", "blocked"])
def test_a_run_that_says_nothing_about_the_work_teaches_nothing(memory, status):
    memory.remember(wrote("example"))
    assert not memory.remember(wrote("a", status=status, shown=["example"]))
    [example] = memory.query()
    assert (example.id, example.misled) == ("example", 0)


def test_query_goes_by_outcome_and_feedback_outranks_the_agent(memory):
    memory.remember(wrote("right", confidence=0.8))
    memory.remember(wrote("wrong"))
    memory.remember(wrote("doubted", status="low_confidence", confidence=0.2))
    memory.remember(wrote("stuck", status="stalled", confidence=0.1))
    assert memory.feedback("wrong", False, "That is the editor.")
    assert memory.feedback("doubted", True)
    assert not memory.feedback("unknown", True)
    memory.remember(wrote("wrong"))  # as a resumed run does
    assert ids(memory.query({"outcome": "failure"})) == ["stuck", "wrong"]
    assert ids(memory.query({"outcome": "success", "verdict": "feedback"})) == ["doubted"]
    assert [it.importance for it in memory.query()] == [1, 1, 1, 0.8]
    assert ids(memory.query(limit=2, offset=1)) == ["doubted", "wrong"]
    assert ids(memory.query({"outcome": "failure"}, offset=1)) == ["wrong"]


def test_scopes_and_agents_never_see_each_other(memory, folder):
    scopes = [None, "None", "", "ann", "ANN", "ann\x00", "ann/é"]
    for number, scope in enumerate(scopes):
        memory.remember(wrote(f"run{number}", author=f"author {number}"), scope=scope)
    for number, scope in enumerate(scopes):
        assert ids(memory.query(scope=scope)) == [f"run{number}"]
        traces = memory.recall_similar_traces("Who wrote Salt?", scope=scope)
        assert traces == wrote("", author=f"author {number}").traces
    assert memory.query({"id": "run3"}) == []
    assert len(memory.search("Who wrote Salt?", all_scopes=True)) == len(scopes)
    with MemoryManager("another agent", folder) as other:
        assert other.query(all_scopes=True) == other.search("Salt", all_scopes=True) == []
        assert not other.feedback("run0", False)
        assert other.forget("run0") == other.forget(scope=None) == 0
        assert memory.agent_id in other.agent_ids()
    assert memory.count(all_scopes=True) == len(scopes)


def test_a_run_stays_in_its_scope_unless_taught_to_another(memory):
    memory.remember(wrote("a", scope="ann"))
    assert (memory.count(), memory.count("ann")) == (0, 1)
    memory.remember(wrote("a", scope="ann"), scope="bo")
    assert (memory.count("bo"), memory.count("ann")) == (1, 1)
    assert memory.forget("a", scope="bo") == 1
    assert (memory.count("bo"), memory.count("ann")) == (0, 1)


def test_a_mark_keeps_to_its_scope_keeps_its_note_and_can_be_taken_back(memory):
    memory.remember(wrote("example", scope="ann"))
    for scope in ("ann", None):
        memory.remember(wrote("a", shown=["example"]), scope)
    unmarked = memory.export_episodes(all_scopes=True)
    assert memory.feedback("a", True, "That is the editor.", scope="ann")
    assert memory.feedback("a", False, scope="ann")
    assert not memory.feedback("a", False, scope="bo")
    other, marked, example = memory.query(all_scopes=True)
    assert (other.feedback, marked.feedback.note, example.misled) == (
        None,
        "That is the editor.",
        1,
    )
    assert memory.withdraw_feedback("a", scope="ann")
    assert memory.export_episodes(all_scopes=True) == unmarked


@pytest.mark.parametrize("is_outage", [False, True])
def test_a_run_that_a_tool_gave_up_is_a_failure_that_says_why(memory, is_outage):
    @tool
    def refund() -> str:
        """Refund the order."""
        raise AgentError("The order is too old.", retryable=is_outage)

    builder = AgentBuilder("a").with_model(ScriptedModel(ScriptedModel.call("refund")))
    with pytest.raises(AgentError, match="too old"):
        builder.with_tools(refund).with_memory_manager(memory).build().execute("Refund my order.")
    stored = [(episode.outcome, episode.error) for episode in memory.query()]
    assert stored == ([] if is_outage else [("failure", "The order is too old.")])


def test_forget(memory):
    for id, scope in [("a", "ann"), ("b", "ann"), ("c", None), ("d", "bo")]:
        memory.remember(wrote(id, scope=scope))
    with pytest.raises(ConfigurationError, match="Say what to forget"):
        memory.forget()
    assert (memory.forget(id="d"), memory.forget(id="d")) == (1, 0)
    assert memory.forget(scope="ann") == 2
    assert ids(memory.query(all_scopes=True)) == ["c"]
    assert memory.search("Who wrote Salt?", scope="ann") == []
    memory.remember(wrote("e", scope="ann"))
    assert memory.recall_similar_traces("Who wrote Salt?", scope="ann")


def test_an_episode_that_misleads_is_retired_and_later_feedback_counts(memory):
    memory.remember(wrote("example", author="Misleading"))
    memory.remember(wrote("1", shown=["example"], status="stalled"))
    for id in "23":
        memory.remember(wrote(id, shown=["example"]))
        assert memory.query({"retired": True}) == []
        memory.feedback(id, False)
        memory.feedback(id, False)
    [retired] = memory.query({"retired": True})
    assert (retired.id, retired.helped, retired.misled) == ("example", 0, 3)
    assert "Misleading" not in str(memory.recall_similar_traces("Who wrote Salt?", k=50))
    assert "example" in ids(it.episode for it in memory.search("Who wrote Salt?"))
    memory.feedback("3", True)
    assert "Misleading" in str(memory.recall_similar_traces("Who wrote Salt?", k=50))


def test_marked_episodes_are_found_however_many_unmarked_runs_follow(memory):
    for id in ("right", "wrong"):
        memory.remember(wrote(id, title="Hunger"))
        memory.feedback(id, id == "right")
    for number in range(13):
        memory.remember(wrote(str(number), shown=["right"], status="stalled"))
    assert ids(memory.query({"retired": True})) == ["right"]
    found = asyncio.run(memory._relevant("Who wrote Salt?", None))
    assert {"right", "wrong"} < {match.episode.id for match in found}


def test_standing_goes_by_the_latest_uses(memory):
    memory.remember(wrote("example"))
    for number in range(23):
        memory.remember(wrote(f"run{number}", shown=["example"]))
    [example] = memory.query({"id": "example"})
    assert set(example.uses) == {f"run{number}" for number in range(3, 23)}


def test_export_and_import_keep_everything(memory, folder):
    memory.remember(wrote("a", author="line\u2028break\x00", scope="ann"))
    memory.remember(wrote("b", scope="ann", shown=["a"]))
    memory.remember(wrote("c"))
    memory.feedback("b", False, "No.")
    text = memory.export_episodes(all_scopes=True)
    assert len(memory.export_episodes().splitlines()) == 1
    with MemoryManager("copy", folder, embedder=word_counts) as copy:
        with pytest.raises(ConfigurationError, match="Line 4 .* nothing was imported"):
            copy.import_episodes(text + '{"id": "cut')
        with pytest.raises(AgentError, match="format 2"):
            copy.import_episodes(text.replace('"format":1', '"format":2'))
        assert copy.count(all_scopes=True) == 0
        assert copy.import_episodes("\ufeff" + text.replace("\n", "\r\n\r\n") * 2) == 3
        assert copy.export_episodes(all_scopes=True) == text.replace(memory.agent_id, "copy")
        assert copy.recall_similar_traces("Who wrote Hunger?", scope="ann")


def test_any_output_and_text_is_stored_in_bounded_form_without_keys(memory):
    class Answer(BaseModel):
        day: date

    key = "sk-" + "a" * 30
    call = ("fetch", {"when": date(2031, 3, 4), "raw": b"\xff"}, f"\ud800 {key} " + "x" * 10**6)
    execution = run("a", "Fetch the page \udfff " + "now " * 10**5, call)
    memory.remember(execution.model_copy(update={"final_output": Answer(day=date(2031, 3, 4))}))
    text = memory.export_episodes()
    assert key not in text and len(text) < 20_000
    assert json.loads(text)["answer"] == '{"day":"2031-03-04"}'
    assert memory.recall_similar_traces(execution.task)
    for odd in ["", "?!", "\x00", "\ud800"]:
        assert memory.recall_similar_traces(odd) == []


def test_a_changed_embedder_is_noticed_and_reindex_mends_it(memory, folder):
    memory.remember(wrote("a", scope="ann"))
    with MemoryManager(
        memory.agent_id, folder, embedder=lambda it: word_counts(it, 384)
    ) as changed:
        with pytest.raises(AgentError, match="all-MiniLM-L6-v2.*reindex"):
            changed.recall_similar_traces("Who wrote Hunger?", scope="ann")
        with pytest.raises(AgentError, match="reindex"):
            changed.remember(wrote("b"))
        assert changed.feedback("a", True)
        assert changed.reindex() == 1
        assert changed.recall_similar_traces("Who wrote Hunger?", scope="ann")
        assert changed.query(scope="ann")[0].verdict == "feedback"
    with pytest.raises(AgentError) as raised:
        memory.search("Salt")
    assert raised.value.code == "embedder_changed"


@pytest.mark.system
def test_a_killed_reindex_loses_nothing(tmp_path):
    with MemoryManager("a", tmp_path, embedder=word_counts) as memory:
        for scope in "xyz":
            memory.remember(wrote(scope, scope=scope))
        before = memory.export_episodes(all_scopes=True)
    killed = python(
        """
import os, sys
from ai_sdk import MemoryManager
from ai_sdk.memory.folder import FolderStore
from tests.memory.runs import word_counts
put = FolderStore.put
FolderStore.put = lambda *arguments: (put(*arguments), os.kill(os.getpid(), 9))
MemoryManager("a", sys.argv[1], embedder=lambda it: word_counts(it, 16)).reindex()
""",
        tmp_path,
    )
    assert killed.returncode == -9
    for size in (64, 32):
        with MemoryManager("a", tmp_path, embedder=lambda it, n=size: word_counts(it, n)) as memory:
            if size == 32:
                assert memory.reindex() == 3
            assert memory.export_episodes(all_scopes=True) == before
            assert all(memory.recall_similar_traces("Who wrote Hunger?", scope=it) for it in "xyz")


def test_a_closed_manager_says_so_and_leaves_the_others_open(tmp_path):
    first, second = MemoryManager("a", tmp_path), MemoryManager("b", tmp_path)
    first.close()
    first.close()
    assert second.count() == 0
    with pytest.raises(AgentError, match="closed"):
        first.count()


def test_another_store_and_a_newer_format():
    store = DictStore()
    memory = MemoryManager("a", store=store, embedder=word_counts)
    memory.remember(wrote("a"))
    assert memory.feedback("a", True) and memory.reindex() == 1
    assert memory.recall_similar_traces("Who wrote Hunger?") == wrote("a").traces
    [header] = store.collections["ai-sdk-memory"].values()
    header.fields["header"] = header.fields["header"].replace('"format": 1', '"format": 2')
    for use in (memory.query, memory.reindex, lambda: memory.remember(wrote("b"))):
        with pytest.raises(AgentError, match="format 2.*upgrade"):
            use()


async def test_embedding_leaves_the_loop_free():
    loop, loop_ran = asyncio.get_running_loop(), threading.Event()

    def embed(texts):
        loop_ran.clear()
        loop.call_soon_threadsafe(loop_ran.set)
        assert loop_ran.wait(20)
        return word_counts(texts)

    async with MemoryManager("a", store=DictStore(), embedder=embed) as memory:
        await memory.aremember(wrote("a"))
        assert await memory.arecall_similar_traces("Who wrote Hunger?")


def test_an_embedder_may_be_async():
    async def embed(texts):
        return word_counts(texts)

    memory = MemoryManager("a", store=DictStore(), embedder=embed)
    memory.remember(wrote("a"))
    assert memory.recall_similar_traces("Who wrote Hunger?")


def test_bad_settings_are_explained(memory, tmp_path):
    (tmp_path / "file").touch()
    mistakes = {
        "only one of": lambda: MemoryManager("a", tmp_path, url="http://localhost:8000"),
        "write it like": lambda: MemoryManager("a", url="localhost:8000"),
        "pass it as url=": lambda: MemoryManager("a", "http://localhost:8000"),
        "Cannot keep memory": lambda: MemoryManager("a", tmp_path / "file"),
        "embedder= takes": lambda: MemoryManager("a", tmp_path, embedder=3),
        "agent's id": lambda: MemoryManager(tmp_path),
        "Cannot query memory by outcom=": lambda: memory.query({"outcom": "failure"}),
        "use one of success, failure": lambda: memory.query({"outcome": "failed"}),
        "where takes Mapping": lambda: memory.query("refunds"),
        "scope takes str, not int": lambda: memory.forget(scope=42),
        "execution_id takes str, not Execution": lambda: memory.feedback(wrote("a"), True),
        "execution takes Execution, not str": lambda: memory.remember("a"),
        "k must be a whole number": lambda: memory.recall_similar_traces("a", "ann"),
        "store= takes a VectorStore": lambda: MemoryManager("a", store=str(tmp_path)),
        "k must be": lambda: memory.recall_similar_traces("a", k=-1),
        "one vector": lambda: MemoryManager("a", store=DictStore(), embedder=len).remember(
            wrote("a")
        ),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(AgentError, match=message):
            mistake()


@pytest.mark.system
def test_the_default_embedder_agrees_with_sentence_transformers(memory, folder):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer(DEFAULT_MODEL)
    texts = ["Who wrote Salt?", "", "Größe 東京", " ".join(map(str, range(400)))]
    assert np.allclose(Embedder(None)(texts), reference.encode(texts), atol=1e-5)
    memory.remember(wrote("a"))
    with MemoryManager(memory.agent_id, folder, embedder=reference.encode) as same:
        assert same.recall_similar_traces("Who wrote Hunger?")


@pytest.mark.system
def test_another_model_by_name(folder):
    with MemoryManager("e5", folder, embedder="intfloat/e5-small-v2") as memory:
        memory.remember(wrote("a"))
        assert memory.recall_similar_traces("Who is the writer of Hunger?")
        assert not memory.recall_similar_traces("Restart the billing server")
