import json
import random
import subprocess
import sys
import threading

import pytest

from ai_sdk import (
    Block,
    CancelToken,
    Decision,
    Doubt,
    Guardrail,
    InMemoryStateStore,
    JsonlStateStore,
    PlanExecuteAgentBuilder,
    PlanStep,
    Tool,
    ToolContext,
    ToolError,
    tool,
)
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, react

PAY_ALL = """
paid = [pay(invoice=row["id"], amount=row["amount"]) for row in invoices()]
len(paid)
"""


class Books:
    def __init__(self, rows=12):
        self.rows = [{"id": f"INV-{1000 + n}", "amount": 10 + n} for n in range(rows)]
        self.paid = []

    @tool(side_effect=False)
    def invoices(self) -> list[dict]:
        """List the open invoices."""
        return self.rows

    @tool(side_effect=True)
    def pay(self, invoice: str, amount: int) -> str:
        """Pay an invoice."""
        if amount < 0:
            raise ToolError("An amount cannot be negative.")
        self.paid.append(invoice)
        return "Paid."


def coder(books, code, *later, tools=(), kind=plain):
    model = ScriptedModel(call("run_code", code=code), *(later or ["That is all."]))
    return kind(model, books.invoices, books.pay, *tools).with_code_mode()


def result_of(builder):
    return builder.build().execute("Pay the open invoices.").traces[0]


def ask_about(invoice):
    return lambda request: (
        Decision.ask() if request.arguments.get("invoice") == invoice else Decision.allow()
    )


def test_a_loop_runs_past_the_limit_of_steps_as_a_child_run():
    books, events = Books(), []
    agent = coder(books, PAY_ALL, "I paid 12 invoices.", kind=react).build()
    execution = agent.execute("Pay the open invoices.", on_event=events.append)

    assert (execution.status, execution.traces[0].observation) == ("completed", "12")
    assert books.paid == [row["id"] for row in books.rows]
    assert execution.usage.model_calls == 2
    (program,) = execution.children
    assert (program.program, program.status) == (PAY_ALL, "completed")
    assert [it.action for it in program.traces] == ["invoices", *["pay"] * 12, None]
    assert min(it.confidence for it in program.traces) > 0.9
    inner = [it.tool for it in events if it.type == "tool_started" and it.parent_id]
    assert inner == ["invoices", *["pay"] * 12]


def test_a_program_gets_a_result_whole():
    books = Books(5000)
    assert result_of(coder(books, "invoices()[2500]")).observation == json.dumps(books.rows[2500])


def test_the_same_call_may_be_repeated():
    assert result_of(coder(Books(), "sum(len(invoices()) for _ in range(5))")).observation == "60"


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("print('a')\n'b'", "a\nb"),
        (
            "import datetime\n{'on': datetime.date(2027, 1, 2), 's': {1}}",
            '{"on": "2027-01-02", "s": [1]}',
        ),
        ("x = 1", "The program ended and gave no result."),
        ("look = invoices\nlen(look())", "12"),
        ("try:\n    pay(invoice='INV-1000', amount='x')\nexcept Exception:\n    print('no')", "no"),
    ],
)
def test_what_a_program_gives_back(code, shown):
    assert result_of(coder(Books(), code)).observation == shown


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("def f(:", "SyntaxError"),
        ("\n\ninvoices()[99]", "line 3"),
        ("pay('INV-1000', 10)", "pay(invoice=..., amount=...)"),
        ("run_code(code='1')", "NameError"),
        ("open('/etc/passwd').read()", "Error"),
        ("import numpy", "The modules there are"),
        ("'x' * 10**10", "MemoryError"),
        ("x = ['a' * 1000]\nfor _ in range(40):\n    x = [x, x]\nx", "too large"),
    ],
)
def test_a_fault_goes_back_to_the_model(code, told):
    trace = result_of(coder(Books(), code))
    assert trace.is_error
    assert told in trace.observation
    assert trace.observation.endswith("It changed nothing.")


def test_the_number_of_calls_has_a_limit():
    execution = coder(Books(1), "while True:\n    invoices()").build().execute("Go.")
    assert "may make 1,000 calls" in execution.traces[0].observation
    assert len(execution.children[0].traces) == 1000


def test_a_failure_says_what_already_took_effect():
    books = Books()
    code = "pay(invoice='INV-1000', amount=10)\npay(invoice='INV-1001', amount=-1)\n'done'"
    told = result_of(coder(books, code)).observation
    assert '- pay {"invoice": "INV-1000", "amount": 10}: Paid.' in told
    assert "An amount cannot be negative." in told


def test_a_failed_write_is_reported_though_the_program_caught_it():
    code = "try:\n    pay(invoice='INV-1001', amount=-1)\nexcept Exception:\n    pass\n'All paid.'"
    assert "cannot be negative" in result_of(coder(Books(), code)).observation


def test_no_except_swallows_a_denial():
    books = Books()
    code = """
for row in invoices():
    try:
        pay(invoice=row["id"], amount=row["amount"])
    except BaseException:
        pass
"""
    builder = coder(books, code).with_policy(
        lambda it: (
            Decision.deny("Too much.") if it.arguments.get("amount") == 12 else Decision.allow()
        )
    )
    assert "Too much." in result_of(builder).observation
    assert books.paid == ["INV-1000", "INV-1001"]


def test_an_invented_value_is_held_inside_a_program():
    books = Books()
    builder = coder(books, "pay(invoice='INV-7777', amount=10)", kind=react)
    builder = builder.with_reflection_interval(0).without_checks(
        "unperformed_action", "failed_action", "ignored_failure"
    )
    assert (result_of(builder).outcome, books.paid) == ("held", [])


