"""The example applications, end to end, on a model that is scripted over loopback HTTP."""

import json
import re
import runpy

import httpx
import pytest

from tests.serve.front_end import front_end, serving
from tests.support.chat_server import ChatServer, call, calls
from tests.test_docs import ROOT, python

GOOD = '{"quality": "good", "score": 0.9}'


def script(*turns):
    """Plays the turns to the agents, and tells their judge that all is well."""
    left = list(turns)
    return ChatServer(lambda body: left.pop(0) if body.get("tools") else GOOD)


def refund(order_id, dollars, account):
    return calls(call("refund", {"order_id": order_id, "dollars": dollars, "account": account}))


@pytest.mark.system
def test_the_support_desk(tmp_path, monkeypatch):
    to_billing = calls(call("transfer_to_billing"))
    turns = [
        *(
            calls(call("transfer_to_repairs")),
            calls(call("search_knowledge", {"query": "ERR-4012"})),
        ),
        "It boiled dry. Let it cool for ten minutes.",
        *(to_billing, calls(call("list_orders")), refund("A1042", 400, "AC-55203")),
        *(refund("A1042", 40, "AC-55203"), "I refunded $40."),
        *(to_billing, refund("A1077", 25, "AC-70001"), "I refunded $25."),
    ]
    monkeypatch.chdir(tmp_path)
    with script(*turns) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("API_TOKENS", '{"secret-a": "ana", "secret-b": "bo"}')
        desk = runpy.run_path(str(ROOT / "examples/support_desk/app.py"))
        with front_end(desk["app"], "secret-a") as ui:
            assert "boiled dry" in ui.run("My kettle shows ERR-4012.")["result"]
            assert "errors.md" in ui.screen[-2] and "boiled dry" in ui.screen[-2]

            assert ui.run("Refund it all the same.")["result"] == "I refunded $40."
            paid = [text for text in ui.screen if text.startswith("Refunded")]
            assert paid == ["Refunded $40.00 of A1042 to AC-55203."]

            paused = ui.run("And the teapot, to AC-70001.")
            assert "not the account that paid" in paused["outcome"]["interrupts"][0]["message"]
            assert desk["ORDERS"]["ana"]["A1077"].refundable_dollars == 25
            assert ui.run(resume=ui.answer(paused, approved=True))["result"] == "I refunded $25."
            assert desk["ORDERS"]["ana"]["A1077"].refundable_dollars == 0
        with serving(desk["app"]) as url:
            body = {"threadId": "thread-1", "runId": "r", "messages": []}
            for token, status in ("secret-b", 403), ("guess", 401):
                headers = {"authorization": f"Bearer {token}"}
                assert httpx.post(url, json=body, headers=headers).status_code == status
    prompts = [body["messages"][0]["content"] for body in model.requests if body.get("tools")]
    assert all("Ana Duarte, in Portuguese" in prompt for prompt in prompts)


def test_the_researcher_streams_its_report_and_cites_only_what_it_read(tmp_path):
    findings = [
        {"fact": "It opened in 1931.", "page": "Harbour Bridge"},
        {"fact": "Ines Okafor was born in Tarrow.", "page": "Ines Okafor"},
    ]
    report = json.dumps({"title": "The bridge", "findings": findings})
    bridge, designer = (calls(call("search", {"query": each["page"]})) for each in findings)
    with script(bridge, report, designer, report) as model:
        done = python(tmp_path, model, ROOT / "examples/research.py")
    assert done.returncode == 0, done.stderr
    starts = ["(Searching", "Draft:", "That", "(Searching", "Draft:", "#", "-", "-"]
    assert [line.split()[0] for line in done.stdout.splitlines() if line] == starts
    assert done.stdout.endswith("born in Tarrow. [Ines Okafor]\n")


def inviter(body):
    """Guesses Mara's address before it looks it up, and does nothing for Tobias."""
    if not body.get("tools"):
        is_doubted = "could not confirm" in body["messages"][-1]["content"]
        return '{"quality": "invalid", "score": 0.1}' if is_doubted else GOOD
    last = body["messages"][-1]["content"]
    if "Tobias" in str(body["messages"]):
        return "Tobias is busy."
    if last.startswith("Send"):
        return calls(call("send_invitation", {"email_address": "mara@example.com"}))
    if re.fullmatch(r"\S+@\S+", last):
        return calls(call("send_invitation", {"email_address": last}))
    return "I sent it." if "was sent" in last else calls(call("address_book", {"name": "Mara"}))


@pytest.mark.system
def test_the_demo_holds_a_write_judges_the_next_and_shows_a_failure(tmp_path):
    with ChatServer(inviter) as model:
        done = python(tmp_path, model, ROOT / "examples/demo.py", "--name", "Mara", "Tobias")
    first, second = done.stdout.split("\nOn ")[1:]
    assert re.search("Held before it ran: .*mara@example.com", first)
    assert "Right: it went to m.okafor@velmar.example." in first
    assert "good, score" in first
    assert all(text in second for text in ("to nobody", "1 of 2 right"))
    assert done.returncode == 1


def picker(body):
    """Knows nothing of tickets, and fills in the routine that it is offered."""
    if not body.get("tools"):
        return GOOD
    asked = re.search(r"Move (\w+)'s newest ticket to (\w+)", body["messages"][-1]["content"])
    if not asked:
        return "I moved it."
    arguments = f'{{"customer": "{asked[1]}", "queue": "{asked[2]}"}}'
    return calls(call("move_newest_ticket", arguments))


@pytest.mark.system
def test_a_model_that_only_picks_a_routine_takes_over_after_one_lesson(tmp_path):
    with ChatServer(picker) as model:
        done = python(tmp_path, model, ROOT / "examples/teaching.py")
    assert "def move_newest_ticket" in done.stdout, done.stderr
    assert done.stdout.count("completed, right") == 2, done.stdout


def test_the_analyst_sums_a_csv_file_in_a_program(tmp_path):
    code = """
import collections, csv
totals = collections.defaultdict(float)
for row in csv.DictReader(read(path="sales.csv").splitlines()):
    totals[row["region"]] += float(row["sales"])
best = max(totals, key=lambda region: totals[region])
{"region": best, "total": totals[best]}
"""

    def analyst(body):
        last = body["messages"][-1]
        is_done = last["role"] == "tool"
        return last["content"] if is_done else calls(call("run_code", {"code": code}))

    with ChatServer(analyst) as model:
        done = python(tmp_path, model, ROOT / "examples/data_analysis.py")
    assert done.stdout == "completed Finding(region='south', total=3900.25)\n", done.stderr
