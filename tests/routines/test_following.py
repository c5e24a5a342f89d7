"""One confirmed run, and then another task of its kind for a model that only follows."""

import re
from typing import Literal

import pytest

from ai_sdk import Decision, InMemoryStateStore, MemoryManager, Tool, tool
from ai_sdk.testing import ScriptedModel
from tests.memory.runs import DictStore, word_counts
from tests.routines.shop import Shop, find, held, refund, report, teach

LAST = "Refund the last order of {}"
EACH = "Refund all open orders of {}"
LOW = "If the stock of {} is below {}, reorder them"


def test_a_row_is_chosen_as_in_the_example_and_gives_all_its_fields(memory):
    teach(memory, LAST.format("Ann Lee"), find("Ann Lee"), refund(102))
    assert Shop().follow(memory, LAST.format("Bo Diaz"))[0] == [("refund", "ORD-201", 7800)]


def test_a_write_is_made_for_each_row_that_fits(memory):
    teach(memory, EACH.format("Ann Lee"), find("Ann Lee"), refund(101), refund(103))
    writes, _ = Shop().follow(memory, "Please refund all open orders of Bo Diaz.")
    assert [write[1:] for write in writes] == [
        ("ORD-201", 7800),
        ("ORD-203", 2300),
        ("ORD-204", 4500),
    ]
    writes, told = Shop().follow(memory, EACH.format("Cy Young"))
    assert writes == [] and "nothing was changed" in told


@pytest.mark.parametrize(
    ("task", "writes"),
    [
        (LOW.format("washers", 8), [("reorder", "washers")]),
        (LOW.format("nuts", 20), []),
        ("If the stock of pins is above 50, reorder them", [("reorder", "pins")]),
    ],
)
def test_the_condition_decides(memory, task, writes):
    bolts = {"item": "bolts"}
    teach(memory, LOW.format("bolts", 10), ("stock_of", bolts), ("reorder", bolts))
    assert Shop().follow(memory, task)[0] == writes


def test_dates_come_from_the_task_and_move_on_with_today(memory):
    teach(memory, "Make a table of sales since February 3", report("2031-02-03", style="table"))
    writes, _ = Shop("2031-04-20").follow(memory, "Make a chart of sales since 2 April")
    assert writes == [("create_report", "2031-04-02", "2031-04-19", "chart")]


def test_an_address_that_the_example_just_knew_is_looked_up(memory):
    note = {"email_address": "ann.k@shop.example", "text": "We close early"}
    teach(memory, "Send Ann a note saying 'We close early'", ("send_note", note))
    writes, _ = Shop().follow(memory, "Send Bo a note saying 'Don't wait, it's late'")
    assert writes == [("send_note", "bo.k@shop.example", "Don't wait, it's late")]


@pytest.mark.parametrize(
    "task", ["Erstatte die letzte Bestellung von {}", "请退还{}的最后一个订单"]
)
def test_a_task_in_another_language_is_filled_in_too(task):
    with MemoryManager("shop", store=DictStore(), embedder=word_counts) as memory:
        teach(memory, task.format("Ann Lee"), find("Ann Lee"), refund(102))
        assert Shop().follow(memory, task.format("Bo Diaz"))[0] == [("refund", "ORD-201", 7800)]


def test_with_native_calls_the_routine_is_shown_once_and_nothing_is_spelt_out(memory):
    teach(memory, LAST.format("Ann Lee"), find("Ann Lee"), refund(102))
    model = ScriptedModel(ScriptedModel.call("find_orders", customer="Bo Diaz"), "Which one?")
    Shop().builder(model).with_memory_manager(memory).build().execute(LAST.format("Bo Diaz"))
    first, second = (request.messages for request in model.requests)
    assert '1. find_orders {"customer": "Bo Diaz"}' in first[-1].content
    assert "highest `placed`" in first[-1].content and first[-1].content.endswith("of Bo Diaz")
    assert second[-1].role == "tool"


def shown_steps(memory, task):
    model = ScriptedModel("Which ones?")
    Shop().builder(model).with_memory_manager(memory).build().execute(task)
    return re.findall(r"(?m)^\d\. (\w+)", model.requests[0].messages[-1].content)


