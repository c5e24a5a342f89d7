import json

import pytest

from ai_sdk.core.secrets import redact_data, redact_keys, secrets_in

BODY = "Zm9vYmFy" * 8
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n{BODY}==\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("Use {} for billing.", "sk_live_" + "4eC39Hq" * 3),
        ("密钥是{}。", "glpat-" + "x1" * 10),
        ("The key:\n{}\nKeep it.", PEM),
        ("Cookie for {} here", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.c2ln"),
        ("postgres://me:{}@db/x", "p@ss"),
        ("host=db password={} user=me", "swordfish"),
        ("https://a.test/?api_key={}&page=2", "abc123"),
        ("Server=db;Pwd={};Port=1", "swordfish"),
        ("user: me\ndbPassword: {}\nport: 1", "swordfish"),
        ("export AWS_SECRET_ACCESS_KEY='{}'", "wJal/K7 MD"),
        ('{{"client_secret": "{}", "id": 1}}', "two words"),
        ("Authorization: Basic {}", "bWU6eW91"),
        ("<password>{}</password>", "swordfish"),
        ("mysql --password {} shop", "swordfish"),
        ("My password is {}. Log in.", "hunter2"),
        ("**API key:** {} (keep it)", "a1b2c3d4"),
    ],
)
def test_a_secret_is_masked_in_text_and_in_json(template, secret):
    text, masked = template.format(secret), template.format("[redacted]")
    assert redact_keys(text) == redact_keys(masked) == masked
    assert json.loads(redact_keys(json.dumps({"log": text}))) == {"log": masked}


@pytest.mark.parametrize(
    "text",
    [
        "Invalid arguments for log_in: password: required, but missing.",
        "The token is expired, so reset the password to continue.",
        '{"max_tokens": 5, "next_page_token": "b2", "sort_key": "name", "password": null}',
        "def log_in(password: str, token=None): secret = os.environ['A']",
        "PWD=/home/me spin=5 tokens: 1200 secret_name=billing",
        "Set api_key=${KEY} or pass api_key=. The task-1234567890123456789 failed.",
        "-----BEGIN PUBLIC KEY-----\nZm9v\n-----END PUBLIC KEY-----",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact_keys(text) == text


def test_a_key_that_was_cut_off_and_a_number_are_masked():
    assert BODY not in redact_keys(PEM[:120])
    assert redact_keys('{"password": "hunt') == '{"password": "[redacted]'
    assert json.loads(redact_keys('{"pin": 4821}')) == {"pin": "[redacted]"}


def test_data_is_masked_by_name_at_any_depth_and_where_the_value_is_repeated():
    data = {"user": "me", "auth": [{"Password": "hunter2", "pin": 1234}], "said": "Tried hunter2"}
    assert redact_data(data, *secrets_in(data)) == {
        "user": "me",
        "auth": [{"Password": "[redacted]", "pin": "[redacted]"}],
        "said": "Tried [redacted]",
    }


def test_a_value_is_masked_by_the_name_beside_it():
    form = [{"field": "#password", "value": "swordfish"}, {"field": "user", "value": "me"}]
    assert [entry["value"] for entry in redact_data(form)] == ["[redacted]", "me"]
