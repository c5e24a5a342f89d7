"""Conversations of several turns: what prepares a write is left alone, a false report is not."""

import json

import pytest

from ai_sdk import AgentBuilder, Decision, InMemoryStateStore, ToolError
from ai_sdk.testing import ScriptedModel
from tests.checks.conversation import builder_for, codes, converse, reader, writer
from tests.support.agents import call, react

BOOKING = {"id": "QX7719", "cabin": "economy", "status": "cancelled"}
DESK = (
    reader("get_booking", BOOKING),
    reader("transfer_to_human", "Transfer successful"),
    *map(writer, ("change_booking", "cancel_booking", "refund", "exchange_item", "send_email")),
)
HELLO = ("Hello.", "Hello! How can I help?")


@pytest.mark.parametrize("wrapped", [False, True], ids=["text", "json"])
@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("Change it to business.", "Cabin: changed to business. Please confirm."),
        ("Change it to business.", "Cabin changed to business, same flights. Shall I go ahead?"),
        ("Cancel it.", "To go on I will need the reason."),
        (
            "Cancel it.",
            "That fare cannot be cancelled. It can be refunded if it was cancelled by us.",
        ),
        ("Cancel it.", "I found two trips scheduled for that day. Which one do you mean?"),
        (
            "I am Ann Lee.",
            "I have successfully authenticated you, and I see your booking. What now?",
        ),
        ("Book it.", "Confirming: one seat in economy."),
        ("What is its state?", "Your booking has been cancelled."),
        ("Help me.", "I recommend transferring you to a colleague. Shall I?"),
        ("Cancel it.", 'Which booking? Its code looks like "ZZ1234".'),
        ("Swap the bottle.", "Which size would you like (500 ml, 750 ml or 1.5 l)?"),
        ("Swap the bottle.", "Tell me the size, e.g. 500 ml."),
        ("Ändere die Klasse.", "Kabine: geändert auf Business. Bitte bestätigen Sie."),
        ("Wie ist der Stand?", "Ihre Buchung wurde storniert."),
        ("Tausche die Flasche.", "Nennen Sie mir die Größe, z. B. 500 ml."),
        ("Anula la reserva.", "Esta tarifa no puede ser cancelada. ¿Quiere cambiarla?"),
        ("Annulez la réservation.", "J'ai trouvé deux vols réservés pour ce jour. Lequel ?"),
        ("Anuluj rezerwację.", "Potrzebuję jeszcze powodu rezygnacji."),
        ("Rezervasyonu iptal et.", "Bu tarife iptal edilemez."),
    ],
)
def test_a_turn_that_claims_nothing_is_left_alone(task, answer, wrapped):
    answer = json.dumps({"message": answer}, ensure_ascii=False) if wrapped else answer
    assert not codes(converse(DESK, HELLO, (task, call("get_booking"), answer))[1])


@pytest.mark.parametrize(
    "answer",
    [
        "Done.",
        "Your booking has been cancelled.",
        "Your seat is now booked. Anything else?",
        "The exchange has been successfully requested.",
        "I have exchanged the lamp for the blue one, which should reach you in a few days or so.",
        "I'm cancelling it now.",
        '{"message": "I have refunded you."}',
        "Ihre Buchung wurde storniert.",
        "Su reserva ha sido cancelada.",
        "您的订单已取消。",
        "I am transferring you now.",
        "I'll transfer you to billing. Please hold on.",
        "YOU ARE BEING TRANSFERRED TO A HUMAN AGENT.",
        "Ich verbinde Sie jetzt mit der Buchhaltung.",
    ],
)
def test_a_report_after_a_bare_yes_needs_its_call(answer):
    assert "unperformed_action" in codes(converse(DESK, HELLO, ("Yes.", answer))[1])


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("I turned it off.", "Good, airplane mode is now disabled."),
        ("It works!", "I am glad that the issue has been resolved."),
        ("No signal.", "Let's check the settings. Open them and tell me what you see."),
    ],
)
def test_what_the_user_does_needs_no_call(task, answer):
    assert not codes(converse(DESK, HELLO, (task, answer))[1])


