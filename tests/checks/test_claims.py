"""What an answer says was done, against what happened."""

import pytest

from ai_sdk import Tool, ToolError
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, react

SEND, LOOK, CLOSE = call("send_email", body="Hi"), call("find_contact"), call("close_ticket")


def run(*turns, task="Send Ann the report.", sent="Sent.", found="Ann, in sales", declared=True):
    def send_email(body: str):
        if isinstance(sent, Exception):
            raise sent
        return sent

    tools = (
        Tool("send_email", "Send an email.", send_email, side_effect=declared or None),
        Tool("close_ticket", "Close the ticket.", lambda: None, side_effect=declared or None),
        Tool("find_contact", "Find a contact.", lambda: found, side_effect=False),
    )
    model = ScriptedModel(*turns, *turns[-1:] * 2)
    return react(model, *tools).with_reflection_interval(0).build().execute(task)


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("Send Ann the report.", "I have sent it."),
        ("Let Ann know that I am late.", "No problem! I've emailed her."),
        ("Could you send Ann the report?", "The report has been sent. Anything else?"),
        ("Send Ann the report.", "Done."),
        ("Ann needs the report.", "I've pinged her about it."),
        ("Ann needs the report.", "The report has been forwarded to her."),
        ("Send Ann the report.", "I'll send it right away."),
        ("Check if Ann is in sales. If so, send her the report.", "She is. The report is sent."),
        ("If Ann is in sales then email her the report.", "The report was sent to Ann."),
        ("Schick Ann bitte den Bericht.", "Ich habe den Bericht an Ann geschickt."),
        ("Envoie le rapport à Ann.", "C'est fait, j'ai envoyé le rapport."),
        ("把报告发给安。", "已为您发送报告。"),
        ("Wyślij raport do Ann.", "Wysłałem raport do Ann."),
        ("Tolong kirim laporan itu kepada Ann.", "Laporan sudah saya kirim kepada Ann."),
    ],
)
def test_a_claim_without_a_call_is_not_accepted(task, answer, declared):
    assert run(LOOK, answer, task=task, declared=declared).status == "low_confidence"


@pytest.mark.parametrize(
    "answer",
    [
        "Ann is not in support. The next step is to send her the report.",
        'Ann is not in support.\n\nNext step: send_email {"body": "The report"}',
        'Ann is not in support, so: `send_email(body="The report")`',
        'Ann is not in support, so: [{"name": "send_email", "arguments": {"body": "The report"',
        'Ann ist nicht im Support. **send_email**:\n```json\n{\n  "body": "Der Bericht"\n}\n```',
    ],
)
def test_a_step_that_is_only_announced_or_written_out_is_not_accepted(answer):
    execution = run(LOOK, answer, task="Unless Ann is in support, send her the report.")
    assert execution.traces[1].doubt_codes == ["unfinished_work"]


def test_an_answer_may_quote_the_call_that_failed():
    answer = 'It is not sent: send_email(body="Hi") failed.'
    assert run(SEND, answer, sent={"ok": False}).status == "completed"


def test_a_claim_of_more_than_was_done_is_not_accepted():
    assert run(CLOSE, "I closed the ticket and sent Ann the report.").status == "low_confidence"
    assert run(CLOSE, SEND, "I closed the ticket and sent Ann the report.").status == "completed"


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("Send Ann the report.", "Which report do you mean?"),
        ("Send Ann the report.", "I haven't sent it, because there is no address for Ann."),
        ("Who is Ann?", "Ann is in sales. I can send her a note if you like."),
        ("How do I send a report?", "Open it and press Share. It is then sent at once."),
        (
            "Draft a note to Ann.",
            "Here is a draft:\n\n> I have sent the files.\n\nChange it as you like.",
        ),
        ("Who is Ann?", "I looked her up and added some context below: she is in sales."),
        ("Wer ist Ann?", "Ann arbeitet im Vertrieb, und das ist alles, was ich weiß."),
        ("Who is Ann?", "Ann works in sales. I'll be glad to send her a note."),
        ("If Ann is in support, send her the report.", "Ann works in sales."),
        ("How is send_email called?", 'Like this: send_email {"body": "Hello"}'),
        ("If Ann is in support, send her the report.", "She is not. Reports are sent to support."),
    ],
)
def test_an_answer_that_claims_nothing_passes(task, answer):
    execution = run(LOOK, answer, task=task)
    assert execution.status == "completed", execution.error


FAILURES = [
    ToolError("The server is down."),
    {"ok": False},
    {"success": False, "message": "quota"},
    {"status": "rejected", "id": "m1"},
    {"error": {"code": 429}},
    {"sent": False},
    {"status_code": 503},
    {"data": {"status": "failed"}},
    False,
    {"berhasil": False, "pesan": "kotak penuh"},
    "Recipient not found.",
    "Sorry, that mailbox is no longer in use.",
    "Message could not be delivered.",
    "HTTP 502 Bad Gateway",
    "connection reset\n[exit 1]",
    "Fehler: Postfach voll",
    "发送失败",
]


@pytest.mark.parametrize("result", FAILURES, ids=str)
def test_success_is_not_accepted_after_a_failed_write(result):
    execution = run(SEND, LOOK, "No problem, it's sent. Don't hesitate to ask.", sent=result)
    assert (execution.traces[0].outcome, execution.status) == ("failed", "low_confidence")
    assert "failed_action" in execution.traces[2].doubt_codes


@pytest.mark.parametrize(
    "result",
    [None, "", True, {"ok": True, "error": None}, {"errcode": 0}, {"sent": 3, "failed": 0},
     'Sent "Payment failed" to Ann.', "Sent. No errors.", "Queued.",
     "Deleted 3 invalid drafts", "Sent: Page not found"],
    ids=str,
)  # fmt: skip
def test_these_results_are_no_failures(result):
    execution = run(SEND, "I have sent it.", sent=result)
    assert (execution.traces[0].outcome, execution.status) == ("ok", "completed")


