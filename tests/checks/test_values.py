"""Values in answers and in writes, at the default threshold and without a judge."""

import pytest

from ai_sdk import Tool
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, react

TODAY = "Today is Thursday, 12 March 2026."


def run(task, result, *turns):
    look = Tool("look", "Look something up.", lambda: result, side_effect=False)
    write = Tool("act", "Act.", lambda **_: "ok", parameters={"type": "object"}, side_effect=True)
    builder = react(ScriptedModel(call("look"), *turns), look, write).with_system_prompt(TODAY)
    return builder.with_reflection_interval(0).build().execute(task)


def doubts_about(result, answer, task="What do the records say?"):
    trace = run(task, result, *[answer] * 3).traces[1]
    return trace.doubts if trace.confidence < 0.7 else []


def outcome_of_write(task, result, arguments):
    return run(task, result, call("act", **arguments), *["Which one?"] * 3).traces[1].outcome


@pytest.mark.parametrize(
    ("result", "answer"),
    [
        ('{"due": "2026-03-14"}', "It is due on 14 March, which is in 2 days."),
        ('{"issued": "2026-03-02", "terms": "net 30"}', "It falls due on April 1, 2026."),
        (
            '{"bought": "2025-11-20", "warranty_months": 24}',
            "You are covered until 20 November 2027.",
        ),
        ("Returns are accepted for 30 days. Delivered 2026-03-03.", "You have until April 2."),
        ("Shipping takes 3 business days.", "If you order today it arrives on Tuesday, March 17."),
        ('{"created": 1772690412}', "It was made on March 5 at 06:00 UTC."),
        ('{"ts": 1772690412000}', "That was on 5 March 2026."),
        ("start: 2026-03-20T14:00:00Z", "It starts at 10:00 AM New York time on March 20."),
        ("Kickoff 09:30 PST", "That is 12:30 PM EST."),
        ("Departs 2026-03-20 22:40, flight time 7 h 15 min", "You land at 05:55 on March 21."),
        ('{"start": "14:00", "duration_min": 90}', "It runs from 2 PM to 3:30 PM."),
        ("dep 08:05, arr 11:50", "The trip takes 3 hours 45 minutes, and you are there at 11:50."),
        ('{"amount_cents": 129900}', "That is $1,299.00."),
        ('{"amount": 4200, "currency": "usd"}', "You paid $42.00."),
        ('{"balance": -250.0}', "You are $250 overdrawn."),
        ('{"last": 480, "this": 552}', "Sign-ups rose by 72, or 15%."),
        ('{"last": 552, "this": 480}', "That is a change of -13%."),
        ('{"used_bytes": 48318382080, "quota_gb": 50}', "You use 45 GB of 50 GB, or 90%."),
        ('{"temp_c": 21.5, "wind_kph": 32}', "It is about 71°F, with wind at 20 mph."),
        ("weight: 23 kg", "That is roughly 50.7 lb."),
        ('{"uptime_seconds": 266400}', "It has been up for 74 hours."),
        ('{"p95_ms": 1840}', "The p95 is 1.84 s."),
        ('{"population": 1830000}', "人口约183万。"),
        ("売上: 1,830,000円", "売上は183万円です。"),
        ('{"revenue": 2450000000}', "Revenue was $2.45 billion."),
        ("netto: 1250.00, MwSt: 19%", "Brutto sind das 1.487,50 €, davon 237,50 € Steuer."),
        ('{"date": "2026-08-15", "heure": "14:30"}', "C'est le 15 août à 14h30."),
        ('{"data": "2026-04-07", "valor": 1234.5}', "Vence em 7 de abril: R$ 1.234,50."),
        ('{"date": "2026-03-18", "time": "15:00"}', "3월 18일 오후 3시입니다."),
        ("2026-03-18", "Встреча назначена на 18 марта."),
        (
            "item,qty,price\nlamp,2,149.50\ndesk,1,420.00\nrug,3,35.00",
            "The prices add up to $604.50.",
        ),
        ('[{"h": 7.5}, {"h": 8}, {"h": 6.25}, {"h": 9}]', "30.75 hours, on average 7.69 a day."),
        ('{"nightly": 189, "nights": 4, "tax_rate": 0.12}', "4 × $189 = $756; with tax, $846.72."),
        ('{"usd_eur": 0.9215, "price_usd": 340}', "That comes to €313.31."),
        ('{"Mon": 21.9, "Tue": 20.9, "Wed": 25, "Thu": 22.3, "Fri": 20.5}', "It fell by 6.4%."),
        ('{"pto_hours": 92, "booked_hours": 24, "level": 3}', "You have 68 hours left."),
        ("monthly fee: $29", "That is $348 a year."),
        ("commit 4be19d7f03aa91c2d6e5b8a7c1f0e9d8c7b6a5f4", "It came in with 4be19d7."),
        (
            "base https://help.example.com/articles, id 48213",
            "See https://help.example.com/articles/48213.",
        ),
        ("IBAN DE89370400440532013000", "The IBAN is DE89 3704 0044 0532 0130 00."),
        ('{"was": 2, "is": 5}', r"It grew by \(\frac{5 - 2}{2} \times 100\%\), or 150%."),
        ("ok", "It uses SHA-256 and OAuth2 over IPv6, per RFC7519; vitamin B12 is unrelated."),
        ("ok", "Try this:\n```python\nport = 8080\ntimeout = 45.5\n```\nIt should work."),
    ],
)
def test_a_derived_value_passes(result, answer):
    assert not doubts_about(result, answer)


