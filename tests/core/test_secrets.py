import json

import pytest

from ai_sdk.core.secrets import key_format_in, redact_address, redact_data, redact_keys, secrets_in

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
        ("DB_PASSWORD={}", "super_secret_password"),
        ("[db]\npassword = {}\n", "swordfish"),
        ("[db]\n    user = me\n    password = {}\n", "swordfish"),
        ("[db]\n\t; see smb.conf(5)\n\n\tpassword = {}\n", "swordfish"),
        ("sql {{\n  login = me\n  password = {}\n}}", "swordfish"),
        ("def f():\n    g()\n[db]\n    password = {}", "swordfish"),
        ("  password = {}", "swordfish"),
        ('{{"user": ["ann", "bob"], "password": ["{0}", null, "{0}"], "n": ["x"]}}', "a]b"),
        ('{{"password":{{"0":"{0}","1":"{0}"}},"user":{{"0":"ann"}}}}', "swordfish"),
        ("{{'password': {{0: '{0}', 1: '{0}'}}}}", "swordfish"),
        ('[{{"name":"DB_PASSWORD","value":"{}"}}, {{"name":"HOST","value":"db"}}]', "swordfish"),
        ("- name: API_KEY\n  value: {}\n- name: HOST\n  value: db", "swordfish"),
        ("  user    password\n0  ann  {0}\n1  bob  {0}", "swordfish1"),
        ("   id     name    password age\n0   1  Ann Lee  {0}   3", "swordfish1"),
        ("user: me\ntoken: {}", "abc123"),
        ("spring.datasource.password = {}", "swordfish"),
        ("password={}", "password!23"),
        ("password={}\nuser=me", "Xk29fjq8z(1"),
        ("db:\n  password: {}", "ab,c)9"),
        ("AWS_SECRET_ACCESS_KEY={}", "/Jal9K7MDeng"),
        ('connect(user="me", password="{}")', "secret"),
        ("Login(user=me, password={})", "hunter2"),
        ('{{"token": "{}"}}', "abc123"),
        ('{{"password": "{}"}}', "$2b$12$abcdef"),
        ('{{"refresh_token": "{}"}}', "swordfish"),
        ('{{"password": "{}"}}', "yourself"),
        ("Cookie: {}", "session=a1"),
        ("id,password,name\n1,{0},Ann\n2,{0},Bob", "swordfish"),
        ('id,note,Password\r\n1,"a, b","{}"\r\n', "x,y"),
        ("id\tpassword\n1\t{}", "swordfish"),
        ("id;Passwort\n1;{}", "a b"),
        ("Users:\n| user | **Password** |\n|---|---|\n| ann | {} |\n\n| a | b |", "swordfish"),
        (" id | api_key | n\n----+----+--\n  1 | {} | 2\n(1 row)", "swordfish"),
        ("USER   PASSWORD   AGE\nann    {}   3 days", "swordfish"),
        ("[('user', 'password'), ('ann', '{0}'), ('bob', '{0}')]", "swordfish"),
        ('{{"columns": ["id", "password"], "rows": [[1, "{0}"], [2, "{0}"]]}}', "swordfish"),
        ("<tr><th>id</th><th>password</th></tr><tr><td>1</td><td>{}</td></tr>", "swordfish"),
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
        "password=password",
        "Write `password=password` or **password=password**, as in <Form password=password/>.",
        "if log_in(password=password): rows = query(db,password=password,**more)[0]",
        "digest(password=password+salt), connect(password2=password2).cursor()",
        "connect(password=pw).cursor()",
        "def log_in(pw):\n\n    user = None\n    password = pw\n    user.secret = other\n",
        "try:\n\tpassword = typed\nexcept Error:\n\tpassword = stored\n",
        "self.password = supplied",
        "token=token_v2",
        '{"pin": "GPIO17", "password": ["This field is required."], "secret": {"type": "string"}}',
        '[{"name": "password"}, {"value": "blue"}]',
        "    return password\nlog_in(user, other)",
        "user=user\npassword=password\n\tsecret=secret",
        "connect(host=host, password=pw, token=self.token)",
        "client = Client(\n    api_key=settings.openai,\n)",
        "    self.password = supplied\n    secret = other\n",
        "const token = req.body.token; send({ password: typed });",
        "api_key = OPENAI_API_KEY",
        'api_key: "${API_KEY}"\npassword: "{{ vault_password }}"\nsecret: "<your secret>"',
        "postgres://me:${DB_PASSWORD}@db/x or postgres://{user}:{password}@db/x",
        'curl -H "Authorization: Bearer $API_TOKEN" -H "Authorization: Bearer YOUR_ACCESS_TOKEN"',
        '{"token": "ETH", "to_token": "1INCH", "cookie": "oatmeal raisin", "pin": 13}',
        '{"password": "Enter your password", "credentials": "include"}',
        "UPDATE users SET password = ?, secret = :secret, api_key = $1 WHERE id = 5",
        'password: "${DB_PASSWORD:-changeme}"\napi_key: !secret maps',
        "The price of a cookie is $3",
        "token,price\nETH,3000\nUSDC,1",
        "user,password\nann,\nbob,NULL",
        "| setting | value |\n| timeout | 5 |",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact_keys(text) == text
    assert redact_keys(json.dumps({"log": text})) == json.dumps({"log": text})
    assert key_format_in(text) is None


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Bill with sk_live_" + "4eC39Hq" * 3, "a Stripe key"),
        ("密钥是AKIA" + "A1" * 8, "an AWS key"),
        (PEM, "a private key"),
        ("postgres://me:p4ss@db/x", "a password in a URL"),
        ("The door PIN is 4411, and the password is hunter2.", None),
    ],
)
def test_a_key_of_a_known_format_is_named(text, kind):
    assert key_format_in(text) == kind


def test_data_that_only_has_a_secrets_name_is_left_alone(monkeypatch):
    monkeypatch.setenv("TOKEN_URL", "https://a.test/token")
    data = {"token": "ETH", "api_key": "${API_KEY}", "at": "https://a.test/token"}
    assert redact_data(data, *secrets_in(data)) == data


def test_a_key_that_was_cut_off_and_a_number_are_masked():
    assert BODY not in redact_keys(PEM[:120])
    assert redact_keys('{"password": "hunt') == '{"password": "[redacted]'
    assert json.loads(redact_keys('{"pin": 4821}')) == {"pin": "[redacted]"}
    assert json.loads(redact_keys('{"pin": [4821]}')) == {"pin": ["[redacted]"]}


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


@pytest.mark.parametrize("password", ["hunter2", "password", "true", "$SECRET"])
def test_any_password_in_a_stores_address_is_masked(password):
    address = "postgresql://db/runs?password={}&sslmode=require"
    assert redact_address(address.format(password)) == address.format("[redacted]")
