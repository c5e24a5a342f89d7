"""`learn` has a teacher write one program for each kind of task."""

import pytest

from ai_sdk import ConfigurationError, ReflectionEngine
from ai_sdk.testing import ScriptedModel
from tests.routines.shop import LAST, REFUND_LAST, REFUND_OPEN, find, refund, reply

RIGHT, WRONG = reply(REFUND_LAST, "Ann Lee"), reply(REFUND_LAST.replace("max", "min"), "Ann Lee")


def names(routines):
    return [routine.name for routine in routines]


def test_the_judges_model_is_shown_the_tools_runs_and_notes(shop):
    shop.refunded_last(note="Go by the day it was placed.")
    shop.refunded_last("Bo Diaz", 202, success=False, note="That was the oldest.")
    shop.run(LAST.format("Cy Young"))
    judge = ScriptedModel(RIGHT)
    agent = shop.builder().with_reflection_engine(ReflectionEngine(judge)).build()
    assert names(agent.learn()) == ["refund_last_order"]
    system, runs = (message.content for message in judge.requests[0].messages)
    assert "A customer's orders." in system and '"order_id"' in system
    assert all(text in runs for text in ("ORD-103", "the day it was", "WRONG", "the oldest"))
    assert "Cy Young" not in runs and shop.writes == []


def test_the_teacher_hears_why_and_has_three_tries(shop):
    shop.refunded_last()
    teacher = ScriptedModel("Here you are.", WRONG, WRONG, RIGHT)
    assert shop.agent.learn(teacher) == [] and len(teacher.requests) == 3
    first, second = (request.messages[-1].content for request in teacher.requests[1:])
    assert "python block" in first and "ORD-101" in second
    assert names(shop.agent.learn(teacher)) == ["refund_last_order"]


def test_a_run_that_is_held_back_refuses_a_program_that_was_right_by_luck(shop):
    shop.refunded_last("Cy Young", 301)
    shop.refunded_last("Ann Lee", 102)
    sources = REFUND_LAST.replace("max", "min"), REFUND_LAST
    teacher = ScriptedModel(*(reply(source, "Cy Young", "Ann Lee") for source in sources))
    (routine,) = shop.agent.learn(teacher)
    assert (routine.program, routine.confirmed) == (REFUND_LAST, 2)
    assert "ORD-102" not in teacher.requests[0].messages[-1].content


def test_near_kinds_get_a_program_each_and_no_kind_is_paid_for_twice(shop, memory):
    shop.refunded_last()
    shop.mark("Refund all open orders of Ann Lee", find("Ann Lee"), refund(101), refund(103))
    teacher = ScriptedModel(RIGHT, reply(REFUND_OPEN, "Ann Lee"))
    assert names(shop.agent.learn(teacher)) == ["refund_last_order", "refund_open_orders"]
    shop.refunded_last("Bo Diaz", 201)
    shop.mark(
        "Undo Cy Young's last order", ScriptedModel.call("refund_last_order", customer="Cy Young")
    )
    assert shop.agent.learn(teacher) == [] and len(teacher.requests) == 2
    assert [routine.confirmed for routine in memory.routines()] == [3, 1]


def test_another_wording_joins_its_routine_whose_name_no_other_kind_can_take(shop, memory):
    shop.refunded_last()
    shop.agent.learn(ScriptedModel(RIGHT))
    shop.mark("Bo Diaz wants his last order refunded", find("Bo Diaz"), refund(201))
    teacher = ScriptedModel(reply(REFUND_LAST, "Bo Diaz"))
    assert [routine.confirmed for routine in shop.agent.learn(teacher)] == [2]
    assert REFUND_LAST in teacher.requests[0].messages[-1].content
    shop.mark("Refund all open orders of Bo Diaz", find("Bo Diaz"), refund(201), refund(203))
    usurper = reply(REFUND_OPEN.replace("open_orders", "last_order"), "Bo Diaz")
    assert shop.agent.learn(ScriptedModel(*[usurper] * 3)) == []
    assert memory.routines()[0].program == REFUND_LAST


def test_a_withdrawn_program_is_shown_to_the_teacher_and_replaced(shop, memory):
    shop.refunded_last("Cy Young", 301)
    first = REFUND_LAST.replace("max", "min").replace("refund_last_order", "refund_one")
    shop.agent.learn(ScriptedModel(reply(first, "Cy Young")))
    use = ScriptedModel.call("refund_one", customer="Bo Diaz")
    shop.mark(LAST.format("Bo Diaz"), use, success=False, note="That was the oldest.")
    teacher = ScriptedModel(*(reply(source, "Cy Young") for source in (first, REFUND_LAST)))
    assert names(shop.agent.learn(teacher)) == ["refund_last_order"]
    assert all(
        it in teacher.requests[0].messages[-1].content for it in (first, "ORD-202", "oldest")
    )
    assert names(memory.routines()) == ["refund_last_order"]


def test_a_teacher_may_decline(shop):
    shop.refunded_last()
    shop.refunded_last("Bo Diaz", 201)
    teacher = ScriptedModel("NO PROGRAM: it takes judgement.")
    assert shop.agent.learn(teacher) == [] and len(teacher.requests) == 1


@pytest.mark.parametrize(
    "leak", ["Ann Lee", "ann lee", "such as Ann", "ORD-103", "3400", "ann@lee.example", "Zelda"]
)
def test_what_is_shared_holds_no_users_value(shop, memory, leak):
    note = "Right. She is ann@lee.example, a friend of Zelda."
    id = shop.refunded_last(scope="ann", note=note)
    leaking = reply(REFUND_LAST.replace("    last =", f"    # {leak}\n    last ="), "Ann Lee")
    teacher = ScriptedModel(leaking, RIGHT)
    (routine,) = shop.agent.learn(teacher, all_scopes=True)
    assert (routine.program, routine.scope, routine.confirmed) == (REFUND_LAST, "everyone", 1)
    assert shop.offered(LAST.format("Bo Diaz"), scope="bo") == ["refund_last_order"]
    seen = [routine, shop.model.requests, memory.routines("bo"), memory.export_episodes("everyone")]
    assert not any(value in str(seen) for value in ("Ann", "ORD-", id))


def test_a_shared_program_may_name_a_status_and_any_scopes_wrong_mark_withdraws_it(shop):
    task = "Refund all open orders of {}"
    shop.mark(task.format("Ann Lee"), find("Ann Lee"), refund(101), refund(103), scope="ann")
    assert shop.agent.learn(ScriptedModel(reply(REFUND_OPEN, "Ann Lee")), all_scopes=True)
    assert shop.agent.learn(ScriptedModel(), scope="ann") == []
    use = ScriptedModel.call("refund_open_orders", customer="Bo Diaz")
    shop.mark(task.format("Bo Diaz"), use, success=False, scope="bo")
    assert shop.offered(task.format("Cy Young"), scope="cy") == []


def test_one_scope_learns_from_its_own_runs_only(shop):
    shop.refunded_last(scope="ann")
    assert shop.agent.learn(ScriptedModel(), scope="bo") == []
    assert shop.agent.learn(ScriptedModel(), scope="everyone") == []
    with pytest.raises(ConfigurationError, match="shared_scope"):
        shop.agent.learn(ScriptedModel(), scope="ann", all_scopes=True)