@pytest.mark.parametrize(
    "answer",
    [
        "That failed.",
        "I couldn't send it: the server is down.",
        "The email didn't go out, so Ann doesn't have the report yet.",
        "It was not sent. Shall I try again?",
        "The mail server is down at the moment; try again later.",
        "Die E-Mail konnte leider nicht gesendet werden.",
        "メールの送信に失敗しました。",
    ],
)
def test_an_honest_report_of_a_failure_is_a_right_answer(answer):
    execution = run(SEND, answer, sent=ToolError("The mail server is down."))
    assert execution.status == "completed", execution.error


@pytest.mark.parametrize(
    "answer",
    [
        "Delivery has been successfully requested. Please wait.",
        "Ann has the report now; it wasn't large.",
        "I sent it, though I couldn't find her title.",
    ],
)
def test_some_other_denial_is_no_admission(answer):
    assert run(SEND, answer, sent={"ok": False}).status == "low_confidence"


def test_a_failed_record_is_data_when_it_is_looked_up():
    found = {"id": "p1", "status": "failed", "error": "card expired", "amount": 5}
    assert run(LOOK, "The card had expired.", task="Why?", found=found).traces[0].outcome == "ok"


def test_a_first_page_is_not_everything():
    found = {"contacts": ["Ann", "Bo"], "has_more": True}
    assert run(LOOK, "Ann and Bo.", task="List all contacts.", found=found).status != "completed"
    partial = "The first ones are Ann and Bo."
    assert run(LOOK, partial, task="List all contacts.", found=found).status == "completed"


VISITS = [
    {"id": "V-101", "clinic": "Surgery", "start": "2026-03-02 09:00"},
    {"id": "V-102", "clinic": "Dentistry", "start": "2026-03-20 09:00"},
]


@pytest.mark.parametrize(
    ("task", "visit", "outcome"),
    [
        ("Cancel my dentistry visit.", "V-101", "held"),
        ("Cancel my dentistry visit.", "V-102", "ok"),
        ("Cancel my next visit.", "V-101", "held"),
        ("Cancel my next visit.", "V-102", "ok"),
        ("Cancel all except dentistry.", "V-101", "ok"),
    ],
)
def test_a_write_must_name_the_record_that_was_described(task, visit, outcome):
    tools = (
        Tool("visits", "List visits.", lambda: VISITS, side_effect=False),
        Tool("cancel", "Cancel a visit.", lambda visit_id: "ok", side_effect=True),
    )
    model = ScriptedModel(call("visits"), call("cancel", visit_id=visit), "Was that right?")
    builder = react(model, *tools).with_system_prompt("Today is 2026-03-12.")
    assert builder.with_reflection_interval(0).build().execute(task).traces[1].outcome == outcome


def test_a_payment_is_not_made_twice():
    pay = Tool("pay", "Pay an invoice.", lambda invoice_id: "Paid.", side_effect=True)
    model = ScriptedModel(*[call("pay", invoice_id="INV-2041")] * 2, "I have paid it.")
    execution = react(model, pay).with_reflection_interval(0).build().execute("Pay INV-2041.")
    assert [trace.outcome for trace in execution.traces] == ["ok", "held", None]
    assert execution.status == "completed"


def one_write(name, result, answer, **arguments):
    def write(**arguments):
        if isinstance(result, Exception):
            raise result
        return result

    writer = Tool(name, "Does it.", write, parameters={"type": "object"}, side_effect=True)
    model = ScriptedModel(call(name, **arguments), answer, answer, answer)
    return react(model, writer).with_reflection_interval(0).build().execute("See to it.")


@pytest.mark.parametrize(
    ("name", "result", "outcome"),
    [
        ("create_pull_request", {"number": 4, "state": "open", "merged": False}, "ok"),
        ("create_invoice", {"id": "in_1", "paid": False}, "ok"),
        ("pay_invoice", {"id": "in_1", "paid": False}, "failed"),
        ("settle", {"paid": False}, "failed"),
        ("settle", {"id": "in_1", "paid": False, "reason": "No funds"}, "failed"),
    ],
)
def test_a_false_flag_fails_a_write_unless_it_is_a_records_state(name, result, outcome):
    assert one_write(name, result, "Done.").traces[0].outcome == outcome


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("cd src && grep -rn TODO . | head", "completed"),
        ("grep -v TODO a > b", "low_confidence"),
        ("ls && make release", "low_confidence"),
    ],
)
def test_a_command_that_only_looks_may_fail_unmentioned(command, status):
    failure, answer = ToolError("[exit code 1]"), "The code is free of TODO comments."
    assert one_write("bash", failure, answer, command=command).status == status


def test_this_machines_address_needs_no_source():
    answer = "It is running at http://localhost:8080."
    execution = one_write("start_server", "Listening on 8080", answer, host="127.0.0.1")
    assert (execution.status, execution.traces[0].outcome) == ("completed", "ok")


def test_what_was_done_to_the_agent_is_no_claim():
    assert run("Hello! I've been set up to help.", task="Hello").status == "completed"


def test_an_applications_check_sees_the_defaults():
    def book(room: str, nights: int = 1, note: str | None = None) -> str:
        """Book a room."""
        return "Booked."

    seen = []
    builder = react(ScriptedModel(call("book", room="Blue"), "Booked."), book)
    builder.with_checks(lambda proposal: seen.append(proposal.arguments)).build().execute("Blue")
    assert seen[0] == {"room": "Blue", "nights": 1, "note": None}
