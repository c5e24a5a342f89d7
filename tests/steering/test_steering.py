"""A model that has lost its way is told which look-up is due, in any style of tool."""

import json
import re

import pytest

from ai_sdk import (
    Decision,
    InMemoryStateStore,
    PlanExecuteAgentBuilder,
    ReflectionEngine,
    Tool,
    ToolError,
)
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, react, verdict

TASK = "What is the harvest of the orchard where Mira Holt works?"
STYLES = {
    "labels": ("orchard: Redfield", "plot: P17, owner: Ada Finch", "harvest: 420 kg"),
    "json": ({"orchard": "Redfield"}, {"owner": "Ada Finch", "plot_id": "P17"}, {"harvest": 420}),
    "prose": ("Mira Holt is employed at Redfield.", "Redfield lies on plot P17.", "420 kg"),
    "bare": ("Redfield", "P17", "420 kg"),
}


def orchard_tools(style="labels"):
    def reply(given, wanted, position):
        if given != wanted:
            raise ToolError(f"No {given} was found.")
        return STYLES[style][position]

    def get_worker(name: str):
        """The orchard that employs someone."""
        return reply(name, "Mira Holt", 0)

    def get_orchard(orchard: str):
        """An orchard's plot and owner."""
        return reply(orchard, "Redfield", 1)

    def get_plot(plot_id: str):
        """A plot's harvest."""
        return reply(plot_id, "P17", 2)

    def sell_plot(plot_id: str):
        """Sell a plot with its harvest."""

    return sell_plot, get_plot, get_orchard, get_worker


def obedient(request):
    told = request.messages[-1].content
    if found := re.search(r"Now call (\w+) with (\{.*\})", told):
        return call(found[1], **json.loads(found[2]))
    return "420 kg" if "420" in told else "I give up."


def agent(*turns, style="labels"):
    model = ScriptedModel(*turns, *[obedient] * 9)
    judge = ReflectionEngine(ScriptedModel([verdict("invalid", 0)] * 9))
    return model, react(model, *orchard_tools(style)).with_steering().with_reflection_engine(judge)


def actions(execution):
    return [it.action for it in execution.traces if it.action]


@pytest.mark.parametrize("style", STYLES)
def test_a_model_that_skips_a_hop_is_led_to_the_answer(style):
    _, builder = agent(call("get_plot", plot_id="Mira Holt"), style=style)
    execution = builder.build().execute(TASK)
    assert actions(execution) == ["get_plot", "get_worker", "get_orchard", "get_plot"]
    assert (execution.status, execution.final_output) == ("completed", "420 kg")
    assert len(execution.reflections) == 1


def test_it_is_asked_for_the_answer_before_its_last_step():
    model, builder = agent(call("get_plot", plot_id="Mira Holt"))
    builder.with_max_iterations(3).build().execute(TASK)
    told = model.requests[2].messages[-1].content
    assert "Now answer" in told


def test_a_direction_that_was_ignored_is_worded_anew():
    model, builder = agent(*[call("get_plot", plot_id="Mira Holt")] * 2)
    builder.build().execute(TASK)
    first, second = (it.messages[-1].content.splitlines()[-1] for it in model.requests[1:3])
    assert first != second
    assert "get_worker" in first and "get_worker" in second


@pytest.mark.parametrize(
    ("first", "configured"),
    [
        (call("get_worker", name="Mira Holt"), lambda it: it),
        (call("get_plot", plot_id="Mira Holt"), lambda it: it.with_steering(False)),
        (
            call("get_worker", name="Mira Holt"),
            lambda it: it.with_policy(lambda _: Decision.deny("Private.")),
        ),
    ],
    ids=["on its way", "steering off", "denied"],
)
def test_it_is_left_alone(first, configured):
    model, builder = agent(first)
    configured(builder).with_confidence_threshold(0).build().execute(TASK)
    assert "Now " not in model.requests[1].messages[-1].content


HALF_WAY = call("get_worker", name="Mira Holt"), call("get_orchard", orchard="Redfield")


