"""A turn reads only the end of a long log, and goes as if it had read all of it."""

import json
import shutil

import pytest

from ai_sdk import (
    AgentError,
    ContextManager,
    Decision,
    InMemoryStateStore,
    JsonlStateStore,
    ModelReply,
    ToolCall,
)
from ai_sdk.core.messages import history_fault
from ai_sdk.stores import loading
from ai_sdk.stores.locks import LOCKS, RecentSessions
from ai_sdk.testing import ScriptedModel
from tests.stores.samples import Child
from tests.support.agents import call, plain, react, text_of

SMALL = ContextManager(max_tokens=600)


def order(number: int) -> str:
    """Look up an order."""
    return f"Its parcel is PK{number + 7000}."


def turns(number):
    same_id = ToolCall("call_0", "order", json.dumps({"number": number}))
    return ModelReply(tool_calls=(same_id,)), f"Parcel PK{number + 7000}."


def talk(store, numbers, before_each=lambda: None):
    model = ScriptedModel(*(turn for number in numbers for turn in turns(number)))
    agent = react(model, order).with_state_store(store).with_context_manager(SMALL).build()
    executions = []
    for number in numbers:
        before_each()
        executions.append(agent.execute(f"Order {number}?", session_id="s").raise_for_status())
    return agent, model, executions


def as_a_new_process():
    LOCKS.recent = RecentSessions()


@pytest.fixture
def decoded(monkeypatch):
    lines, decode = [], loading.decode
    monkeypatch.setattr(loading, "decode", lambda *given: (lines.append(given), decode(*given))[1])
    return lines


def test_a_turn_reads_nothing_or_in_a_new_process_only_the_end(store, decoded):
    agent, _, executions = talk(store, range(100, 140))
    decoded.clear()
    store.append("s", "rating", 5)
    talk(store, [140])
    assert decoded == []

    agent.feedback(executions[0], False)
    agent.feedback(executions[-1], True)
    decoded.clear()
    as_a_new_process()
    talk(store, [141])
    assert agent.get_execution(executions[-1].id) == executions[-1]
    [listed] = store.list_sessions()
    assert 0 < len(decoded) < listed.records / 2

    assert agent.get_execution(executions[0].id) == executions[0]
    assert listed == loading.summary_of(store.log("s"), None)
    assert [run.feedback for run in listed.runs] == [False, *[None] * 38, True, None, None]
    assert len(agent.get_history("s")) == 42 * 4


def test_the_model_is_sent_the_same_whatever_is_kept_beside_the_log(tmp_path):
    def damage(change):
        path = tmp_path / "damaged/s/snapshot.json"
        return lambda: path.exists() and path.write_text(change(path.read_text()))

    ways = {
        "kept": lambda: None,
        "new process": as_a_new_process,
        "deleted": lambda: (tmp_path / "deleted/s/snapshot.json").unlink(missing_ok=True),
        "damaged": damage(lambda text: text.replace('"recent_from":', '"recent_from":1')),
    }
    seen = []
    for name, before_each in ways.items():
        store = JsonlStateStore(tmp_path / name)
        requests = talk(store, range(100, 120), before_each)[1].requests
        assert not any(history_fault(request.messages) for request in requests)
        sent = [(text_of(request), request.tools) for request in requests]  # new ids are random
        seen.append((sent, [record.type for record in store.read("s")]))
    assert "compacted" in seen[0][1] and seen[0][1].count("prompt_set") == 1
    assert seen[1:] == [seen[0]] * 3


def test_another_processs_turn_is_not_overlooked(durable_store):
    talk(durable_store, [100, 101, 102])
    with Child(lambda ready: (talk(durable_store, [103]), ready())):
        assert "PK7103" in text_of(talk(durable_store, [104])[1].requests[0])


def test_a_log_that_was_restored_or_damaged_counts_over_what_was_kept(tmp_path):
    store, log = JsonlStateStore(tmp_path), tmp_path / "s/records.jsonl"
    talk(store, range(100, 120))
    shutil.copy2(log, tmp_path / "backup")
    talk(store, [120])
    shutil.copy2(tmp_path / "backup", log)
    assert "PK7120" not in text_of(talk(store, [121])[1].requests[0])

    log.write_bytes(log.read_bytes().replace(b"prompt_set", b"prompt_sat"))
    with pytest.raises(AgentError, match="damaged at line 2"):
        talk(store, [122])


def test_a_deleted_session_begins_anew(store):
    talk(store, [100, 101, 102])
    store.delete("s")
    assert "PK7102" not in text_of(talk(store, [103])[1].requests[0])


def test_a_run_pauses_and_resumes_at_the_end_of_a_long_session(store):
    talk(store, range(100, 120))
    builder = plain(ScriptedModel(call("order", number=1), "Done."), order).with_state_store(store)
    agent = builder.with_policy(lambda _: Decision.ask("Sure?")).build()
    paused = agent.execute("Order 1?", session_id="s")
    as_a_new_process()
    assert agent.resume(paused.id, approve=[paused.pending[0].id]).status == "completed"


@pytest.mark.parametrize(
    ("code", "is_evidence"), [("PK7100", True), ("SUM4411", True), ("ZX9911", False)]
)
def test_what_a_compaction_kept_is_evidence_unless_it_was_refused(code, is_evidence):
    store = InMemoryStateStore()

    def shrink(messages, room):
        return [message for message in messages if "filler" not in message.content]

    def ask(task, *script):
        builder = react(ScriptedModel(*script), order).with_reflection_interval(0)
        builder = builder.with_context_manager(ContextManager(900, summarize=True, shrink=shrink))
        return builder.with_state_store(store).build().execute(task, session_id="s")

    ask("Order 100?", turns(100)[0], "It has a parcel.")
    assert ask("Its voucher?", *["It is ZX9911."] * 3).status == "low_confidence"
    ask("Say more.", "filler " * 400)
    ask("Thanks.", "The ticket is SUM4411.", "You are welcome.")
    assert sum(record.type == "compacted" for record in store.read("s")) == 1
    status = ask("The code again?", *[f"It is {code}."] * 3).status
    assert status == ("completed" if is_evidence else "low_confidence")