def test_a_write_before_the_look_up_does_not_hide_the_condition(memory):
    task = "Send ann.k@shop.example 'Counting', and if the stock of {} is below 10, reorder them"
    note, bolts = {"email_address": "ann.k@shop.example", "text": "Counting"}, {"item": "bolts"}
    calls = ("send_note", note), ("stock_of", bolts), ("reorder", bolts)
    teach(memory, task.format("bolts"), *calls)
    assert shown_steps(memory, task.format("nuts")) == ["send_note", "stock_of", "See", "reorder"]
    writes, told = Shop().follow(memory, task.format("nuts"))
    assert [write[0] for write in writes] == ["send_note"] and "say what you did" in told
    assert Shop().follow(memory, task.format("washers"))[0][1:] == [("reorder", "washers")]


def test_a_search_that_found_nothing_stays_before_its_write_in_any_language():
    task = "Jeśli {} nie ma zamówień, zamów 'bolts'"
    with MemoryManager("shop", store=DictStore(), embedder=word_counts) as memory:
        teach(memory, task.format("Di Evans"), find("Di Evans"), ("reorder", {"item": "bolts"}))
        assert shown_steps(memory, task.format("Bo Diaz")) == ["find_orders", "See", "reorder"]
        assert Shop().follow(memory, task.format("Bo Diaz"))[0] == []


def test_a_condition_that_the_task_turns_round_is_left_to_the_model(memory):
    task, reorder = "If {} has {} orders, reorder 'bolts'", ("reorder", {"item": "bolts"})
    for name in ("Di Evans", "Ed Fox", "Flo Gray"):
        teach(memory, task.format(name, "no"), find(name), reorder)
    assert Shop().follow(memory, task.format("Gus Hill", "no"))[0] == [("reorder", "bolts")]
    writes, told = Shop().follow(memory, task.format("Gus Hill", "any"))
    assert writes == [] and "asks for no change" in told
    assert held(Shop().run(memory, task.format("Bo Diaz", "no"), find("Bo Diaz"), reorder))
    assert not held(Shop().run(memory, task.format("Bo Diaz", "any"), find("Bo Diaz"), reorder))


def test_a_code_takes_no_word_along_and_half_a_name_is_not_the_name(memory):
    class Shelves(Shop):
        def __init__(self):
            super().__init__()
            self.tools = [
                Tool("mark", "Mark a shelf.", lambda shelf, state: "OK", side_effect=True)
            ]

    call = "mark", {"shelf": "B-17", "state": "out_of_use"}
    teach(memory, "Mark shelf B-17 out of use, so that the night shift knows", call, app=Shelves)
    told = Shelves().follow(memory, "Mark shelf B-23 back in use, so that the night shift knows")[1]
    assert '{"shelf": "B-23", "state": "..."}' in told


def test_a_constant_that_the_examples_result_repeated_is_not_doubted_as_its_subject(memory):
    class Listing(Shop):
        def __init__(self):
            super().__init__()

            @tool(side_effect=False)
            def orders(customer: str, state: str) -> list[dict]:
                """A customer's orders in a state."""
                return [{"id": f"{customer[0]}-100", "state": state}]

            self.tools = [orders]

    def look_up(customer):
        return "orders", {"customer": customer, "state": "Open"}

    task = "What is {} waiting for?"
    teach(memory, task.format("Ann Lee"), look_up("Ann Lee"), app=Listing)
    execution = Listing().run(memory, task.format("Bo Diaz"), *map(look_up, ["Bo Diaz", "Ann Lee"]))
    own, copied, _ = execution.traces
    assert not own.doubts and copied.doubts[0].startswith("Ann Lee is from the example")


def test_an_early_answer_is_sent_back_once_in_the_runs_protocol(memory):
    teach(memory, LAST.format("Ann Lee"), find("Ann Lee"), refund(102))
    model = ScriptedModel(*["Final Answer: I would rather not."] * 2)
    builder = Shop().builder(model).with_memory_manager(memory).with_protocol("text")
    assert builder.build().execute(LAST.format("Bo Diaz")).status == "completed"
    step = 'Action: find_orders\nAction Input: {"customer": "Bo Diaz"}'
    assert [request.messages[-1].content.endswith(step) for request in model.requests] == [True] * 2


