import pytest

from ai_sdk import Decision
from ai_sdk.testing import ScriptedModel
from tests.routines.shop import Shop, find, held, refund, report, teach

SINCE = "Make a report of sales since February {}"
LAST = "Refund the last order of {}"


def teach_reports(memory, days, end="2031-03-04", success=True):
    return [
        teach(memory, SINCE.format(day), report(f"2031-02-{day:02}", end), success=success)
        for day in days
    ]


def teach_refunds(memory):
    for customer, number in (("Ann Lee", 102), ("Cy Young", 301), ("Ann Lee", 102)):
        teach(memory, LAST.format(customer), find(customer), refund(number))


def test_a_departure_is_held_with_the_right_value_which_then_runs(memory):
    teach_reports(memory, range(1, 6))
    shop = Shop()
    run = shop.run(
        memory, SINCE.format(20), report("2031-02-20", "2031-03-05"), report("2031-02-20")
    )
    [reason] = held(run)
    assert "In 5 confirmed runs `end` was the day before today: here 2031-03-04." in reason
    assert shop.writes == [("create_report", "2031-02-20", "2031-03-04", "table")]
    assert run.status == "completed" and run.traces[0].doubt_codes == ["routine_departure"]


def test_one_confirmed_run_is_shown_but_doubts_no_departure(memory):
    teach_reports(memory, [1])
    run = Shop().run(memory, SINCE.format(20), report("2031-02-20", "2031-03-05"))
    assert [shown.used_as for shown in run.recalled] == ["example"] and not held(run)


def test_on_a_later_day_the_habit_has_moved_on(memory):
    teach_reports(memory, range(1, 4))
    later = Shop("2031-03-12")
    run = later.run(
        memory, SINCE.format(20), report("2031-02-20"), report("2031-02-20", "2031-03-11")
    )
    assert len(held(run)) == 1 and later.writes[0][2] == "2031-03-11"


@pytest.mark.parametrize("undo", ["forget", "withdraw_feedback"])
def test_what_was_taught_can_be_taken_back(memory, undo):
    for id in teach_reports(memory, range(1, 5))[1:]:
        getattr(memory, undo)(id)
    assert not held(Shop().run(memory, SINCE.format(20), report("2031-02-20", "2031-03-05")))
    assert [routine.confirmed for routine in memory.routines()] == [1]


def test_one_wrong_mark_changes_no_habit_and_a_check_can_be_switched_off(memory):
    teach_reports(memory, range(1, 5))
    teach_reports(memory, [9], end="2031-03-05")
    wrong = report("2031-02-20", "2031-03-05")
    assert held(Shop().run(memory, SINCE.format(20), wrong))
    assert not held(Shop().run(memory, SINCE.format(20), wrong, without=["routine_departure"]))


def test_the_wrong_row_is_held(memory):
    teach_refunds(memory)
    run = Shop().run(memory, LAST.format("Bo Diaz"), find("Bo Diaz"), refund(204), refund(201))
    [reason] = held(run)
    assert "here ORD-201" in reason and run.status == "completed"


def test_an_answer_without_the_usual_write_is_not_completed_unless_that_was_denied(memory):
    teach_refunds(memory)
    idle = Shop().run(memory, LAST.format("Bo Diaz"), find("Bo Diaz"), answer="Bo has orders.")
    assert idle.status == "low_confidence" and "none of 3 confirmed runs" in idle.error
    calls = [ScriptedModel.call(name, **given) for name, given in (find("Bo Diaz"), refund(201))]
    builder = Shop().builder(ScriptedModel(*calls, "The refund was denied."))
    builder = builder.with_policy(
        lambda request: Decision.deny("No.") if request.side_effect else Decision.allow()
    )
    agent = builder.with_memory_manager(memory).build()
    assert agent.execute(LAST.format("Bo Diaz")).status == "completed"


def test_failures_alone_hold_their_own_way_and_let_another_be_tried(memory):
    teach_reports(memory, range(1, 4), end="2031-03-05", success=False)
    shop = Shop()
    run = shop.run(
        memory, SINCE.format(20), report("2031-02-20", "2031-03-05"), report("2031-02-20")
    )
    [reason] = held(run)
    assert "like 3 of its kind that were marked wrong" in reason
    assert run.status == "completed" and len(shop.writes) == 1


@pytest.mark.parametrize(
    ("task", "call", "said"),
    [
        ("Make a chart of sales since February 20", report("2031-02-03", style="chart"), "02-20"),
        ("Make a chart of sales since February 20", report("2031-02-20", style="table"), "chart"),
        ("Make a table of sales since February 3", report("2031-02-03", style="table"), None),
    ],
)
def test_a_value_copied_from_the_examples_task_is_held(memory, task, call, said):
    teach(memory, "Make a table of sales since February 3", report("2031-02-03", style="table"))
    reasons = held(Shop().run(memory, task, call))
    assert [said in reason for reason in reasons] == [True] * bool(said)


def test_the_examples_name_in_free_text_is_held(memory):
    def thanks(name, greeted):
        text = f"Dear {greeted}, thank you so much for everything this year."
        note = {"email_address": f"{name.lower()}.k@shop.example", "text": text}
        return ("find_email_address", {"name": name}), ("send_note", note)

    teach(memory, "Write Ann a friendly note", *thanks("Ann", "Ann"))
    assert "Ann" in held(Shop().run(memory, "Write Bo a friendly note", *thanks("Bo", "Ann")))[0]
    assert not held(Shop().run(memory, "Write Bo a friendly note", *thanks("Bo", "Bo")))


def test_nothing_to_do_is_no_departure(memory):
    teach_refunds(memory)
    run = Shop().run(memory, LAST.format("Di Fox"), find("Di Fox"), answer="Di Fox has no orders.")
    assert run.status == "completed"


def test_what_the_confirmed_run_did_too_is_not_blamed_for_the_failures(memory):
    teach_reports(memory, [15])
    teach_reports(memory, range(1, 11), end="2031-03-05", success=False)
    assert not held(Shop().run(memory, SINCE.format(20), report("2031-02-20")))


def test_an_option_that_this_task_names_too_is_no_copy(memory):
    task = "Make a {} and a {} of sales since February 3"
    table, chart = (report("2031-02-03", style=style) for style in ("table", "chart"))
    teach(memory, task.format("table", "chart"), table, chart)
    assert not held(Shop().run(memory, task.format("chart", "table"), chart, table))


def test_a_tool_that_is_filtered_out_is_neither_shown_nor_missed(memory):
    teach_refunds(memory)
    model = ScriptedModel("I cannot make refunds.")
    builder = Shop().builder(model).with_tool_filter(lambda context, tool: not tool.side_effect)
    run = builder.with_memory_manager(memory).build().execute(LAST.format("Bo Diaz"))
    assert run.status == "completed" and "ORD-" not in str(model.requests[0].messages)