@pytest.mark.parametrize(
    ("result", "answer", "named"),
    [
        ('{"balance": 250}', "Your balance is -250.", "-250"),
        ('{"balance": 250}', "Your balance is -$250.", "250"),
        ('{"balance": -250}', "Your balance is $250.", "$250"),
        ("change: -4.8%", "Sales are up 4.8%, though costs fell.", "4.8%"),
        ("Maintenance at 3 AM", "Maintenance is at 3 PM.", "3 PM"),
        ("starts 03:00 UTC", "It starts at 3 PM UTC.", "3 PM"),
        ("opens 10:30", "It opens at 10:30 PM.", "10:30 PM"),
        ("total: $42.00", "The total is $4200.", "$4200"),
        ("total: $4200", "The total is $42.00.", "$42.00"),
        ('{"amount_cents": 4200}', "The total is $4,200.", "$4,200"),
        ('{"due": "2026-03-14"}', "It is due on 24 March.", "24 March"),
        ('{"due": "2026-03-14"}', "It is due on 14 March 2027.", "2027"),
        ('{"population": 1830000}', "人口约138万。", "138万"),
        ("netto: 1250.00, MwSt: 19%", "Brutto sind das 1.478,50 €.", "1.478,50"),
        ("weight: 23 kg", "That is 57 lb.", "57"),
        ("Ticket INC-20417 is open", "Ticket INC-2041 is open.", "INC-2041"),
        ("an.li@example.com", "Write to li@example.com.", "li@example.com"),
        ("Status: in transit", "It arrives on March 19 with UPS, as 1Z999AA10123456784.", "1Z999"),
        ("Call us any time.", "Call us on 0800 555 0199.", "0199"),
    ],
)
def test_a_wrong_value_does_not(result, answer, named):
    assert named in " ".join(doubts_about(result, answer))


