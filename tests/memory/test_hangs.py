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
