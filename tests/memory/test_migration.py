"""Folders that the released versions wrote, with Chroma."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from filelock import FileLock

from ai_sdk import AgentError, MemoryManager
from ai_sdk.toolkits import knowledge_tool
from tests.memory.runs import FORMAT_1, on_disk, python, start, word_counts

SECOND = FORMAT_1.with_name("memory-second-release") / "folders.tar.xz"
EMBEDDERS = {"shop": None, "many": word_counts}


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(SECOND, tmp_path, filter="data")
    return tmp_path / "memory"


def assert_whole(folder):
    """Beside the folder lies what the release itself read from it."""
    for agent, expected in json.loads((folder.parent / "expected.json").read_text()).items():
        with MemoryManager(agent, folder, embedder=EMBEDDERS[agent]) as memory:
            with MemoryManager(agent, folder.parent / "copy", embedder=word_counts) as copy:
                copy.import_episodes(expected["episodes"])
                assert memory.query(all_scopes=True) == copy.query(all_scopes=True)
            notes = memory.notes(all_scopes=True)
            assert [n.model_dump(mode="json", exclude={"episode_id"}) for n in notes] == expected[
                "notes"
            ]
            if agent == "many":  # whose vectors lay in an index, in its log, and loose
                assert len(memory.search("Who wrote", k=300)) == memory.count() == 289
                for task in ("aaa bbb aaa", "bbb ddd fff", "ccc iii iii"):
                    [match] = memory.search(f"who wrote {task}", k=1)
                    assert match.similarity > 0.99
    assert not [it for it in folder.iterdir() if it.is_dir() or it.name.startswith("chroma")]


def test_the_first_release_opens(tmp_path):
    shutil.unpack_archive(FORMAT_1 / "memory.tar.xz", tmp_path, filter="data")
    with MemoryManager("librarian", tmp_path) as memory:
        [failure] = memory.query({"outcome": "failure"})
        assert failure.feedback.note == "Give the author, not the translator."
        assert memory.query({"id": "first"})[0].misled == 1
        [match] = memory.search("When is Paper Moons due back?", k=1, scope="ann")
        assert match.similarity > 0.7  # so the stored vectors still fit
        assert match.episode.answer == "On 4 March."
        stored = memory.query(all_scopes=True)
        assert memory.import_episodes((FORMAT_1 / "episodes.jsonl").read_text()) == 3
        assert memory.query(all_scopes=True) == stored


async def test_the_second_release_opens_recalls_and_forgets(released):
    assert_whole(released)
    with MemoryManager("shop", released, shared_scope="everyone") as memory:
        for task, scope, tool in [
            ("Please call off Di Fox's order.", "ann", "find_order"),
            ("Wie wird morgen das Wetter in Bonn?", "bo", "weather"),
            ("Who is the author of Hunger?", "bo", "author_of"),
        ]:
            assert memory.recall_similar_traces(task, scope=scope)[0].action == tool
        [routine] = memory.routines("ann")
        assert (routine.confirmed, routine.failed) == (2, 1)
        [mark] = await memory._review_notes({"cancel_order"}, "ann")
        [rule] = [note for note in memory.notes("ann") if note.origin == "feedback"]
        assert (rule.text, rule.episode_id) == (mark.feedback.note, mark.id)
        assert "peanuts" in str(await memory._relevant_notes("A recipe for dinner?", "ann"))
        memory.forget(scope="ann")
        assert not any(on_disk(released, word) for word in ("peanuts", "Ines Roca.", "a gift"))


def test_an_index_whose_saving_was_cut_short_is_read_from_its_copy(released):
    for file in released.glob("*/data_level0.bin"):
        file.write_bytes(b"\0" * 100)
    assert_whole(released)


def test_a_folder_that_an_earlier_version_has_open_is_left_to_it(released):
    with MemoryManager("shop", released) as memory:
        with FileLock(released / "ai-sdk.lock"), pytest.raises(AgentError, match="earlier ai_sdk"):
            memory.count()
        assert memory.count("ann") == 4


def test_another_programs_collection_is_never_deleted(released):
    with closing(sqlite3.connect(released / "chroma.sqlite3")) as database, database:
        database.execute("UPDATE collections SET name = 'recipes' WHERE name LIKE 'notes-%'")
    with pytest.raises(AgentError, match="'recipes'.*url="):
        MemoryManager("shop", released).count()
    assert on_disk(released, "recipes")


def test_a_knowledge_index_is_built_anew_and_keeps_no_old_text(released):
    documents, index = released.with_name("documents"), released.with_name("knowledge")
    (documents / "returns.md").write_text("A kettle may be returned within 14 days.")
    assert on_disk(index, "Sneezeweed")
    assert "14 days" in knowledge_tool(documents, path=index)("kettle")
    assert not on_disk(index, "Sneezeweed")


@pytest.mark.system
def test_workers_that_start_at_once_all_see_it_whole(released):
    program = "import sys, ai_sdk; print(ai_sdk.MemoryManager('many', sys.argv[1]).count())"
    workers = [start(program, released) for _ in range(4)]
    assert [worker.communicate() for worker in workers] == [("289\n", "")] * 4
    assert_whole(released)


@pytest.mark.system
def test_a_kill_at_any_step_loses_nothing(tmp_path):
    """A child is killed before each file operation in turn, and before some of the statements."""
    program = """
import itertools, os, shutil, sqlite3, sys
import filelock
from ai_sdk.memory.folder import FolderStore

for fatal in itertools.count():
    shutil.unpack_archive(sys.argv[1], f"{sys.argv[2]}/{fatal}", filter="data")
    if not (child := os.fork()):
        steps, statements, connect = itertools.count(), itertools.count(), sqlite3.connect
        step = lambda: next(steps) == fatal and os.kill(os.getpid(), 9)
        changes = ("os.remove", "os.rename", "os.rmdir")
        sys.addaudithook(lambda event, _: event in changes and step())

        def traced(*arguments, **options):
            database = connect(*arguments, **options)
            is_step = lambda sql: "COMMIT" in sql or "vectors (" in sql or next(statements) == 900
            database.set_trace_callback(lambda sql: is_step(sql) and step())
            return database

        sqlite3.connect = traced
        FolderStore(f"{sys.argv[2]}/{fatal}/memory").ids("any")
        os._exit(0)
    if os.waitpid(child, 0)[1] == 0:
        break
"""
    done = python(program, SECOND, tmp_path)
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.iterdir())) > 40
    for attempt in tmp_path.iterdir():
        assert_whole(attempt / "memory")
