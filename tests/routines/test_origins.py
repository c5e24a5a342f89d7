"""Without a program, confirmed runs still say where each argument comes from."""

import shutil
from pathlib import Path

import pytest

from ai_sdk import JsonlStateStore
from ai_sdk.testing import ScriptedModel
from tests.routines.shop import LAST, find, refund

TASK = LAST.format("Bo Diaz")


def confirm(shop, count):
    taught = [("Ann Lee", 102), ("Cy Young", 301), ("Ann Lee", 102)]
    return [shop.refunded_last(*each) for each in taught[:count]]


def held(execution):
    return [" ".join(trace.doubts) for trace in execution.traces if trace.outcome == "held"]


def test_each_kind_has_a_routine_with_plain_origins(shop, memory):
    confirm(shop, 2)
    shop.refunded_last("Bo Diaz", 202, success=False)
    report = ScriptedModel.call("create_report", start="2031-03-03", title="Sales", style="chart")
    shop.mark("Make a chart of this week's sales", report)
    refunds, reports = memory.routines()
    assert (refunds.confirmed, refunds.failed, refunds.program) == (2, 1, None)
    assert refunds.describe().splitlines() == [
        "1. find_orders(customer: from the task)",
        "2. refund(order_id: `id` from find_orders, cents: `cents` from find_orders)",
    ]
    assert str(reports.steps[0].arguments["start"]) == "worked out"


def test_a_value_from_another_field_is_held_and_the_right_one_then_runs(shop):
    confirm(shop, 3)
    execution = shop.run(TASK, find("Bo Diaz"), refund(201, "invoice"), refund(201))
    assert held(execution) == [
        "In 3 confirmed runs `order_id` was `id` from find_orders. "
        "Here it is `invoice` from find_orders."
    ]
    assert execution.traces[1].doubt_codes == ["routine_departure"]
    assert (execution.status, shop.writes) == ("completed", ["ORD-201"])


@pytest.mark.parametrize(("count", "has_failed", "is_held"), [(2, 0, 0), (2, 1, 1), (1, 1, 0)])
def test_it_takes_three_runs_or_two_and_a_like_failure(shop, count, has_failed, is_held):
    confirm(shop, count)
    if has_failed:
        shop.mark(LAST.format("Ann Lee"), find("Ann Lee"), refund(102, "invoice"), success=False)
    assert len(held(shop.run(TASK, find("Bo Diaz"), refund(201, "invoice")))) == is_held


def test_what_the_user_gave_is_no_departure_and_a_mark_can_be_taken_back(shop, memory):
    ids = confirm(shop, 3)
    assert not held(shop.run(f"{TASK}, INV-701", find("Bo Diaz"), refund(201, "invoice")))
    memory.withdraw_feedback(ids[0])
    assert not held(shop.run(TASK, find("Bo Diaz"), refund(201, "invoice")))


def test_the_routines_in_a_session_of_the_second_release_open_with_plain_origins(tmp_path):
    shutil.copytree(Path(__file__).with_name("format-2"), tmp_path / "state")
    records = JsonlStateStore(tmp_path / "state").read("steered")
    report, refunds = (record.routine for record in records if record.type == "recalled")
    assert (report.confirmed, report.condition) == (3, {"test": "compare", "field": "stock"})
    assert str(report.steps[2]).startswith("create_report(start: worked out")
    assert refunds.describe().splitlines() == [
        "1. find_orders(customer: from the task)",
        "2. refund(order_id: `id` from find_orders, cents: `cents` from find_orders)",
    ]
