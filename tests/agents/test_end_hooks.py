import pytest

from ai_sdk import AgentError, Inbox, MemoryManager
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain

TASK = "What does the lamp cost today?"


def embed(texts):
    return [[1.0, 0.0]] * len(texts)


def test_a_message_sent_while_the_run_is_stored_is_still_read(tmp_path):
    inbox, model, unsent = Inbox(), ScriptedModel("Done.", "Klaar."), ["In Dutch."]

    def embed_and_send(texts):
        if model.requests and unsent:
            inbox.send(unsent.pop())
        return embed(texts)

    with MemoryManager("a", path=tmp_path, embedder=embed_and_send) as memory:
        execution = plain(model).with_memory_manager(memory).build().execute(TASK, inbox=inbox)
    assert execution.final_output == "Klaar."


@pytest.mark.parametrize("is_outage", [False, True])
def test_a_tools_agent_error_is_remembered_unless_it_is_an_outage(tmp_path, is_outage):
    def pay() -> str:
        """Pay."""
        raise AgentError("The ledger is locked.", code="ledger", retryable=is_outage)

    with MemoryManager("a", path=tmp_path, embedder=embed) as memory:
        with pytest.raises(AgentError):
            plain(ScriptedModel(call("pay")), pay).with_memory_manager(memory).build().execute(TASK)
        outcomes = [match.episode.outcome for match in memory.search(TASK)]
    assert outcomes == ([] if is_outage else ["failure"])
