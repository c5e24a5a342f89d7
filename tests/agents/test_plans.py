import asyncio

import pytest

from ai_sdk import (
    Attachment,
    ConfigurationError,
    Decision,
    InMemoryStateStore,
    MemoryManager,
    ModelBackend,
    ModelReply,
    PlanExecuteAgentBuilder,
    PlanStep,
    ReflectionEngine,
)
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, price, text_of, verdict


class Team(ModelBackend):
    """The planner plays a script. A step's task is an item to price, or "add"."""

    def __init__(self, *planner_turns):
        self.planner, self.briefs = ScriptedModel(list(planner_turns)), []

    async def complete(self, request, on_text=None):
        last = request.messages[-1]
        if any(it.name == "execute_plan" for it in request.tools):
            return await self.planner.complete(request)
        if last.role == "tool":
            refused = last.content.startswith("Error")
            return ModelReply(last.content, stop_reason="refusal" if refused else "end")
        self.briefs.append(last.content)
        task = last.content.rpartition(" ")[2]
        return (
            ModelReply("$569.50") if task == "add" else ModelReply("", (call("price", item=task),))
        )


def step(task, *depends_on, **fields):
    return {"id": task, "task": task, "depends_on": depends_on, **fields}


def plan(*steps):
    return call("execute_plan", steps=steps)


def planner(model, tool=price):
    builder = PlanExecuteAgentBuilder("planner").with_model(model).with_tools(tool)
    return builder.with_reflection_interval(0)


def states(execution):
    return {it.id: it.status for it in execution.plan.steps}


BOTH = step("lamp"), step("desk"), step("add", "lamp", "desk")


def test_independent_steps_run_together_and_see_only_what_they_need():
    both_began = asyncio.Barrier(2)

    async def slow_price(item: str) -> str:
        """Look up a price."""
        await asyncio.wait_for(both_began.wait(), 20)
        return price(item)

    slow_price.__name__ = "price"
    team = Team(plan(*BOTH), "$569.50")
    execution = planner(team, slow_price).build().execute("Price both")
    assert (execution.status, execution.final_output) == ("completed", "$569.50")
    assert [it.output for it in execution.plan.steps] == ["$149.50", "$420", "$569.50"]
    assert ["$420" in brief for brief in team.briefs] == [False, False, True]
    assert {it.execution_id for it in execution.plan.steps} == {it.id for it in execution.children}


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ((step("a", "b"), step("b", "a")), "cycle"),
        ((step("a", "z"),), "unknown step 'z'"),
        ((step("a", tools=["web"]),), "unknown tool 'web'"),
        ((step("a"), step("b", after=["a"])), "a step has no 'after'"),
        ((step("a"), step("a")), "2 steps have the id"),
    ],
)
def test_an_invalid_plan_goes_back_to_its_author(steps, fault):
    team = Team(plan(*steps), plan(step("lamp")), "$149.50")
    execution = planner(team).build().execute("Go")
    assert fault in execution.traces[0].observation
    assert (execution.status, len(execution.children)) == ("completed", 1)
    with pytest.raises(ConfigurationError, match=fault):
        planner(team).with_plan(steps).build()


def test_a_failed_step_replans_the_rest_and_keeps_finished_work():
    first = plan(step("lamp"), step("table", "lamp"), step("add", "lamp", "table"))
    team = Team(first, plan(*BOTH), "$569.50")
    execution = planner(team).build().execute("Price both")
    assert (execution.status, execution.plan.replans) == ("completed", 1)
    assert states(execution) == dict.fromkeys(("lamp", "desk", "add"), "completed")
    assert sum(brief.endswith("lamp") for brief in team.briefs) == 1


def test_a_step_sees_the_attachments_of_the_task():
    model, photo = ScriptedModel("A lamp.", "A lamp."), Attachment(b"png", "image/png")
    agent = planner(model).with_plan([step("Describe it")]).build()
    assert agent.execute("What is this?", attachments=[photo]).status == "completed"
    assert model.requests[0].messages[-1].attachments == (photo,)


def test_replans_have_a_limit():
    team = Team(plan(step("table")), plan(step("chair"), step("add", "chair")))
    execution = planner(team).with_max_replans(1).build().execute("Go")
    assert execution.status == "max_iterations"
    assert states(execution) == {"chair": "failed", "add": "skipped"}


def test_an_answer_in_place_of_a_failed_steps_result_does_not_pass():
    team = Team(plan(step("table")), *["It costs $80."] * 3)
    assert planner(team).build().execute("Price the table").status == "low_confidence"


def test_a_reflection_can_ask_for_a_new_plan():
    doubt = verdict("needs_improvement", 0.4, ["The desk was meant."], should_replan=True)
    judge = ReflectionEngine(ScriptedModel([doubt] + [verdict()] * 9))
    team = Team(plan(step("lamp")), plan(step("desk")), "$420")
    builder = planner(team).with_reflection_engine(judge).with_reflection_interval(1)
    execution = builder.build().execute("Price it")
    assert "The desk was meant." in text_of(team.planner.requests[1])
    assert (execution.final_output, states(execution)) == ("$420", {"desk": "completed"})


def test_a_supplied_plan_waits_for_approval():
    team = Team("$149.50")
    builder = planner(team).with_plan([PlanStep(id="lamp", task="lamp")]).with_plan_approval()
    agent = builder.with_state_store(InMemoryStateStore()).build()
    paused = agent.execute("Go")
    assert (paused.status, team.briefs) == ("paused", [])
    assert paused.pending[0].arguments == {"steps": [{"id": "lamp", "task": "lamp"}]}
    done = agent.resume(paused.session_id, approve=[paused.pending[0].id])
    assert (done.final_output, states(done)) == ("$149.50", {"lamp": "completed"})


def test_a_step_pauses_for_the_policy_while_the_others_finish():
    def policy(request):
        return Decision.ask() if request.arguments["item"] == "desk" else Decision.allow()

    team = Team(plan(*BOTH), "$569.50")
    agent = planner(team).with_policy(policy).with_state_store(InMemoryStateStore()).build()
    paused = agent.execute("Go")
    assert states(paused) == {"lamp": "completed", "desk": "paused", "add": "pending"}
    done = agent.resume(paused.session_id, approve=[paused.pending[0].id])
    assert (done.status, len(team.briefs)) == ("completed", 3)


def test_plans_are_remembered_and_recalled(tmp_path):
    team = Team(plan(*BOTH), "$569.50", plan(*BOTH), "$569.50")
    memory = MemoryManager("planner", path=tmp_path)
    agent = planner(team).with_memory_manager(memory).build()
    first = agent.execute("What do the lamp and the desk cost together?")
    second = agent.execute("What do the desk and the lamp cost together?")
    memory.close()
    assert [it.id for it in second.recalled] == [first.id]
    shown = [it for message in team.planner.requests[2].messages for it in message.tool_calls]
    assert [it.name for it in shown] == ["execute_plan"]


def test_results_reach_the_planner_in_plan_order():
    desk_is_done = asyncio.Event()

    async def slow_price(item: str) -> str:
        """Look up a price."""
        if item == "lamp":
            await desk_is_done.wait()
        return price(item)

    def note_end(event):
        if event.type == "run_ended":
            desk_is_done.set()

    slow_price.__name__ = "price"
    agent = planner(Team(plan(step("lamp"), step("desk")), "Done."), slow_price).build()
    execution = asyncio.run(agent.aexecute("Price both", on_event=note_end))
    assert execution.traces[0].observation == "lamp: $149.50\ndesk: $420"