def test_a_resumed_run_follows_its_routine_without_the_memory(memory):
    teach(memory, EACH.format("Ann Lee"), find("Ann Lee"), refund(101), refund(103))
    calls = [ScriptedModel.call(name, **given) for name, given in (find("Bo Diaz"), refund(201))]
    model, store = ScriptedModel(*calls, *["Done."] * 3), InMemoryStateStore()
    builder = Shop().builder(model).with_state_store(store).with_steering(True)
    builder = builder.with_policy(_ask_before_writes)
    paused = builder.with_memory_manager(memory).build().execute(EACH.format("Bo Diaz"))
    with MemoryManager("empty", store=DictStore()) as empty:
        agent = builder.with_memory_manager(empty).build()
        agent.resume(paused.session_id, approve=[paused.pending[0].id])
    assert '"order_id": "ORD-203"' in model.requests[2].messages[-1].content


def _ask_before_writes(request):
    return Decision.ask("Sure?") if request.side_effect else Decision.allow()


@pytest.mark.parametrize("limit", ["not below 20", "below 1,000", "below or equal to 7"])
def test_a_comparison_that_is_not_plain_is_left_to_the_model(memory, limit):
    bolts = {"item": "bolts"}
    teach(memory, LOW.format("bolts", 10), ("stock_of", bolts), ("reorder", bolts))
    writes, told = Shop().follow(memory, f"If the stock of washers is {limit}, reorder them")
    assert writes == [] and 'Otherwise call reorder with {"item": "washers"}' in told


def test_two_limits_are_left_to_the_model(memory):
    task, bolts = "If the stock of {} is below {} and above {}, reorder them", {"item": "bolts"}
    teach(memory, task.format("bolts", 10, 2), ("stock_of", bolts), ("reorder", bolts))
    writes, told = Shop().follow(memory, task.format("washers", 20, 10))
    assert writes == [] and "Otherwise call reorder" in told


class Growing(Shop):
    def __init__(self):
        super().__init__()
        for name, last in {"daily_returns": 12, "daily_visits": 30}.items():
            series = {"2031-03-01": 10, "2031-03-02": last}
            self.tools.append(Tool(name, "By day.", series.copy, parameters={}, side_effect=False))


@pytest.mark.parametrize(
    ("series", "writes"), [(("visits", "returns"), 1), (("returns", "visits"), 0)]
)
def test_the_growth_of_two_series_is_compared(memory, series, writes):
    task = "If {} grew more than {}, reorder {}"
    calls = ("daily_visits", {}), ("daily_returns", {}), ("reorder", {"item": "bolts"})
    teach(memory, task.format("visits", "returns", "bolts"), *calls, app=Growing)
    made, told = Growing().follow(memory, task.format(*series, "nuts"))
    assert made == [("reorder", "nuts")] * writes and "daily_visits" in told and "+200.0%" in told


class Staged(Shop):
    def __init__(self):
        super().__init__()
        state = Literal["open", "shipped", "closed"]

        def move_orders(old: state, new: state) -> str:
            """Give all orders in one state another."""
            return self._write(old, new)

        def set_day(field: Literal["packed_on", "paid_on"], day: str) -> str:
            """Set one of an order's days."""
            return self._write(field, day)

        self.tools = [move_orders, set_day]


def test_a_field_keeps_its_value_in_whatever_order_the_task_names_them(memory):
    days = {"packed_on": "2031-03-01", "paid_on": "2031-03-09"}
    calls = [("set_day", {"field": field, "day": day}) for field, day in days.items()]
    teach(memory, "Set it as packed on 1 March and as paid on 9 March", *calls, app=Staged)
    writes, _ = Staged().follow(memory, "Set it as paid on 20 March and as packed on 2 March")
    assert writes == [("packed_on", "2031-03-02"), ("paid_on", "2031-03-20")]


@pytest.mark.parametrize("states", [("shipped", "closed"), ("closed", "open")])
def test_an_option_that_both_tasks_name_may_change_its_part(memory, states):
    task, call = "Move {} orders to {}", ("move_orders", {"old": "open", "new": "shipped"})
    teach(memory, task.format("open", "shipped"), call, app=Staged)
    assert Staged().follow(memory, task.format(*states))[0] == [states]


class Dated(Shop):
    def __init__(self):
        super().__init__()

        @tool(side_effect=True)
        def redate(order_id: str, placed: str) -> str:
            """Change an order's date."""
            return self._write(order_id, placed)

        self.tools.append(redate)


