import dataclasses
import threading

import pytest

from ai_sdk import AgentError, InMemoryStateStore
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, react

LAMP = call("price", item="lamp")


def shown(events):
    """The text that a consumer is left with."""
    text = ""
    for event in events:
        if event.type == "text_delta":
            text += event.text
        elif event.type == "text_retracted":
            assert text.endswith(event.text)
            text = text.removesuffix(event.text)
    return text


def test_events_are_ordered_and_frozen():
    events = list(react(ScriptedModel(LAMP, "It costs $149.50.")).build().stream("The lamp?"))
    assert [it.type for it in events] == [
        "run_started", "prompt_set",
        "model_started", "model_replied", "tool_started", "tool_finished", "step_scored",
        "model_started", "text_delta", "text_delta", "text_delta", "model_replied", "step_scored",
        "run_ended",
    ]  # fmt: skip
    assert {(it.run_id, it.parent_id) for it in events} == {(events[-1].execution.id, None)}
    with pytest.raises(dataclasses.FrozenInstanceError):
        events[0].run_id = "other"


@pytest.mark.parametrize(
    ("protocol", "reply"),
    [
        ("native", "<think>Hm.</think>Good day to you."),
        ("text", "Thought: Hm.\nFinal Answer: Good day to you."),
        ("json", '{"thought": "Hm.", "final_answer": "Good day to you."}'),
    ],
)
async def test_the_streamed_text_is_the_answer(protocol, reply):
    agent = plain(ScriptedModel(reply)).with_protocol(protocol).build()
    events = [event async for event in agent.astream("Hi")]
    assert shown(events) == events[-1].execution.final_output == "Good day to you."


def test_an_answer_that_the_gate_turns_back_is_retracted():
    model = ScriptedModel("It costs $99.", LAMP, "It costs $149.50.")
    events = list(react(model).with_reflection_interval(0).build().stream("The lamp?"))
    assert [it.text for it in events if it.type == "text_retracted"] == ["It costs $99."]
    assert shown(events) == "It costs $149.50."


def test_leaving_the_stream_cancels_the_run_before_its_next_tool():
    ran = []

    def send() -> None:
        """Send."""
        ran.append(True)

    agent = plain(ScriptedModel(call("send")), send).with_state_store(InMemoryStateStore()).build()
    for event in agent.stream("Go"):
        if event.type == "model_replied":
            break
    assert (agent.get_execution(event.run_id).status, ran) == ("cancelled", [])


def test_a_failed_stream_ends_with_the_execution_and_then_raises():
    events = []
    with pytest.raises(AgentError, match="down"):
        events.extend(plain(ScriptedModel(LAMP, AgentError("It is down."))).build().stream("Go"))
    assert events[-1].execution.status == "failed"


def test_a_handler_that_raises_fails_the_run():
    def handler(event):
        if event.type == "tool_finished":
            raise KeyError("oops")

    with pytest.raises(AgentError, match="oops") as raised:
        plain(ScriptedModel(LAMP)).build().execute("Go", on_event=handler)
    assert (raised.value.code, raised.value.execution.status) == ("event_handler", "failed")


def test_a_blocking_call_runs_its_handler_in_the_calling_thread():
    threads = set()
    agent = plain(ScriptedModel(LAMP, "Done.")).build()
    agent.execute("Go", on_event=lambda _: threads.add(threading.current_thread()))
    assert threads == {threading.current_thread()}
