import threading

import pytest

from ai_sdk import AgentBuilder, CancelToken, MemoryManager
from ai_sdk.testing import ScriptedModel
from tests.memory.runs import DictStore, python, word_counts, wrote


@pytest.mark.parametrize("by", ["timeout", "cancel"])
def test_a_hanging_embedder_holds_up_neither_its_run_nor_another_memory(memory, by):
    token, released = CancelToken(), threading.Event()

    def hang(texts):
        token.cancel()
        released.wait()
        return word_counts(texts)

    with MemoryManager("a", store=DictStore(), embedder=hang) as hanging:
        agent = AgentBuilder("a").with_model(ScriptedModel("Hello.")).with_memory_manager(hanging)
        options = {"timeout": 1} if by == "timeout" else {"cancel": token}
        execution = agent.build().execute("Greet Ann", **options)
        assert (execution.status, len(execution.warnings)) == ("completed", 1)
        assert memory.remember(wrote("a"))
    released.set()


@pytest.mark.system
def test_a_hanging_embedder_lets_the_process_exit(tmp_path):
    program = """
import asyncio, sys, threading
from ai_sdk import MemoryManager
with MemoryManager("a", sys.argv[1], embedder=lambda texts: threading.Event().wait()) as memory:
    try:
        asyncio.run(asyncio.wait_for(memory.anote("A fact."), 0.5))
    except TimeoutError:
        print("gave up")
"""
    done = python(program, tmp_path)
    assert (done.returncode, done.stdout) == (0, "gave up\n")


@pytest.mark.system
def test_long_writes_go_to_a_process_that_may_die_and_outlives_nobody(tmp_path):
    program = """
import os, sys
from ai_sdk import MemoryManager
from tests.memory.runs import run, word_counts

memory = MemoryManager("a", sys.argv[1], embedder=word_counts)
for id in "ab":
    memory.remember(run(id, "List the rows", *[("rows", {}, "Quillwort " * 1_000)] * 9))
    process = memory._archive._store._chroma._engine._process
    if id == "a":
        process.kill()
        process.wait()
assert memory.forget("a") == 1
os.kill(os.getpid(), 9)
"""
    assert python(program, tmp_path).returncode == -9  # returns once no child holds its stderr
    with MemoryManager("a", tmp_path, embedder=word_counts) as memory:
        assert [match.episode.id for match in memory.search("List the rows")] == ["b"]