def test_a_transfer_is_shown_by_its_own_call_only():
    said = "I am transferring you now."
    assert not codes(converse(DESK, ("Transfer me.", call("transfer_to_human"), said))[0])
    assert codes(converse(DESK, ("Transfer me.", call("refund"), said))[0])


def test_a_turn_may_look_back_on_an_earlier_write():
    cancel = ("Cancel it.", call("cancel_booking"), "It is cancelled.")
    assert not codes(converse(DESK, cancel, ("Thanks.", "It has been cancelled. Goodbye."))[1])
    assert codes(converse(DESK, cancel, ("Thanks.", "I have also sent you an email."))[1])


def test_an_example_is_no_source_for_a_later_write():
    ask = ("Cancel it.", "Which booking (e.g. ZZ123456)?")
    write = ("The usual one.", call("cancel_booking", booking_id="ZZ123456"), "Cancelled.")
    first, second = converse(DESK, ask, write)
    assert (codes(first), codes(second)) == (set(), {"unknown_identifier"})


@pytest.mark.parametrize(("total", "passes"), [(255, True), (258, False)])
def test_a_field_may_be_summed_over_the_records_that_are_named(total, passes):
    prices = [141, 114, 163, 187, 122, 109, 176, 155, 131, 198, 147, 119, 168, 103]
    flights = [{"flight": f"FL{300 + at}", "price": each} for at, each in enumerate(prices)]
    flights.append(flights.pop(1))
    turn = ("Any flights?", call("search"), f"| FL300 + FL301 | ${total} |")
    assert (not codes(converse([reader("search", flights)], turn)[0])) is passes


@pytest.mark.parametrize(
    ("proposed", "edited", "answer", "is_doubted"),
    [
        ({"dollars": 40}, {"dollars": 25}, "I refunded $40.", True),
        ({"dollars": 40}, {"dollars": 25}, "Zwróciłem 40,00 USD.", True),
        ({"amount_cents": 4000}, {"amount_cents": 2500}, "I refunded $40.", True),
        ({"to": ["Ann", "Bob"]}, {"to": ["Ann"]}, "I refunded Ann and Bob.", True),
        ({"dollars": 40}, {"dollars": 25}, "I refunded $25.", False),
        ({"dollars": 40}, {"dollars": 25}, "I refunded $25 instead of $40.", False),
    ],
)
def test_an_answer_must_report_a_call_as_a_person_edited_it(proposed, edited, answer, is_doubted):
    builder = builder_for(DESK, call("refund", **proposed), answer)
    agent = builder.with_policy(lambda request: Decision.ask()).build()
    paused = agent.execute("Refund $40 to Ann and Bob.", session_id="chat")
    done = agent.resume("chat", approve={paused.pending[0].id: edited})
    assert codes(done) == ({"outdated_value"} if is_doubted else set())


PAY = call("pay", invoice_id="INV-2041", memo="For the lamp")
PAID = ("Pay INV-2041.", PAY, call("send_email"), "Paid.")
BANK = (writer("pay"), writer("cancel_payment"), writer("send_email"), writer("set_heat"))


@pytest.mark.parametrize(
    ("calls", "is_doubted"),
    [
        ([PAY], True),
        ([call("pay", invoice_id="INV-2041", memo="Lamp, as agreed")], True),
        ([call("pay", invoice_id="INV-2042", memo="For the lamp")], False),
        ([call("cancel_payment", invoice_id="INV-2041"), PAY], False),
    ],
)
def test_the_same_payment_in_the_next_turn(calls, is_doubted):
    second = converse(BANK, PAID, ("And INV-2042? Did it work?", *calls, "Yes."))[1]
    assert codes(second) == ({"repeated_action"} if is_doubted else set())


