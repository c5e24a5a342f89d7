import asyncio
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from ai_sdk import ModelBackend, ModelReply, ToolContext, tool
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, react


class Echo(ModelBackend):
    """Looks up the task, and answers with the result, each after a random wait."""

    def __init__(self):
        self.random = random.Random(0)

    async def complete(self, request, on_text=None):
        await asyncio.sleep(self.random.random() / 50)
        last = request.messages[-1]
        if last.role == "tool":
            return ModelReply(last.content)
        return ModelReply(tool_calls=(call("look_up", key=last.content),))


def look_up(key: str, context: ToolContext) -> str:
    """Look a key up."""
    return f"{key} of {context.scope} with {context.deps}"


async def test_200_runs_of_one_agent_do_not_mix():
    agent = react(Echo(), look_up).build()

    async def run(n):
        events = []
        options = {"scope": f"user-{n}", "deps": f"deps-{n}", "on_event": events.append}
        execution = await agent.aexecute(f"key-{n}", **options)
        await asyncio.sleep(0.01)
        assert execution.final_output == f"key-{n} of user-{n} with deps-{n}"
        assert {it.run_id for it in events} == {execution.id}
        assert agent.get_traces() == execution.traces
        return execution.id

    assert len(set(await asyncio.gather(*map(run, range(200))))) == 200


def test_each_thread_sees_its_own_last_run():
    agent, all_done = react(Echo(), look_up).build(), threading.Barrier(8)

    def run(key):
        agent.execute(key)
        all_done.wait()
        return agent.get_traces()[0].action_input["key"]

    with ThreadPoolExecutor(8) as pool:
        assert "".join(pool.map(run, "abcdefgh")) == "abcdefgh"
    assert agent.get_traces() == []


async def test_the_blocking_call_works_inside_a_running_loop():
    agent = react(Echo(), look_up).build()
    assert agent.execute("key").status == "completed"
    assert [*agent.stream("key")][-1].execution.status == "completed"


def test_a_tool_may_make_a_blocking_call_to_another_agent():
    inner = react(Echo(), look_up).build()

    async def ask() -> str:
        """Ask."""
        return inner.execute("key").final_output

    execution = plain(ScriptedModel(call("ask"), "Done."), ask).build().execute("Go")
    assert execution.traces[0].observation == "key of None with None"


def test_parallel_calls_run_together_and_their_results_keep_their_order():
    meeting = threading.Barrier(3, timeout=20)

    @tool(parallel=True)
    def meet(name: str) -> str:
        """Wait for the others."""
        meeting.wait()
        return name

    model = ScriptedModel([[call("meet", name=it) for it in "abc"], "Done."])
    plain(model, meet).build().execute("Go")
    assert [it.content for it in model.requests[1].messages[-3:]] == ["a", "b", "c"]


def test_other_calls_run_one_after_another():
    order = []

    async def work(name: str) -> None:
        """Work."""
        order.append(name)
        await asyncio.sleep(0.01)
        order.append(name)

    model = ScriptedModel([[call("work", name=it) for it in "ab"], "Done."])
    plain(model, work).build().execute("Go")
    assert order == ["a", "a", "b", "b"]
