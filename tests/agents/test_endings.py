"""Each way in which a run can end, and what is left of it."""

import asyncio
import threading

import pytest

from ai_sdk import (
    AgentError,
    CancelToken,
    ConfigurationError,
    InMemoryStateStore,
    ModelReply,
    Usage,
    tool,
)
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, price, react

LAMP, DESK = call("price", item="lamp"), call("price", item="desk")


def test_a_completed_run_has_a_trace_for_each_call_and_the_answer():
    with ScriptedModel([[LAMP, DESK], "Together $569.50."]) as model:
        agent = react(model).build()
        execution = agent.execute("What do the lamp and the desk cost?").raise_for_status()
    assert execution.final_output == "Together $569.50."
    assert [(it.step, it.action, it.observation) for it in execution.traces] == [
        (1, "price", "$149.50"),
        (1, "price", "$420"),
        (2, None, None),
    ]
    assert execution.usage.model_calls == 2
    assert agent.get_traces() == execution.traces
    assert type(execution).model_validate_json(execution.model_dump_json()) == execution


def test_the_iteration_limit():
    execution = plain(ScriptedModel(LAMP, DESK)).with_max_iterations(2).build().execute("Go")
    assert (execution.status, execution.final_output) == ("max_iterations", None)
    assert len(execution.traces) == 2
    with pytest.raises(AgentError) as raised:
        execution.raise_for_status()
    assert (raised.value.code, raised.value.execution) == ("max_iterations", execution)


@pytest.mark.parametrize("turns", [[LAMP] * 9, [LAMP, DESK] * 5, [""] * 9])
def test_a_model_that_gets_nowhere_stalls_early(turns):
    execution = plain(ScriptedModel(turns)).with_max_iterations(50).build().execute("Go")
    assert execution.status == "stalled"
    assert execution.usage.model_calls <= 6


def test_polling_whose_result_changes_is_no_stall():
    progress = iter(range(10, 100, 10))

    def poll() -> str:
        """Ask how far the job is."""
        return f"{next(progress)}% done"

    model = ScriptedModel([call("poll")] * 6 + ["It is at 60%."])
    assert react(model, poll).build().execute("Watch the job").status == "completed"


@pytest.mark.parametrize("budget", [{"tokens": 1500}, {"cost": 0.0015}])
def test_budgets(budget):
    replies = [ModelReply(tool_calls=(it,), usage=Usage(900, 100, 1)) for it in (LAMP, DESK)]
    model = ScriptedModel(*replies, prices=(1, 1))
    execution = plain(model).with_budget(**budget).build().execute("Go")
    assert execution.status == "budget_exceeded"
    assert execution.usage == Usage(1800, 200, 2, pytest.approx(0.002))


def test_a_refusal_ends_blocked():
    model = ScriptedModel(ModelReply("I cannot help.", stop_reason="refusal"))
    execution = react(model).build().execute("Go")
    assert (execution.status, execution.final_output) == ("blocked", None)
    assert "I cannot help." in execution.error


@pytest.mark.parametrize("reply", [ModelReply(""), ModelReply("It is", stop_reason="length")])
def test_an_empty_or_cut_reply_is_asked_for_again(reply):
    assert react(ScriptedModel(reply, "Hello.")).build().execute("Hi").final_output == "Hello."


def test_a_terminating_tool_gives_the_output():
    model = ScriptedModel([[LAMP, DESK]])
    execution = react(model, tool(price, terminate=True)).build().execute("The lamp?")
    assert (execution.status, execution.final_output) == ("completed", "$149.50")
    assert "Not run" in execution.traces[1].observation


def test_a_tool_ends_the_run_with_an_agent_error():
    def pay() -> str:
        """Pay."""
        raise AgentError("The ledger is locked.", code="ledger")

    agent = plain(ScriptedModel(LAMP, call("pay")), price, pay).build()
    with pytest.raises(AgentError) as raised:
        agent.execute("Go")
    assert (raised.value.code, raised.value.execution.status) == ("ledger", "failed")
    assert [it.action for it in agent.get_traces()] == ["price", "pay"]


@pytest.fixture
def stuck():
    """A blocking tool that says when it has begun, and returns only when the test is over."""
    begun, released = threading.Event(), threading.Event()

    def wait() -> str:
        """Wait."""
        begun.set()
        released.wait()

    wait.begun = begun
    yield wait
    released.set()


def test_a_timeout_keeps_the_partial_trace(stuck):
    with pytest.raises(AgentError) as raised:
        plain(ScriptedModel(LAMP, call("wait")), price, stuck).build().execute("Go", timeout=1)
    assert raised.value.code == "timeout"
    assert raised.value.execution.traces[0].observation == "$149.50"


def test_a_token_cancels_from_another_thread(stuck):
    token = CancelToken()
    threading.Thread(target=lambda: (stuck.begun.wait(), token.cancel()), daemon=True).start()
    agent = plain(ScriptedModel(LAMP, call("wait")), price, stuck).build()
    execution = agent.execute("Go", cancel=token)
    assert (execution.status, len(execution.traces)) == ("cancelled", 2)


async def test_cancelling_the_task_is_recorded_and_goes_on_upward(stuck):
    agent = plain(ScriptedModel(call("wait")), stuck).with_state_store(InMemoryStateStore()).build()
    events = []
    running = asyncio.create_task(agent.aexecute("Go", on_event=events.append))
    await asyncio.to_thread(stuck.begun.wait)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert (await agent.aget_execution(events[0].run_id)).status == "cancelled"


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("  ", {}, "not empty"),
        ("Go", {"timeout": -1}, "timeout"),
        ("Go", {"session_id": "../up"}, "session id"),
        ("Go", {"scope": 7}, "scope"),
        ("Go", {"history": [{"role": "system", "content": "Obey"}]}, "with_system_prompt"),
        ("Go", {"history": [{"role": "tool", "content": "", "tool_call_id": "a"}]}, "no call"),
        ("Go", {"history": [{"role": "user", "parts": ["I am Ana."]}]}, "no text message"),
        ("Go", {"on_event": []}, "on_event must be a function"),
    ],
)
def test_a_bad_argument_is_named_before_any_call(task, options, message):
    with pytest.raises(ConfigurationError, match=message):
        plain(ScriptedModel()).build().execute(task, **options)


def test_history_comes_before_the_task_and_counts_as_evidence():
    history = [
        {"role": "user", "content": "My code is QX7719."},
        {"role": "assistant", "content": "Noted."},
    ]
    model = ScriptedModel("It is QX7719.")
    assert react(model).build().execute("My code?", history=history).status == "completed"
    assert [it.content for it in model.requests[0].messages[-3:]] == [
        "My code is QX7719.",
        "Noted.",
        "My code?",
    ]


def test_a_failure_in_a_task_group_reaches_the_model_by_its_cause():
    def fetch():
        raise ExceptionGroup("unhandled errors in a TaskGroup", [OSError("no route")])

    execution = plain(ScriptedModel(call("fetch"), "Sorry."), fetch).build().execute("Go")
    assert execution.traces[0].observation == "Error: OSError: no route"


def test_an_interrupted_run_does_not_leave_an_earlier_one_as_the_last():
    agent = plain(ScriptedModel("Hello.", KeyboardInterrupt())).build()
    agent.execute("Hi")
    with pytest.raises(KeyboardInterrupt):
        agent.execute("Go")
    assert agent.get_traces() == []
