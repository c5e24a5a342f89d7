import threading
import uuid

import pytest
from pydantic import BaseModel, Field, field_validator

from ai_sdk import InMemoryStateStore, ModelReply, ToolContext, tool
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain


class Report(BaseModel):
    title: str
    points: list[str]


def of_type(events, kind):
    return [event for event in events if event.type == kind]


def test_a_typed_answer_streams_as_it_grows():
    model = ScriptedModel('{"title": "Two small lamps", "points": ["one", "two"]}')
    events = list(plain(model).with_output_type(Report).build().stream("Go"))
    outputs = [event.output for event in of_type(events, "output_delta")]
    assert any(output.get("title", "").strip() == "Two small" for output in outputs)
    assert outputs[-1] == events[-1].execution.final_output.model_dump()


def test_thinking_is_passed_on_as_the_guardrails_leave_it():
    model = ScriptedModel(ModelReply("Hello.", thinking="A secret plan."))
    agent = plain(model).with_guardrails(lambda text: text.replace("secret", "*")).build()
    assert [event.text for event in of_type(agent.stream("Go"), "thinking_delta")] == ["A * plan."]


def test_progress_is_heard_while_the_tool_runs_and_before_its_result():
    heard, events = threading.Event(), []

    def index(context: ToolContext) -> str:
        """Index."""
        context.report("Begun")
        assert heard.wait(10)
        for number in range(100):
            context.report(str(number))
        return "Indexed."

    def listen(event):
        events.append(event)
        if event.type == "tool_progress":
            heard.set()

    model = ScriptedModel(call("index"), "Done.")
    plain(model, index).build().execute("Go", on_event=listen)
    *reports, result = [e for e in events if e.type in ("tool_progress", "tool_finished")]
    assert [report.text for report in reports] == ["Begun", *map(str, range(100))]
    assert (result.observation, result.call_id) == ("Indexed.", reports[0].call_id)


@pytest.mark.parametrize("by_tool", [False, True])
def test_validators_run_once_off_the_loop_and_the_stored_output_is_the_returned(by_tool):
    threads = []

    class Ticket(BaseModel):
        id: uuid.UUID = Field(default_factory=uuid.uuid4)
        title: str

        @field_validator("title")
        @classmethod
        def mark(cls, title):
            threads.append(threading.current_thread().name)
            return f"[new] {title}"

    text = '{"title": "Lamp"}'
    finish = tool(lambda: text, name="finish", description="Finish.", terminate=True)
    builder = plain(ScriptedModel(call("finish") if by_tool else text), finish)
    agent = builder.with_output_type(Ticket).with_state_store(InMemoryStateStore()).build()
    execution = agent.execute("Go")
    assert len(threads) == 1 and "loop" not in threads[0]
    assert agent.get_execution(execution.id).final_output == execution.final_output
    assert agent.resume(execution.id).final_output == execution.final_output