def test_a_rows_day_is_moved_and_is_not_counted_from_today(memory):
    redate = "redate", {"order_id": "ORD-102", "placed": "2031-02-27"}
    task = "Postpone the last order of {} by {}"
    teach(memory, task.format("Ann Lee", "7 days"), find("Ann Lee"), redate, app=Dated)
    assert Dated().follow(memory, task.format("Bo Diaz", "3 days"))[0] == [
        ("ORD-201", "2031-02-28")
    ]


def test_a_day_that_one_task_leaves_unexplained_is_not_counted_from_today(memory):
    teach(memory, "Make the usual report for Ann", report("2031-02-14"))
    assert str(memory.routines()[0].steps[0].arguments["start"]) == "worked out for the task"
    teach(memory, "Make the usual report for Bo", report("2031-02-14"))
    assert str(memory.routines()[0].steps[0].arguments["start"]) == "19 days before today"


@pytest.mark.parametrize(("customer", "writes"), [("Bo Diaz", 1), ("Cy Young", 0)])
def test_a_condition_may_be_about_what_a_row_says(memory, customer, writes):
    task, bolts = "If an order of {} is open, reorder {}", ("reorder", {"item": "bolts"})
    teach(memory, task.format("Ann Lee", "bolts"), find("Ann Lee"), bolts)
    assert len(Shop().follow(memory, task.format(customer, "nuts"))[0]) == writes


def test_an_exception_to_all_rows_is_left_to_the_model(memory):
    task = "Refund all orders of {} except the late one"
    teach(memory, task.format("Cy Young"), find("Cy Young"), refund(301))
    assert '"order_id": "..."' in Shop().follow(memory, task.format("Bo Diaz"))[1]


def test_the_week_of_a_date_is_not_counted_from_this_week(memory):
    teach(memory, "Make a report for the week of February 3", report("2031-02-03", "2031-02-09"))
    assert '"end": "..."' in Shop().follow(memory, "Make a report for the week of January 6")[1]


def test_a_weekday_that_may_lie_before_the_other_day_is_left_to_the_model(memory):
    task = "Make a report from {} to {}"
    teach(memory, task.format("February 3", "Friday"), report("2031-02-03", "2031-03-07"))
    assert '"start": "..."' in Shop().follow(memory, task.format("March 4", "Monday"))[1]


def test_a_day_in_a_quoted_message_is_not_the_tasks_day(memory):
    task = "Make a table of sales since {} called '{}'"
    teach(memory, task.format("February 3", "Sales"), report("2031-02-03"))
    writes, _ = Shop().follow(memory, task.format("Monday", "For the board on 9 March"))
    assert writes == [("create_report", "2031-03-03", "2031-03-04", "table")]


def test_the_other_case_gets_its_look_ups_and_is_left_to_the_model(memory):
    task = "If the stock of {} is below 10, send {} a note saying 'Low', otherwise 'Fine'"
    note = "send_note", {"email_address": "ann.k@shop.example", "text": "Low"}
    calls = ("stock_of", {"item": "bolts"}), ("find_email_address", {"name": "Ann"}), note
    teach(memory, task.format("bolts", "Ann"), *calls)
    writes, told = Shop().follow(memory, task.format("nuts", "Bo"))
    assert writes == [] and 'find_email_address with {"name": "Bo"}' in told
    assert told.endswith("90: not less than 10. Do what the task asks for in this case.")


def test_an_amount_that_was_worked_out_is_no_constant(memory):
    half = ("refund", {"order_id": "ORD-102", "cents": 1700})
    teach(memory, "Refund half of the last order of Ann Lee", find("Ann Lee"), half)
    assert str(memory.routines()[0].steps[1].arguments["cents"]) == "worked out for the task"


def test_an_answer_after_a_write_is_not_sent_back_for_another(memory):
    teach(memory, EACH.format("Ann Lee"), find("Ann Lee"), refund(101), refund(103))
    calls = [ScriptedModel.call(name, **given) for name, given in (find("Bo Diaz"), refund(201))]
    builder = Shop().builder(ScriptedModel(*calls, "I refunded ORD-201.")).with_steering(True)
    run = builder.with_memory_manager(memory).build().execute(EACH.format("Bo Diaz"))
    assert run.status == "completed" and run.usage.model_calls == 3