@pytest.mark.parametrize("answer", ["P17", "The plot is P17."])
def test_an_answer_that_stops_at_the_next_key_is_sent_on(answer):
    _, builder = agent(*HALF_WAY, answer)
    execution = builder.build().execute(TASK)
    assert "before looking up" in " ".join(execution.traces[2].doubts)
    assert (execution.status, execution.final_output) == ("completed", "420 kg")


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("Which plot does Mira Holt work on?", "P17"),
        ("Which plot does Mira Holt harvest?", "P17"),
        ("Which owner does Mira Holt harvest for?", "Ada Finch, of P17."),
    ],
)
def test_a_key_may_be_the_answer(task, answer):
    _, builder = agent(*HALF_WAY, answer)
    execution = builder.build().execute(task)
    assert (execution.final_output, execution.reflections) == (answer, [])


@pytest.mark.parametrize(
    "stray", [call("get_worker", plot_id="P17"), call("get_orchard", orchard="P17")]
)
def test_a_stray_call_after_the_last_hop_does_not_cost_the_answer(stray):
    _, builder = agent(*HALF_WAY, call("get_plot", plot_id="P17"), stray, "420 kg")
    execution = builder.build().execute(TASK)
    assert (execution.status, len(execution.traces)) == ("completed", 5)


def test_a_run_is_resumed_by_an_agent_that_lacks_a_tool_which_failed():
    store = InMemoryStateStore()
    _, builder = agent(call("get_worker", name="Nobody"), call("sell_plot", plot_id="P17"))
    builder = builder.with_policy(
        lambda it: Decision.ask("Sell?") if it.tool == "sell_plot" else Decision.allow()
    )
    paused = builder.with_state_store(store).build().execute(TASK)
    model = ScriptedModel("It is sold.")
    later = react(model, orchard_tools()[0]).with_state_store(store).build()
    assert later.resume(paused.session_id, approve=[paused.pending[0].id]).status == "completed"


def test_the_judge_hears_of_grave_doubts_but_not_of_slight_ones():
    judge = ScriptedModel([verdict()] * 9)
    _, builder = agent(call("get_plot", plot_id="Mira Holt"))
    builder = builder.with_reflection_engine(ReflectionEngine(judge)).with_reflection_interval(1)
    execution = builder.build().execute(TASK)
    assert "got nowhere" in " ".join(execution.traces[1].doubts)
    first, second = (it.messages[-1].content for it in judge.requests[:2])
    assert "The call to get_plot failed." in first
    assert "got nowhere" not in second


TWO_QUESTIONS = "What is the harvest of plot P17? What is the harvest of plot P18?"


def get_plot(plot_id: str):
    """A plot's harvest."""
    return {"P17": "harvest: 420 kg", "P18": "harvest: 310 kg"}[plot_id]


def test_a_plans_step_is_steered_to_its_own_subject_only():
    model = ScriptedModel(call("get_harvest"), obedient, "420 kg", "420 kg")
    planner = PlanExecuteAgentBuilder("planner").with_model(model).with_tools(get_plot)
    planner = planner.with_steering().with_plan(
        [{"id": "step1", "task": "What is the harvest of plot P17?"}]
    )
    judge = ReflectionEngine(ScriptedModel(verdict("invalid", 0, should_replan=True)))
    execution = planner.with_reflection_engine(judge).build().execute(TWO_QUESTIONS)
    (child,) = execution.children
    assert not execution.traces[0].doubts
    assert (child.status, child.traces[1].action_input) == ("completed", {"plot_id": "P17"})


def test_giving_up_before_any_look_up_is_not_accepted():
    _, builder = agent("The harvest is unknown.")
    execution = builder.build().execute(TASK)
    assert (execution.status, execution.final_output) == ("completed", "420 kg")


def test_giving_up_after_one_came_up_empty_is():
    _, builder = agent(call("get_worker", name="Ann Roe"), "Ann Roe was not found.")
    execution = builder.build().execute(TASK.replace("Mira Holt", "Ann Roe"))
    assert (execution.status, len(execution.traces)) == ("completed", 2)


def fussy_agent(*turns):
    def get_plot(plot_id: str):
        """A plot's harvest."""
        raise ToolError("The id must be in lower case.")

    model = ScriptedModel(*turns)
    judge = ReflectionEngine(ScriptedModel([verdict("invalid", 0)] * 9))
    return model, react(model, get_plot).with_steering().with_reflection_engine(judge).build()


