"""`teach` stores a program only if it repeats confirmed runs, whatever their ids and names."""

import pytest

from ai_sdk import ConfigurationError, ReactAgentBuilder, Tool, tool
from ai_sdk.testing import ScriptedModel
from tests.routines.shop import LAST, REFUND_LAST, REFUND_OPEN, find, refund

ANN = {"customer": "Ann Lee"}
call = ScriptedModel.call


def test_a_right_program_is_stored_and_no_tool_runs(shop, memory):
    id = shop.refunded_last()
    routine = shop.agent.teach(REFUND_LAST, runs={id: ANN})
    assert (routine.program, routine.name, routine.runs) == (
        REFUND_LAST,
        "refund_last_order",
        (id,),
    )
    assert (routine.example, routine.confirmed) == (LAST.format("Ann Lee"), 1)
    assert memory.routines() == [routine] and routine.describe() == REFUND_LAST
    assert shop.writes == []


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("max(", "min(", "ORD-101.*unlike the run.*ORD-102"),
        ('order_id=last["id"]', 'order_id=last["invoice"]', "INV-602"),
        ('order_id=last["id"]', 'order_id="ORD-102"', "depends on 'ORD-102'"),
        ('order_id=last["id"]', 'order_id="ORD-" + str(100 + 2)', "depends on 'ORD-102'"),
        ('cents=last["cents"]', "cents=3400", "3400 written into it"),
        ('order["placed"]', 'order["placed"] == "2031-02-20"', "2031-02-20 written into it"),
        ('order["placed"]', 'order["cents"] == 3400', "3400 written into it"),
        ("customer=customer", 'customer="Ann Lee"', "customer is never used"),
        ("customer=customer", 'customer=customer and "Ann Lee"', "depends on 'Ann Lee'"),
        ("customer=customer", "customer=customer, limit=2", "limit=2.*unlike the run"),
        ("    refund(", "    dict(", "did not call refund"),
        ("    return", '    refund(order_id=last["id"], cents=3400)\n    return', "once more"),
        ('order["placed"]', 'order["day"]', "(?s)line 3.*KeyError"),
        ("def refund_last_order", "def refund", "a tool's name"),
        ("customer: str", "customer", "needs a type"),
        ("    return", "    while True: pass\n    retur n", "not valid Python"),
    ],
)
def test_a_faulty_program_is_refused_with_what_differed(shop, memory, right, wrong, said):
    id = shop.refunded_last()
    with pytest.raises(ConfigurationError, match=said):
        shop.agent.teach(REFUND_LAST.replace(right, wrong), runs={id: ANN})
    assert [routine.program for routine in memory.routines()] == [None]


def test_a_name_needs_a_parameter(shop):
    fixed = REFUND_LAST.replace("customer: str", "").replace("=customer", '="Ann Lee"')
    with pytest.raises(ConfigurationError, match="depends on 'Ann Lee'"):
        shop.agent.teach(fixed, runs={shop.refunded_last(): {}})


@pytest.mark.parametrize("test", ["True", 'order["state"] != "open"'])
def test_a_filter_must_choose_the_runs_rows(shop, test):
    calls = find("Ann Lee"), refund(103), refund(101)
    id = shop.mark("Refund all open orders of Ann Lee", *calls)
    with pytest.raises(ConfigurationError, match="ORD-102"):
        shop.agent.teach(REFUND_OPEN.replace('order["state"] == "open"', test), runs={id: ANN})
    assert shop.agent.teach(REFUND_OPEN, runs={id: ANN}).steps[1].for_each


def test_detours_defaults_and_letter_case_in_look_ups_do_not_matter(shop):
    calls = find("Lee"), call("refund", order_id="ORD-102"), find("Ann Lee", limit=20), refund(102)
    id = shop.mark(LAST.format("ann lee"), *calls)
    assert shop.agent.teach(REFUND_LAST, runs={id: {"customer": "ann lee"}}).confirmed == 1


REPORT = '''
    from datetime import date, timedelta

    DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]

    def report_since(name: str, day: str, today: str, style: Literal["table", "chart"]) -> str:
        """Make <name> a <style> of sales since <day>."""
        now = date.fromisoformat(today)
        start = now - timedelta(days=now.weekday() - DAYS.index(day))
        title = f"For {name.split()[0]}, since {day}"
        return create_report(start=start.isoformat(), title=title, style=style)
'''


