import threading

import pytest

from ai_sdk import (
    Block,
    ConfigurationError,
    Decision,
    Guardrail,
    Inbox,
    JsonlStateStore,
    Tool,
)
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, files_text, plain, price, text_of

PLACE = {"type": "object", "properties": {"hint": {"type": "string"}}}
locate = Tool("locate", "Ask the browser where the user is.", None, parameters=PLACE)


def asking(request):
    if request.arguments.get("amount", 0) > 1000:
        return Decision.deny("Too much.")
    return Decision.ask("Pay this?") if request.tool == "pay" else Decision.allow()


@pytest.fixture
def paid():
    return []


@pytest.fixture
def desk(paid, tmp_path):
    def pay(amount: int) -> str:
        """Pay an amount."""
        paid.append(amount)
        return "Paid."

    def builder(model):
        stored = plain(model, pay, price, locate).with_state_store(JsonlStateStore(tmp_path))
        return stored.with_policy(asking)

    return builder


def test_a_call_runs_with_edited_arguments_and_the_model_is_told(desk, paid):
    model = ScriptedModel(call("pay", amount=500), "Done.")
    paused = desk(model).build().execute("Go")
    approve = {paused.pending[0].id: {"amount": "50"}}
    execution = desk(model).build().resume(paused.id, approve=approve)
    assert (paid, execution.traces[0].action_input) == ([50], {"amount": "50"})
    assert '{"amount": "50"}' in model.requests[1].messages[-1].content
    assert desk(model).build().resume(paused.id, approve=approve).status == "completed"
    with pytest.raises(ConfigurationError, match="otherwise"):
        desk(model).build().resume(paused.id, approve={paused.pending[0].id: {"amount": 1}})


@pytest.mark.parametrize("edit", [{"amount": "many"}, {}, False, {"amount": object()}])
def test_a_faulty_edit_is_refused_and_the_call_stays_pending(desk, paid, edit):
    agent = desk(ScriptedModel(call("pay", amount=500))).build()
    paused = agent.execute("Go")
    with pytest.raises(ConfigurationError):
        agent.resume(paused.session_id, approve={paused.pending[0].id: edit})
    assert (paid, agent.get_execution(paused.id).pending) == ([], paused.pending)


def test_the_policy_can_deny_an_edit(desk, paid):
    agent = desk(ScriptedModel(call("pay", amount=500), "I could not.")).build()
    paused = agent.execute("Go")
    execution = agent.resume(paused.id, approve={paused.pending[0].id: {"amount": 5000}})
    assert (paid, execution.traces[0].outcome) == ([], "denied")


def test_external_calls_wait_together_and_keep_their_order(desk):
    calls = [call("locate", hint="a"), call("locate", hint="b"), call("price", item="lamp")]
    model = ScriptedModel(calls, "Done.")
    paused = desk(model).build().execute("Go")
    first, second = paused.pending
    assert (paused.status, first.kind, second.arguments) == ("paused", "result", {"hint": "b"})
    half = desk(model).build().resume(paused.id, results={second.id: {"city": "Oslo"}})
    assert (half.pending, half.traces[2].observation) == ([first], None)
    execution = desk(model).build().resume(paused.id, deny={first.id: "No permission."})
    assert [trace.outcome for trace in execution.traces[:3]] == ["denied", "ok", "ok"]
    assert "Oslo" in text_of(model.requests[1])


def test_an_external_call_can_need_approval_first(desk):
    model = ScriptedModel(call("locate", hint="a"), "Done.")
    agent = desk(model).with_policy(lambda request: Decision.ask("May I?")).build()
    paused = agent.execute("Go")
    with pytest.raises(ConfigurationError, match="approve="):
        agent.resume(paused.id, results={paused.pending[0].id: "Oslo"})
    (waiting,) = agent.resume(paused.id, approve={paused.pending[0].id: {"hint": "b"}}).pending
    assert (waiting.kind, waiting.arguments) == ("result", {"hint": "b"})
    with pytest.raises(ConfigurationError, match="results="):
        agent.resume(paused.id, approve=waiting.id)
    assert agent.resume(paused.id, results={waiting.id: "Oslo"}).traces[0].observation == "Oslo"


