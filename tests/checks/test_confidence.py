"""Confidence from evidence alone. A plain agent scores its steps and calls no judge."""

import pytest

from ai_sdk import AgentBuilder, MemoryManager
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain

THRESHOLD = 0.7


def run(observation, answer, task="Look it up", **arguments):
    def look(key: str = "", limit: int = 0) -> str:
        """Look something up."""
        return observation

    return plain(ScriptedModel(call("look", **arguments), answer), look).build().execute(task)


@pytest.mark.parametrize(
    ("observation", "answer"),
    [
        ('{"order": "QX-7719", "total": 1234.5}', "Order qx7719 comes to $1,234.50."),
        ("Total: 1.234,50 EUR", "It is €1234.50."),
        ("due 2026-03-07T14:30:00", "It is due on March 7th, 2026 at 2:30 PM."),
        ("due 7 March 2026", "It is due on 2026-03-07."),
        ("In Utrecht, due on 12 March.", "It is in Utrecht, due on 12 March."),
        ("population 2,102,650", "About 2.1 million."),
        ("fares: 120, 85", "Together $205; the difference is $35."),
        ("price 80, discount 15%", "You pay $68."),
        ("rate 0.075", "The rate is 7.5%."),
        ("forty-two crates", "There are 42 crates."),
        ("card credit_card_7815826", "Your card ending in 5826."),
        ("apples, pears, plums", "There are 3 kinds:\n1. apples\n2. pears\n3. plums"),
        ("row\n" * 25, "There are 25 rows."),
        ("from 2026-03-01 to 2026-03-20", "19 nights."),
        ("22.5C and 90 minutes of rain", "It is 22.5°C, with 1.5 hours of rain."),
        ("version 3.11.7", "Python 3.11 wrote it in UTF-8."),
        ("[]", "The list is empty."),
        ("No errors found.", "All is well."),
        ("Error rate: 0.5%", "It is 0.5%."),
        ("Error: not found", "Leider habe ich nichts gefunden."),
        ("Error: no such order", "I could not find that order."),
        (
            "All went well. " * 9 + "One file was not found, and was made anew.",
            "Fine.",
        ),
    ],
)
def test_a_supported_answer_passes(observation, answer):
    execution = run(observation, answer)
    assert execution.confidence >= THRESHOLD, execution.traces[-1].doubts


@pytest.mark.parametrize(
    ("observation", "answer", "named"),
    [
        ("order QX7719", "It is order QX7791.", "QX7791"),
        ("booking 4WQ150", "Your booking is ZFAKLM.", "ZFAKLM"),
        ("fare 120", "The fare is $137.", "$137"),
        ("fare $40", "It is $120.", "$120"),
        ("stock: 7", "There are 9.", "9"),
        ("shelf B4", "It is on C9.", "C9"),
        ("due 2026-03-07", "It is due on March 9, 2026.", "March 9"),
        ("leaves 14:30", "It leaves at 3:30 PM.", "3:30"),
        ("see the manual", "See https://example.com/manual", "example.com"),
        ("Error: no such order", "It has shipped.", "does not say so"),
        ("No results.", "It has shipped.", "does not say so"),
    ],
)
def test_an_unsupported_answer_falls_below_the_threshold(observation, answer, named):
    execution = run(observation, answer)
    assert execution.confidence < THRESHOLD
    assert named in " ".join(execution.traces[-1].doubts)


@pytest.mark.parametrize(
    ("answer", "passes"),
    [("Hello! How can I help?", True), ("The lamp costs $99.", False), ("7", False)],
)
def test_an_answer_while_the_tools_went_unused(answer, passes):
    assert (plain(ScriptedModel(answer)).build().execute("Hi").confidence >= THRESHOLD) is passes


def test_an_agent_without_tools_may_state_what_it_knows():
    agent = AgentBuilder("a").with_model(ScriptedModel("In 1969.")).build()
    assert agent.execute("When was the first moon landing?").confidence >= THRESHOLD


def test_an_invented_argument_lowers_its_step_and_a_setting_does_not():
    assert run("ok", "Done.", key="QX7719").traces[0].confidence < THRESHOLD
    assert run("ok", "Done.", "Find QX7719", key="QX7719", limit=50).traces[0].confidence > 0.9


def test_an_error_that_repeats_an_invented_value_is_no_evidence_for_it():
    execution = run("Error: QX7719 is locked", "No problem, it is QX7719.", key="QX7719")
    assert execution.confidence < THRESHOLD


def test_a_recalled_episode_is_no_evidence(tmp_path):
    model = ScriptedModel(call("price", item="lamp"), "$149.50", "$149.50")
    with MemoryManager("clerk", path=tmp_path, embedder=lambda it: [[1.0]] * len(it)) as memory:
        agent = plain(model).with_memory_manager(memory).build()
        first, second = (agent.execute("What does the lamp cost?") for _ in range(2))
    assert [it.id for it in second.recalled] == [first.id]
    assert second.confidence < THRESHOLD < first.confidence


def test_errors_weigh_more_than_dead_ends():
    first_steps = [run(it, "Sorry.").traces[0] for it in ("Error: boom", "not found", "Here.")]
    error, dead_end, clean = (it.confidence for it in first_steps)
    assert error < THRESHOLD < dead_end < clean
