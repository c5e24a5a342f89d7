import pytest

from ai_sdk import ReflectionEngine
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, react, text_of, verdict

LAMP, DESK, SOFA = (call("price", item=it) for it in ("lamp", "desk", "sofa"))
BAD = verdict("invalid", 0.1, ["No tool gave that price."], ["Look up the lamp."])


def judged(model, judge, **engine):
    return react(model).with_reflection_engine(ReflectionEngine(judge, **engine))


def test_a_clean_run_makes_no_extra_call():
    with ScriptedModel(LAMP, DESK, "$149.50 and $420.") as model:
        execution = react(model).build().execute("What do the lamp and the desk cost?")
    assert (execution.status, execution.reflections) == ("completed", [])


def test_a_reflection_changes_the_next_request_at_its_end():
    model, judge = ScriptedModel(SOFA, LAMP, "$149.50"), ScriptedModel(BAD)
    agent = judged(model, judge, criteria="Prices are in dollars.").build()
    execution = agent.execute("What does the lamp cost?")
    (reflection,) = agent.get_reflections()
    assert (reflection.step, reflection.trigger, reflection.score) == (1, "error", 0.1)
    assert execution.traces[0].reflection == reflection
    assert "Look up the lamp." in model.requests[1].messages[-1].content
    assert model.requests[1].messages[:-3] == model.requests[0].messages
    for evidence in ("What does the lamp cost?", "No item is called sofa", "in dollars"):
        assert evidence in text_of(judge.requests[0])
    assert (execution.status, execution.usage.model_calls) == ("completed", 4)


def test_the_interval():
    model = ScriptedModel(LAMP, DESK, "$149.50 and $420.")
    with ScriptedModel(verdict()) as judge:
        execution = judged(model, judge).with_reflection_interval(2).build().execute("Go")
    assert [(it.step, it.trigger) for it in execution.reflections] == [(2, "interval")]


def test_failures_in_a_row_get_one_review_and_a_later_failure_another():
    chair, bed = (call("price", item=item) for item in ("chair", "bed"))
    model = ScriptedModel(SOFA, chair, LAMP, bed, "The lamp is $149.50, and there is no bed.")
    execution = judged(model, ScriptedModel(verdict(), verdict())).build().execute("Go")
    assert [(it.step, it.trigger) for it in execution.reflections] == [(1, "error"), (4, "error")]


def test_a_repeat_is_a_trigger():
    model = ScriptedModel(LAMP, LAMP, "$149.50")
    execution = judged(model, ScriptedModel(verdict())).build().execute("Go")
    assert [it.trigger for it in execution.reflections] == ["stall"]


@pytest.mark.parametrize(
    "switch_off",
    [lambda it: it.with_reflection_interval(0), lambda it: it.with_reflection_triggers(False)],
)
def test_triggers_can_be_switched_off(switch_off):
    builder = switch_off(judged(ScriptedModel(SOFA, LAMP, "$149.50"), ScriptedModel()))
    assert builder.build().execute("Go").usage.model_calls == 3


def test_an_invented_answer_goes_back_twice_and_ends_low_confidence():
    with ScriptedModel("It is $99.", "$98 or $975.", "$97 or $964.") as model:
        execution = judged(model, ScriptedModel(BAD, BAD, BAD)).build().execute("The lamp?")
    assert (execution.status, execution.final_output) == ("low_confidence", "It is $99.")
    assert execution.confidence < 0.7
    assert "$99" in model.requests[1].messages[-1].content


def test_an_answer_that_was_turned_back_can_be_mended():
    model = ScriptedModel("It is $99.", LAMP, "It is $149.50.")
    execution = judged(model, ScriptedModel(BAD)).build().execute("The lamp?")
    assert (execution.status, execution.final_output) == ("completed", "It is $149.50.")


def test_threshold_zero_switches_the_gate_off():
    agent = react(ScriptedModel("It is $99.")).with_confidence_threshold(0).build()
    assert agent.execute("The lamp?").status == "completed"


def test_a_judge_can_fail_an_answer_that_has_no_other_doubt():
    builder = judged(ScriptedModel(["It is cheap."] * 3), ScriptedModel([BAD] * 3))
    execution = builder.with_reflection_interval(1).build().execute("The lamp?")
    assert execution.status == "low_confidence"


@pytest.mark.parametrize(
    "reply", ["Looks good!", "", verdict(score=9), verdict("fine"), verdict() + BAD, verdict()[:-9]]
)
def test_an_unreadable_verdict_is_never_a_pass(reply):
    agent = judged(ScriptedModel(["It is $99."] * 3), ScriptedModel([reply] * 3)).build()
    execution = agent.execute("The lamp?")
    assert execution.status == "low_confidence"
    assert not any(it.readable for it in execution.reflections)