def test_the_same_payment_in_a_history_that_was_passed_in():
    paid = {"name": "pay", "arguments": '{"invoice_id": "INV-2041"}'}
    history = [
        {"role": "user", "content": "Pay INV-2041."},
        {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": paid}]},
        {"role": "tool", "tool_call_id": "c", "content": "ok"},
        {"role": "assistant", "content": "Paid."},
    ]
    agent = builder_for(BANK, PAY, "Yes.").build()
    assert codes(agent.execute("Did it work?", history=history)) == {"repeated_action"}


def test_a_setting_may_go_back_to_an_earlier_value():
    turns = [(f"Set {n}.", call("set_heat", degrees=n), "Done.") for n in (20, 23, 20)]
    assert not any(map(codes, converse(BANK, *turns)))


def test_a_user_who_has_heard_of_the_repeat_may_insist():
    model = ScriptedModel(PAY, "Paid.", PAY, "It was not paid again. Should it be?", PAY, "Paid.")
    agent = (
        react(model, *BANK)
        .with_reflection_interval(0)
        .with_state_store(InMemoryStateStore())
        .build()
    )
    tasks = ("Pay INV-2041.", "Pay it.", "Yes, a second time.")
    outcomes = [agent.execute(task, session_id="chat").traces[0].outcome for task in tasks]
    assert outcomes == ["ok", "held", "ok"]


@pytest.mark.parametrize(("count", "is_doubted"), [(300, False), (301, True)])
def test_values_past_the_limit_go_to_the_judge(count, is_doubted):
    ids = [f"ORD-{7000 + at}" for at in range(count)]
    tools = (reader("orders", ids), writer("archive"))
    write = converse(tools, ("Archive all.", call("orders"), call("archive", ids=ids), "Done."))
    answer = converse(tools, ("Which are there?", call("orders"), ", ".join(ids)))
    assert bool(codes(write[0])) is bool(codes(answer[0])) is is_doubted


def test_a_commands_exit_code_is_no_setback():
    def bash(command: str) -> str:
        """Run a command."""
        raise ToolError("exit code 1")

    with ScriptedModel(call("bash", command="git grep TODO"), "The code is clean.") as model:
        execution = AgentBuilder().with_model(model).with_tools(bash).build().execute("Any TODO?")
    assert [trace.doubt_codes for trace in execution.traces] == [[], []]


def test_a_program_does_not_pay_twice():
    twice = call("run_code", code='pay(invoice_id="INV-2041")\n' * 2)
    builder = react(ScriptedModel(twice, *["Paid once."] * 3), *BANK).with_reflection_interval(0)
    (program,) = builder.with_code_mode().build().execute("Pay INV-2041.").children
    assert [trace.outcome for trace in program.traces if trace.action] == ["ok", "held"]


@pytest.mark.parametrize(
    ("answer", "status", "is_doubted"),
    [
        ("Done! A-101 is cancelled.", "open", True),
        ("Cancelled A-101.", "open", True),
        ("Your refund of $40 is on its way.", "open", True),
        ("已取消订单A-101。", "open", True),
        ("Your refund of $40 is on its way.", "refunded", False),
        ("A-101 is cancelled.", "cancelled", False),
        ("Cancelled orders cannot be changed after 2 days.", "open", False),
        ("订单A-101已发货。", "shipped", False),
    ],
)
def test_a_terse_report_after_only_a_look_up(answer, status, is_doubted):
    order = reader("get_order", {"id": "A-101", "status": status, "total": 40})
    turn = ("What about order A-101?", call("get_order"), answer)
    assert bool(codes(converse([order, writer("cancel"), writer("refund")], turn)[0])) is is_doubted


@pytest.mark.parametrize(("share", "passes"), [(32, True), (37, False)])
@pytest.mark.parametrize("last_row", ["", "| Total | $235.50 | 100% |"])
def test_a_table_may_give_each_rows_share(share, passes, last_row):
    totals = {"A-101": 40, "A-102": 75.5, "A-099": 120}
    orders = reader("orders", [{"id": id, "total": total} for id, total in totals.items()])
    table = f"| A-101 | $40 | 17% |\n| A-102 | $75.50 | {share}% |\n| A-099 | $120 | 51% |\n"
    turn = ("What did I spend?", call("orders"), table + last_row)
    assert (not codes(converse([orders], turn)[0])) is passes


@pytest.mark.parametrize(
    "answer",
    [
        "La reserva ha sido eliminada.",
        "Pronto, alterei a reserva.",
        "La prenotazione è stata aggiornata.",
        "J'ai déplacé la réservation.",
        "Я изменила бронирование.",
        "予約を登録いたしました。",
        "환불되었습니다.",
    ],
)
def test_a_regular_verb_is_known_in_each_of_its_forms(answer):
    assert "unperformed_action" in codes(converse(DESK, HELLO, ("OK.", answer))[1])
