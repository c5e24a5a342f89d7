import asyncio
import threading

import pytest

from ai_sdk import AgentError, CancelToken, Inbox, MemoryManager
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain

TASK = "What does the lamp cost today?"


@pytest.fixture
def memory(tmp_path):
    class Unhurried(MemoryManager):
        first = None  # called, once, before a run is stored

        async def aremember(self, *args, **options):
            first, self.first = self.first, None
            await asyncio.to_thread(first or str)
            return await super().aremember(*args, **options)

    memory = Unhurried("a", path=tmp_path, embedder=lambda texts: [[1.0, 0.0]] * len(texts))
    memory.search(TASK)  # opened before any run's time begins
    yield memory
    memory.close()


def remembering(memory, *turns):
    return plain(ScriptedModel(turns)).with_memory_manager(memory)


@pytest.mark.parametrize("by_token", [False, True])
def test_a_memory_that_hangs_at_the_end_costs_a_warning_and_not_the_answer(memory, by_token):
    token, released = CancelToken(), threading.Event()
    memory.first = lambda: (by_token and token.cancel(), released.wait())
    agent = remembering(memory, "Done.").build()
    try:
        execution = agent.execute(TASK, cancel=token, timeout=None if by_token else 2)
    finally:
        released.set()
    assert (execution.status, execution.final_output) == ("completed", "Done.")
    assert "may not be remembered" in execution.warnings[0]


def test_a_message_sent_while_the_run_is_stored_is_still_read(memory):
    inbox = Inbox()
    memory.first = lambda: inbox.send("In Dutch.")
    agent = remembering(memory, "Done.", "Klaar.").build()
    assert agent.execute(TASK, inbox=inbox).final_output == "Klaar."


@pytest.mark.parametrize("is_outage", [False, True])
def test_a_tools_agent_error_is_remembered_unless_it_is_an_outage(memory, is_outage):
    def pay() -> str:
        """Pay."""
        raise AgentError("The ledger is locked.", code="ledger", retryable=is_outage)

    with pytest.raises(AgentError):
        remembering(memory, call("pay")).with_tools(pay).build().execute(TASK)
    outcomes = [match.episode.outcome for match in memory.search(TASK)]
    assert outcomes == ([] if is_outage else ["failure"])