def test_a_refused_value_is_to_be_mended():
    model, fussy = fussy_agent(*[call("get_plot", plot_id="P17")] * 2, *["It was not found."] * 3)
    fussy.execute("What is the harvest of plot P17?")
    assert "Call get_plot again" in model.requests[1].messages[-1].content


@pytest.mark.parametrize("answer", ["Mira Holt", 'Action Input: {"name": "Mira Holt"}'])
def test_an_answer_that_only_gives_the_subject_back_is_not_accepted(answer):
    _, builder = agent(answer)
    assert builder.build().execute(TASK).final_output == "420 kg"


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("Who has the longer name, Mira Holt or Al Roe?", "Mira Holt"),
        ("Who is Mira Holt?", "Do you mean Mira Holt, the singer?"),
        ("Repeat the words Mira Holt.", "Mira Holt"),
    ],
)
def test_the_subject_may_be_the_answer(task, answer):
    _, builder = agent(answer)
    execution = builder.build().execute(task)
    assert (execution.final_output, execution.reflections) == (answer, [])


def test_a_run_that_repeats_its_only_tool_is_asked_for_the_answer():
    def add(a: int, b: int):
        """Add two numbers."""
        return a + b

    model = ScriptedModel(*[call("add", a=200, b=220)] * 2, "420")
    judge = ReflectionEngine(ScriptedModel(verdict()))
    react(model, add).with_steering().with_reflection_engine(judge).build().execute(
        "Add 200 and 220."
    )
    assert "Now answer" in model.requests[2].messages[-1].content


@pytest.mark.parametrize(("protocol", "is_steered"), [("native", False), ("text", True)])
def test_it_is_on_by_default_only_in_the_written_protocols(protocol, is_steered):
    wrong = 'Action: get_plot\nAction Input: {"plot_id": "Mira Holt"}'
    first = wrong if protocol == "text" else call("get_plot", plot_id="Mira Holt")
    model = ScriptedModel(first, "Final Answer: I cannot tell.")
    builder = react(model, *orchard_tools()).with_protocol(protocol).with_reflection_interval(0)
    builder.with_confidence_threshold(0).build().execute(TASK)
    assert ("Now look up Mira Holt" in model.requests[1].messages[-1].content) is is_steered


def test_it_points_neither_at_an_unrelated_tool_nor_at_one_with_an_effect():
    weather = Tool("weather", "The weather in a city.", lambda city: "", side_effect=False)
    release = Tool("get_release", "Get a project's release.", lambda project: "", side_effect=True)
    model = ScriptedModel(*["The latest release of FastAPI is 0.115."] * 3)
    builder = react(model, weather, release).with_steering().with_reflection_interval(0)
    builder.build().execute("What is the latest release of the project FastAPI?")
    assert not any("Now " in request.messages[-1].content for request in model.requests)


def test_a_piece_of_work_is_not_steered_to_a_look_up():
    sell = Tool("sell_plot", "Sell a plot.", lambda plot_id: "Sold.", side_effect=True)
    model = ScriptedModel(call("sell_plot"), "I could not.")
    builder = react(model, get_plot, sell).with_steering().with_reflection_interval(0)
    builder.with_confidence_threshold(0).build().execute("Sell the plot P17.")
    assert "Now " not in model.requests[1].messages[-1].content


@pytest.mark.parametrize("guess", ["mira@example.com", "Mira"])
def test_a_write_with_a_guessed_value_is_steered_to_its_look_up_and_back(guess):
    def address_of(name: str) -> str:
        return "m.holt@firm.example"

    def deliver(address: str) -> str:
        return "Sent." if "@" in address else "Error: that is no address."

    send = Tool("send", "Send the invitation.", deliver, side_effect=True)
    book = Tool("book", "Get an address.", address_of, side_effect=False)
    model = ScriptedModel(
        call("send", address=guess),
        call("book", name="Mira"),
        call("send", address="m.holt@firm.example"),
        "I sent it.",
    )
    builder = react(model, send, book).with_steering(True).with_reflection_interval(0)
    builder.build().execute("Send the invitation to Mira.")
    _, held, found, sent = (request.messages[-1].content for request in model.requests)
    assert held == 'Now call book with {"name": "Mira"}.'
    assert sent.startswith("That call of send is done.")
    assert found.endswith("now call send with it.")