def test_a_program_may_interpret_a_value_or_take_it_apart_but_not_fix_a_day(shop):
    made = call("create_report", start="2031-03-03", title="For Ann, since Monday", style="chart")
    id = shop.mark("Make Ann Lee a chart of sales since Monday", made, scope="ann")
    runs = {id: {"name": "Ann Lee", "day": "Monday", "today": "2031-03-05", "style": "chart"}}
    with pytest.raises(ConfigurationError, match="2031-03-03 written into it"):
        shop.agent.teach(REPORT.replace("start.isoformat()", '"2031-03-03"'), runs, "ann")
    assert shop.agent.teach(REPORT, runs, "everyone").name == "report_since"


def test_a_program_that_only_reads_must_return_what_the_run_answered(shop):
    source = '''def spent(customer: str) -> float:
        """How much has <customer> spent?"""
        return sum(order["cents"] for order in find_orders(customer=customer)) / 100'''
    id = shop.mark("How much has Ann Lee spent?", find("Ann Lee"), answer="She spent $102.00.")
    with pytest.raises(ConfigurationError, match=r"returned '56.0'.*102"):
        shop.agent.teach(source.replace("sum(", "max("), runs={id: ANN})
    with pytest.raises(ConfigurationError, match="the answer, 102, written into it"):
        shop.agent.teach(f"{source} and 102", runs={id: ANN})
    assert shop.agent.teach(source, runs={id: ANN}).program


@pytest.mark.parametrize("cents", [7, 25, 1250])
def test_an_amount_from_the_task_needs_a_parameter(shop, cents):
    made = call("refund", order_id="ORD-101", cents=cents)
    id = shop.mark(f"Refund {cents:,} cents on ORD-101", made)
    source = f'''def refund_part(order: str, cents: int):
        """Refund <cents> on <order>."""
        assert cents % {cents} >= 0
        refund(order_id=order, cents=cents)'''
    runs = {id: {"order": "ORD-101", "cents": cents}}
    with pytest.raises(ConfigurationError, match=f"{cents} written into it"):
        shop.agent.teach(source.replace("cents=cents", f"cents={cents}"), runs)
    assert shop.agent.teach(source, runs).program


@pytest.mark.parametrize(
    "aside",
    ["this is priya raman,", "Okonkwo here.", "CVV 731.", "我是张伟，", "For McDonald at IBM:"],
)
def test_a_shared_program_holds_nothing_that_a_user_said_beside_the_request(shop, aside):
    id = shop.mark(f"{aside} {LAST.format('Ann Lee')}", find("Ann Lee"), refund(102), scope="ann")
    with pytest.raises(ConfigurationError, match="from a user's run"):
        shop.agent.teach(REFUND_LAST.replace('"""R', f'"""{aside} R'), {id: ANN}, "everyone")
    assert shop.agent.teach(REFUND_LAST, {id: ANN}, "everyone").scope == "everyone"


def test_a_program_may_not_do_what_a_wrong_run_did(shop):
    id = shop.refunded_last("Cy Young", 301)  # with one order, first and last are the same
    shop.refunded_last("Bo Diaz", 202, success=False)
    runs = {id: {"customer": "Cy Young"}}
    with pytest.raises(ConfigurationError, match=r"Bo Diaz.*marked wrong"):
        shop.agent.teach(REFUND_LAST.replace("max(", "min("), runs)
    assert shop.agent.teach(REFUND_LAST, runs).program


def test_a_run_in_code_mode_is_verified_by_the_calls_that_its_code_made(shop):
    code = 'find_orders(customer="Ann Lee")\nrefund(order_id="ORD-102", cents=3400)'
    agent = shop.builder(call("run_code", code=code), "Done.").with_code_mode().build()
    agent.feedback(run := agent.execute(LAST.format("Ann Lee")), True)
    routine = shop.agent.teach(REFUND_LAST, runs={run.id: ANN})
    assert [step.tool for step in routine.steps] == ["find_orders", "refund"]