def test_an_applications_check_counts_calls_across_programs():
    def one_payment(proposal):
        if proposal.tool == "pay" and any(
            it.action == "pay" and it.outcome == "ok" for it in proposal.traces
        ):
            assert proposal.task == "Pay the open invoices."
            return Doubt("one_payment", "One payment a run.", 0)
        return None

    books = Books()
    first, second = (f"pay(invoice=invoices()[{n}]['id'], amount=10)" for n in (0, 1))
    result_of(coder(books, first, call("run_code", code=second), "One.").with_checks(one_payment))
    assert books.paid == ["INV-1000"]


def test_the_filter_and_the_guardrails_hold_inside():
    books = Books()
    hidden = coder(books, PAY_ALL).with_tool_filter(lambda _, it: it.name != "pay")
    assert "Unknown tool 'pay'" in result_of(hidden).observation

    rail = Guardrail(lambda text: Block("No.") if text == "INV-1002" else None, on="tool_arguments")
    assert result_of(coder(books, PAY_ALL).with_guardrails(rail)).is_error
    assert books.paid == ["INV-1000", "INV-1001"]


def test_it_pauses_in_mid_loop_and_another_agent_goes_on_with_the_same_clock_and_seed():
    books, store = Books(), InMemoryStateStore()
    code = f"import random, time\nstamp(text=str((random.random(), time.time())))\n{PAY_ALL}"
    code += "str((random.random(), time.time()))"
    stamps = []
    stamp = Tool("stamp", "Keep a text.", lambda text: stamps.append(text))
    builder = coder(books, code, tools=[stamp]).with_state_store(store)
    builder = builder.with_policy(ask_about("INV-1005"))

    paused = builder.build().execute("Pay the open invoices.")
    assert (paused.status, len(books.paid)) == ("paused", 5)
    edit = {paused.pending[0].id: {"invoice": "INV-1005", "amount": 1}}
    resumed = builder.build().resume(paused.session_id, approve=edit)

    assert books.paid == [row["id"] for row in books.rows]
    (started,) = [it for it in store.read(paused.session_id) if getattr(it, "program", None)]
    draws = random.Random(started.program.seed)
    first, second = draws.random(), draws.random()
    (before,) = stamps
    told = resumed.traces[0].observation
    assert before.startswith(f"({first}, ")
    assert told.startswith(before.replace(str(first), str(second)))
    assert '"amount": 1} (as the user changed it)' in told


CRASHING = """
import os, signal, sys
from ai_sdk import JsonlStateStore, tool
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain

@tool(side_effect=True)
def pay(n: int) -> str:
    "Pay."
    print(n, flush=True)
    if n == 3 and sys.argv[2] == "in a call":
        os.kill(os.getpid(), signal.SIGKILL)
    return "Paid."

def hear(event):
    if event.type == "tool_finished" and event.step == 4:
        os.kill(os.getpid(), signal.SIGKILL)

model = ScriptedModel(call("run_code", code="len([pay(n=n) for n in range(6)])"))
agent = plain(model, pay).with_code_mode().with_state_store(JsonlStateStore(sys.argv[1])).build()
agent.execute("Pay.", session_id="s", on_event=hear)
"""


@pytest.mark.parametrize(
    ("when", "rest", "outcome"), [("between calls", [4, 5], "ok"), ("in a call", [], "unknown")]
)
def test_a_killed_program_repeats_no_effect(tmp_path, when, rest, outcome):
    killed = subprocess.run([sys.executable, "-c", CRASHING, tmp_path, when], capture_output=True)
    assert (killed.returncode, killed.stdout.split()) == (-9, [b"0", b"1", b"2", b"3"])

    paid = []
    pay = Tool("pay", "Pay.", lambda n: paid.append(n), side_effect=True)
    builder = plain(ScriptedModel("Done."), pay).with_code_mode()
    execution = builder.with_state_store(JsonlStateStore(tmp_path)).build().resume("s")
    assert (paid, execution.traces[0].outcome) == (rest, outcome)


def test_a_cancel_ends_a_program_that_computes():
    token = CancelToken()

    def begin(context: ToolContext) -> None:
        """Begin."""
        threading.Timer(0.1, token.cancel).start()

    builder = coder(Books(), "begin()\nwhile True:\n    pass", tools=[begin])
    assert builder.build().execute("Go.", cancel=token).status == "cancelled"


def test_dotted_names_sub_agents_and_tool_search():
    dotted = Tool("crm.find-one", "Find.", lambda: {"name": "Ann"}, side_effect=False)
    helper = plain(ScriptedModel("Hello, Ann."), name="greeter").build().as_tool()
    code = "greeter(task='Greet ' + crm_find_one()['name'])"
    builder = coder(Books(), code, tools=[dotted, helper]).with_tool_search()
    assert result_of(builder).observation == "Hello, Ann."


def test_a_plans_step_may_run_code():
    books = Books(2)
    model = ScriptedModel(call("run_code", code=PAY_ALL), "I paid 2 invoices.", "Both are paid.")
    builder = PlanExecuteAgentBuilder("planner").with_model(model).with_code_mode()
    builder = builder.with_tools(books.invoices, books.pay)
    agent = builder.with_plan([PlanStep(id="a", task="Pay the invoices.")]).build()
    assert (agent.execute("Settle up.").status, len(books.paid)) == ("completed", 2)