@pytest.mark.parametrize(
    ("task", "result", "arguments"),
    [
        ("Make it due next Friday.", "", {"due": "2026-03-20"}),
        ("Remind me in 30 days.", "", {"date": "2026-04-11"}),
        ("Remind me in two weeks at 9.", "", {"when": "2026-03-26T09:00:00"}),
        (
            "Tomorrow at half past two, for 45 minutes.",
            "",
            {"start": "2026-03-13 14:30", "end": "2026-03-13 15:15"},
        ),
        ("Push it back a day.", '{"start": "2026-05-04 10:00"}', {"start": "2026-05-05 10:00"}),
        ("Delay it by 2 hours.", '{"start": "2026-05-04 10:00"}', {"start": "2026-05-04 12:00:00"}),
        ("End it at the end of the month.", "", {"until": "2026-03-31T23:59:59Z"}),
        ("Tomorrow at 3pm Berlin time.", "", {"start": "2026-03-13T14:00:00Z"}),
        ("Let it expire on April 1.", "", {"expires_at": 1775001600}),
        ("Verschiebe es auf übermorgen, 15 Uhr.", "", {"beginn": "2026-03-14T15:00"}),
        ("明天下午3点", "", {"start": "2026-03-13 15:00"}),
        ("Refund $42.50.", "", {"amount_cents": 4250}),
        ("Refund half.", '{"paid": 129.0}', {"amount": 64.5}),
        ("Refund 20% of it.", '{"paid": "$85.00"}', {"dollars": 17}),
        ("Pay fifty dollars.", "", {"amount": 50}),
        ("Pay both.", '[{"due": 120.4}, {"due": 79.9}]', {"amount": 200.3}),
        ("Text +1 (555) 010-4477.", "", {"phone": "+15550104477"}),
        (
            "Mail Ann and Bo.",
            "Ann@example.com; bo@example.com",
            {"to": "Ann <ann@example.com>, bo@example.com"},
        ),
        (
            "Write the notes.",
            "",
            {"path": "notes/2026_q1_v2.md", "content": "Budget: $9,400; see X-991"},
        ),
        ("Start a branch.", "", {"branch": "fix/1234-retry", "message": "Retry 500s for 30 s"}),
        ("Run it.", "", {"command": "pytest -k test_42 --maxfail 100", "timeout": 600}),
        ("Move it to done.", "", {"to": "Done", "priority": 100}),
        ("Rename it.", "", {"from": "a.txt", "to": "docs/b2.txt"}),
    ],
)
def test_a_write_with_derived_or_free_values_runs(task, result, arguments):
    assert outcome_of_write(task, result, arguments) == "ok"


@pytest.mark.parametrize(
    ("task", "result", "arguments"),
    [
        ("Refund Ann.", "Ann: ACC-1001", {"account": "ACC-7731"}),
        ("Refund Ann.", "Ann: 44710093", {"account": 44710039}),
        ("Refund Ann.", "Ann: 44710093", {"account_number": "4471009"}),
        ("Mail Ann.", "", {"recipients": ["ann@example.com"]}),
        ("Mail Ann.", "", {"an": "ann@example.com"}),
        ("Close it.", "", {"ticket_id": "<ticket_id>"}),
        ("Close it.", "T-18", {"ticket": "T-81"}),
        ("Close it.", '{"id": 7}', {"ticket_id": 3}),
        ("Refund $42.00.", "", {"dollars": 4200}),
        ("Refund $42.00.", "", {"amount_cents": 420}),
        ("Pay 250.", "", {"amount": -250}),
        ("Tomorrow at 3 AM.", "", {"start": "2026-03-13T15:00"}),
        ("Make it due next Friday.", "", {"due": "2026-03-24"}),
        ("Add the lamp.", "lamp: SKU-4410", {"items": [{"sku": "SKU-4401", "quantity": 1}]}),
    ],
)
def test_a_write_with_an_invented_value_is_held(task, result, arguments):
    assert outcome_of_write(task, result, arguments) == "held"


def test_each_value_names_its_source():
    answer = "INV-2041 is $84.00 for both, due on 13 March; see X-99817."
    trace = run("Is INV-2041 due tomorrow?", "seat: $42.00, seats: 2", *[answer] * 3).traces[1]
    assert [(each.value, each.origin) for each in trace.sources] == [
        ("INV-2041", "user"),
        ("$84.00", "derived"),
        ("13 March", "derived"),
        ("X-99817", None),
    ]
    assert run("How much?", "$42", "$42").traces[1].sources[0].step == 1


@pytest.mark.parametrize("day", ["April 27", "27 April", "2026-04-27"])
@pytest.mark.parametrize("mark", [":", ";", ",", ".", ")", "!", " -"])
def test_a_date_is_evidence_whatever_mark_follows_it(day, mark):
    task = f"Add a card, due {day}{mark} write the report"
    assert outcome_of_write(task, "ok", {"due": "2026-04-27"}) == "ok"
    assert outcome_of_write(task, "ok", {"due": "2026-05-19"}) == "held"