def test_numeric_ids_and_long_results_are_replayed_too(memory):
    @tool(side_effect=False)
    def tickets() -> list[dict]:
        """All tickets."""
        return [{"id": 9000 - n, "text": "x" * 20} for n in range(300)]

    @tool(side_effect=True)
    def close(ticket_id: int) -> str:
        """Close a ticket."""
        return "Closed."

    model = ScriptedModel(call("tickets"), call("close", ticket_id=8701), "Closed.")
    builder = ReactAgentBuilder("a").with_model(model).with_tools(tickets, close)
    agent = builder.with_memory_manager(memory).build()
    agent.feedback(run := agent.execute("Close the oldest ticket"), True)
    source = 'def close_oldest():\n    "Close the oldest."\n    tickets()\n    close(ticket_id={})'
    with pytest.raises(ConfigurationError, match="8701"):
        agent.teach(source.format("8700 + 1"), {run.id: {}})
    assert agent.teach(source.format("min(it['id'] for it in tickets())"), {run.id: {}}).program


def test_a_shared_program_may_name_a_category_but_not_whom_the_run_was_about(shop):
    made = call("create_report", start="", title="Weekly", style="table")
    id = shop.mark("Make the weekly report for ann lee", find("Ann Lee"), made, scope="ann")
    source = '''def weekly(customer: str):
        """Make the weekly report for <customer>."""
        find_orders(customer=customer.title())
        create_report(start="", title="Weekly", style="table")'''
    runs = {id: {"customer": "ann lee"}}
    with pytest.raises(ConfigurationError, match="holds 'Ann Lee'"):
        shop.agent.teach(source.replace("<customer>", "Ann Lee"), runs, "everyone")
    assert shop.agent.teach(source, runs, "everyone").scope == "everyone"


def test_bad_input_is_named(shop):
    confirmed, unmarked = shop.refunded_last(), shop.run(LAST.format("Bo Diaz")).id
    others = shop.refunded_last(scope="bo")
    for runs, said in [
        ({}, "runs maps"),
        ([confirmed], "runs maps"),
        ({unmarked: ANN}, "no confirmed run"),
        ({others: ANN}, "no confirmed run"),
        ({confirmed: {"name": "Ann Lee"}}, "customer: Field required"),
    ]:
        with pytest.raises(ConfigurationError, match=said):
            shop.agent.teach(REFUND_LAST, runs)
    with pytest.raises(ConfigurationError, match="no memory"):
        ReactAgentBuilder("a").with_model(ScriptedModel()).build().teach(REFUND_LAST, {"a": {}})


@pytest.mark.parametrize(
    ("task", "arguments", "found", "written", "body"),
    [
        (
            "取消王伟的订单",
            {"who": "王伟"},
            {"items": [{"编号": "D-77", "客户": "王伟"}]},
            "D-77",
            'write(value=look(query=who)["items"][0]["编号"])',
        ),
        (
            "Storniere den Auftrag von Jürgen Öz",
            {"who": "Jürgen Öz"},
            "Jürgen Öz hat den Auftrag X-4410.",
            "X-4410",
            'write(value=look(query=who).split()[-1].rstrip("."))',
        ),
        (
            "Write to raj's later address",
            {"who": "raj", "which": "later"},
            ["raj.b@example.com", "amir.raj.a@example.com", "raj.c@example.com"],
            "raj.c@example.com",
            "own = [it for it in look(query=who) if it.startswith(who)]\n    "
            'write(value=own[-1] if which == "later" else own[0])',
        ),
        (
            "Make Ann's priority high",
            {"who": "Ann", "level": "high"},
            {"Ann": {"level": "low"}},
            "high",
            'assert level in ("low", "high") and look(query=who)[who]\n    write(value=level)',
        ),
    ],
)
def test_right_programs_pass_on_any_shape_of_data(memory, task, arguments, found, written, body):
    look = Tool("look", "Look up.", lambda query: found, side_effect=False)
    write = Tool("write", "Write.", lambda value: "OK", side_effect=True)
    model = ScriptedModel(call("look", query=arguments["who"]), call("write", value=written), "OK")
    builder = ReactAgentBuilder("a").with_model(model).with_tools(look, write)
    agent = builder.with_memory_manager(memory).with_confidence_threshold(0).build()
    agent.feedback(run := agent.execute(task), True)
    parameters = ", ".join(f"{name}: str" for name in arguments)
    source = f'def do_it({parameters}):\n    "Do it."\n    {body}'
    assert agent.teach(source, {run.id: arguments}).program
    fixed = f"{source.replace('write(', 'dict(')}\n    write(value={written!r})"
    if written not in arguments.values():
        with pytest.raises(ConfigurationError, match="depends on"):
            agent.teach(fixed, {run.id: arguments})
