"""A stored program is a tool of the runs that are near it, for as long as it stands."""

import pytest

from ai_sdk import ConfigurationError, InMemoryStateStore, MemoryManager, tool
from ai_sdk.testing import ScriptedModel
from tests.routines.shop import LAST, REFUND_LAST, REFUND_OPEN, Shop, find, refund

TASK, NAME = LAST.format("Bo Diaz"), "refund_last_order"
USE = ScriptedModel.call(NAME, customer="Bo Diaz")


@pytest.fixture
def routine(shop):
    return shop.agent.teach(REFUND_LAST, runs={shop.refunded_last(): {"customer": "Ann Lee"}})


@pytest.mark.parametrize(
    ("protocol", "call", "answer"),
    [
        ("native", USE, "Refunded ORD-201."),
        ("text", f'Action: {NAME}\nAction Input: {{"customer": "Bo Diaz"}}', "Final Answer: Done."),
        (
            "json",
            f'{{"action": "{NAME}", "action_input": {{"customer": "Bo Diaz"}}}}',
            '{"final_answer": "Done."}',
        ),
    ],
)
def test_the_model_calls_it_in_every_protocol(shop, routine, protocol, call, answer):
    execution = shop.builder(call, answer).with_protocol(protocol).build().execute(TASK)
    assert (execution.status, shop.writes) == ("completed", ["ORD-201"])
    shown = " ".join(message.content for message in shop.model.requests[0].messages)
    assert NAME in shown and "Ann Lee" not in shown  # the example by hand has given way


def test_it_is_offered_by_meaning_and_in_its_own_scope(shop, routine):
    assert shop.offered("Give Bo Diaz the money back for his most recent purchase") == [NAME]
    assert shop.offered("What will the weather be in Oslo?") == []
    assert shop.offered(TASK, scope="bo") == []


def test_it_is_still_offered_when_the_user_only_confirms(shop, routine):
    builder = shop.builder("Shall I?", USE, "Refunded.").with_state_store(InMemoryStateStore())
    agent = builder.build()
    agent.execute(TASK, session_id="chat")
    assert agent.execute("Yes, please", session_id="chat").status == "completed"
    assert shop.writes == ["ORD-201"]


def test_an_invented_argument_is_held(shop, routine):
    execution = shop.run(TASK, ScriptedModel.call(NAME, customer="CUST-7781"))
    assert (execution.traces[0].outcome, shop.writes) == ("held", [])


def test_a_write_by_hand_with_an_invented_value_is_pointed_to_the_routine(shop, routine):
    by_hand = ScriptedModel.call("refund", order_id="ORD-999", cents=7800)
    execution = shop.run(TASK, by_hand, USE)
    assert execution.traces[0].outcome == "held" and NAME in execution.traces[0].observation


@pytest.mark.parametrize("arguments", [{"customer": "Bo"}, {"name": "Bo Diaz"}])
def test_work_by_hand_makes_up_for_a_routine_that_changed_nothing(shop, routine, arguments):
    failing, answer = ScriptedModel.call(NAME, **arguments), "I have refunded ORD-201."
    execution = shop.run(TASK, failing, find("Bo Diaz"), refund(201), answer=answer)
    assert (execution.status, shop.writes) == ("completed", ["ORD-201"])
    assert "failed_action" in shop.run(TASK, failing, answer=answer).traces[1].doubt_codes


def test_a_routines_error_reaches_the_model_without_its_traceback(shop, routine):
    execution = shop.run(LAST.format("Di Fox"), ScriptedModel.call(NAME, customer="Di Fox"))
    assert "ValueError: max()" in execution.traces[0].observation
    assert "Traceback" not in execution.traces[0].observation


@pytest.mark.parametrize(
    ("written", "writes"), [("Last_Order", ["ORD-201"]), ("last-order", ["ORD-201"]), ("last", [])]
)
def test_a_choice_may_differ_in_case_and_in_how_its_words_are_joined(shop, written, writes):
    choice = 'which: Literal["last order", "first order"]'
    source = REFUND_LAST.replace("customer: str", f"customer: str, {choice}")
    source = source.replace("= max(", '= (max if which == "last order" else min)(')
    arguments = {"customer": "Ann Lee", "which": "last order"}
    shop.agent.teach(f"from typing import Literal\n{source}", {shop.refunded_last(): arguments})
    shop.run(TASK, ScriptedModel.call(NAME, customer="Bo Diaz", which=written))
    assert shop.writes == writes


def test_it_is_not_offered_once_a_tool_has_changed_or_is_filtered_out(shop, routine):
    builder = shop.builder("No.").with_tool_filter(lambda _, it: it.name != "refund")
    builder.build().execute(TASK)
    assert NAME not in str(shop.model.requests[0])

    @tool(side_effect=True)
    def refund(order_id: str, euros: float) -> str:
        """Refund an order."""

    shop.tools[1] = refund
    assert shop.offered(TASK) == []
    assert shop.agent.learn(ScriptedModel()) == []  # the old run cannot verify a new program