def test_a_blocked_external_result_never_reaches_the_log(desk, tmp_path):
    guardrail = Guardrail(lambda text: Block("No.") if "Oslo" in text else None)
    agent = desk(ScriptedModel(call("locate"))).with_guardrails(guardrail).build()
    paused = agent.execute("Go")
    assert agent.resume(paused.id, results={paused.pending[0].id: "Oslo"}).status == "blocked"
    assert "Oslo" not in files_text(tmp_path)


def test_an_external_tool_needs_a_store():
    execution = plain(ScriptedModel(call("locate"), "No."), locate).build().execute("Go")
    assert "state store" in execution.traces[0].observation


def test_a_new_task_closes_an_external_call_as_unknown(desk):
    agent = desk(ScriptedModel(call("locate"), "Hello.")).build()
    paused = agent.execute("Go", session_id="s")
    agent.execute("Never mind", session_id="s")
    assert agent.get_execution(paused.id).traces[0].outcome == "unknown"


def test_stream_resume_yields_the_rest_and_always_an_end(desk):
    agent = desk(ScriptedModel(call("pay", amount=5), "Done.")).build()
    paused = agent.execute("Go")
    events = list(agent.stream_resume(paused.id, approve=paused.pending[0].id))
    assert [event.type for event in events[:2]] == ["run_resumed", "approval_decided"]
    (again,) = agent.stream_resume(paused.session_id)
    assert events[-1].execution.final_output == again.execution.final_output == "Done."


def test_only_the_last_run_of_a_session_is_resumed_by_its_id(desk):
    agent = desk(ScriptedModel("One.", "Two.", "Three.")).build()
    first, _ = (agent.execute("Go", session_id="a.b") for _ in range(2))
    with pytest.raises(ConfigurationError, match="not the last run"):
        agent.resume(first.id)
    agent.execute("Go", session_id=first.id)  # a session may have any name
    assert agent.resume(first.id).final_output == "Three."


def test_a_message_sent_during_a_call_is_in_the_next_request():
    inbox = Inbox()

    def work() -> str:
        """Work."""
        sender = threading.Thread(target=inbox.send, args=["In euros, please."])
        sender.start()
        sender.join()
        return "Worked."

    model = ScriptedModel(call("work"), "Done.")
    plain(model, work).build().execute("Go", inbox=inbox)
    assert [m.content for m in model.requests[1].messages[-2:]] == ["Worked.", "In euros, please."]


def test_an_answer_is_set_aside_for_a_message_that_came_meanwhile():
    inbox = Inbox()
    model = ScriptedModel(lambda request: inbox.send("In Dutch.") or "Hello.", "Hallo.")
    events = list(plain(model).build().stream("Greet me", inbox=inbox))
    assert [event.text for event in events if event.type == "text_retracted"] == ["Hello."]
    assert events[-1].execution.final_output == "Hallo."


def test_a_run_without_steps_left_for_a_message_does_not_complete():
    inbox = Inbox()
    model = ScriptedModel(lambda request: inbox.send("In Dutch.") or "Hello.")
    execution = plain(model).with_max_iterations(1).build().execute("Greet me", inbox=inbox)
    assert execution.status == "max_iterations"


def test_a_message_meets_the_input_guardrails():
    inbox = Inbox()
    inbox.send("My pin is 1234.")
    model = ScriptedModel("Hello.")
    builder = plain(model).with_guardrails(lambda text: text.replace("1234", "****"))
    builder.build().execute("Go", inbox=inbox)
    assert "My pin is ****." in text_of(model.requests[0])
    with pytest.raises(ConfigurationError):
        inbox.send(" ")