def test_a_wrong_mark_withdraws_it_until_it_is_taken_back_or_taught_again(shop, memory, routine):
    used = shop.mark(TASK, USE, success=False)
    (listed,) = memory.routines()
    assert shop.offered(TASK) == [] and "marked wrong" in listed.withdrawn and listed.failed == 1
    memory.withdraw_feedback(used)
    assert shop.offered(TASK) == [NAME]
    memory.feedback(used, False)
    with pytest.raises(ConfigurationError, match="marked wrong"):
        shop.agent.teach(REFUND_LAST, runs={routine.runs[0]: {"customer": "Ann Lee"}})
    other = REFUND_LAST.replace("    refund(", '    assert last["state"] != "open"\n    refund(')
    shop.agent.teach(other, runs={routine.runs[0]: {"customer": "Ann Lee"}})
    assert shop.offered(TASK) == [NAME]


@pytest.mark.parametrize(
    "undo",
    [
        lambda memory, routine: memory.forget(routine.id),
        lambda memory, routine: memory.forget(routine.runs[0]),
        lambda memory, routine: memory.forget(scope=None),
        lambda memory, routine: memory.withdraw_feedback(routine.runs[0]),
        lambda memory, routine: memory.feedback(routine.runs[0], False),
    ],
)
def test_what_was_taught_can_be_taken_back(shop, memory, routine, undo):
    assert undo(memory, routine)
    assert shop.offered(TASK) == []


def test_it_is_exported_and_imported_with_the_memory(memory, routine, tmp_path):
    exported = memory.export_episodes()
    with MemoryManager("other", tmp_path / "other") as other:
        with pytest.raises(ConfigurationError, match="Line 2 is not an exported routine"):
            other.import_episodes(exported.replace("def refund_last", "de refund_last"))
        assert other.count() == 0
        other.import_episodes(exported)
        assert other.routines() == [routine] and Shop(other).offered(TASK) == [NAME]


def test_a_wrong_mark_withdraws_one_that_a_sub_agent_used(shop, memory, routine):
    child = shop.builder(USE, "Refunded ORD-201.").build().as_tool(name="refunds")
    parent = shop.builder(ScriptedModel.call("refunds", task=TASK), "Refunded ORD-201.")
    execution = parent.with_tools(child).build().execute(TASK)
    assert shop.writes == ["ORD-201"]
    memory.feedback(execution.id, False)
    assert shop.offered(TASK) == []


REPORT = '''\
def report_today(title: str, today: str) -> str:
    """Make today's report called <title>."""
    return create_report(start=today, title=title, style="table")'''


@pytest.mark.parametrize(
    ("taught_under", "used_under", "is_filled_in"),
    [
        ("Today is 2031-03-05.", "Today is 9 April 2031.", True),
        ("Heute ist der 5.3.2031, also 2031-03-05.", "Heute ist 2031-04-09.", True),
        ("Today is 2031-03-05.", "Be brief.", False),
        ("Rules of 2030-01-01. Date: 2031-03-05.", "Rules of 2030-01-01. Date: 2031-04-09.", False),
    ],
)
def test_the_stated_date_is_filled_in_where_the_taught_run_went_by_it(
    shop, taught_under, used_under, is_filled_in
):
    def agent(prompt, *replies):
        return (
            shop.builder(*replies).with_system_prompt(prompt).with_confidence_threshold(0).build()
        )

    by_hand = ScriptedModel.call("create_report", start="2031-03-05", title="Sales", style="table")
    teacher = agent(taught_under, by_hand, "Done.")
    teacher.feedback(first := teacher.execute("Make today's report called Sales"), True)
    teacher.teach(REPORT, runs={first.id: {"title": "Sales", "today": "2031-03-05"}})

    own = {} if is_filled_in else {"today": "2031-04-09"}
    use = ScriptedModel.call("report_today", title="Stock", **own)
    execution = agent(used_under, use, "Done.").execute("Make today's report called Stock")
    assert list(shop.model.requests[0].tools[-1].parameters["properties"]) == ["title", *own]
    assert execution.children[0].traces[0].action_input["start"] == "2031-04-09"


def test_words_order_the_routines_that_the_embedder_cannot_tell_apart(tmp_path):
    def alike(texts):
        return [[1.0] * 256 for _ in texts]

    with MemoryManager("shop", tmp_path, embedder=alike) as memory:
        shop, ann = Shop(memory), {"customer": "Ann Lee"}
        shop.agent.teach(REFUND_LAST, runs={shop.refunded_last(): ann})
        calls = find("Ann Lee"), refund(101), refund(103)
        shop.agent.teach(REFUND_OPEN, runs={shop.mark("Pay back Ann Lee", *calls): ann})
        assert shop.offered("Bo Diaz: all that are open") == ["refund_open_orders", NAME]
        assert shop.offered("Bo Diaz: just the last") == [NAME, "refund_open_orders"]
