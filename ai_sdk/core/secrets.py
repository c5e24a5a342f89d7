"""Keeps secrets out of what is logged, raised or remembered.

A secret is known by its format, by the name of its field, or from the environment. Every scan is
linear in the text, and the patterns are compiled on first use.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

MASK = "[redacted]"

_SHORTEST_SECRET = 8  # masking a shorter value wherever it stands would garble ordinary words
_SECRET_VARIABLE = r"(?i)(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)"

_KEY_FORMATS = (
    r"sk-[\w-]{16,}+",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    r"(?:[sr]k_(?:live|test|prod)|whsec)_\w{10,}+",  # Stripe
    r"AIza[\w-]{30,}+|ya29\.[\w.-]{20,}+|GOCSPX-[\w-]{20,}+",  # Google
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"(?:gh[pousr]|github_pat)_\w{20,}+|gl(?:pat|ptt|rt|dt)-[\w.-]{20,}+",  # GitHub, GitLab
    r"(?:hf|gsk|r8|npm|lin_api|ntn|shp(?:at|ca|pa|ss)|do[por]_v1|glsa|sbp)_[A-Za-z0-9]{20}\w*+",
    r"(?:xai|pplx|csk|nvapi|tvly(?:-dev)?)-[A-Za-z0-9]{20}[\w-]*+",  # model and search providers
    r"(?:xox[abeprs]|xapp)-[\w-]{10,}+",  # Slack
    r"(?:pypi-AgE|dckr_pat_|hv[sb]\.|ATATT3|AGE-SECRET-KEY-|sq0(?:atp|csp)-)[\w=-]{20,}+",
    r"SG\.[\w-]{16,64}+\.[\w-]{16,}+",  # SendGrid
    r"(?:SK|dapi|key-)[0-9a-f]{32}\b",  # Twilio, Databricks, Mailgun
    r"(?:bot)?\d{8,10}+:AA[\w-]{30,}+",  # Telegram
    r"(?<!-)eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+",  # a JSON Web Token
)
_AFTER_AN_ESCAPE = r"(?<=\\[nrt])|(?<=\\u[0-9a-f]{4})"  # where a word begins in JSON
_FORMATS = (
    rf"(?a)(?:\b|{_AFTER_AN_ESCAPE})(?:{'|'.join(_KEY_FORMATS)})"
    r"|(?<=[Bb]earer )[\w.~+/=-]{16,}+"
    r"|(?<=hooks\.slack\.com/services/)[\w/]{20,}+"
    # A key that was cut off has no last line, and ends where its characters do.
    r"|-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[\w\s+/=:,.]++|\\++[nr/]|-(?!----))*+(?:-----END [A-Z0-9 ]{1,50}+-----)?"
)
_URL_PASSWORD = r"(://[^\s/:@]{0,200}:)[^\s/\"']{1,200}(?=@)"

_SECRET_FIELD = (
    r"(?:pass(?:wor[dt]|wd|_?phrase|_?code)|secret|credential|authorization|cookie"
    r"|(?:api|access|account|secret|private|signing|encryption|license|master|auth)_?key"
    r"|(?<!page_)(?<!next_)(?<!continuation_)(?<![a-z])token(?!s)|(?:access|auth|api)token"
    r"|(?<![a-z])(?:pwd|pin|otp|cvv|cvc)(?!s)|(?:db|smtp|user|admin)_pass"
    r"|(?:pin|otp|security|recovery)_code|contraseña|kennwort|mot_de_passe|senha|пароль|密码|パスワード"
    r")s?(?:_?(?:\d++|confirm(?:ation)?|hash|value|new|old))?$"
)
_FIELD = (
    r"(?:(?<![\w-])|(?<=\\[nrt]))(?P<flag>--)?"
    r"(?P<name>(?:(?i:api|access|secret|private) )?[\w-]{2,64}+)"
    r"(?:(?P<quote>\\{0,3}[\"'])?\*{0,2} {0,9}(?P<sign>=>|[:=\uff1a](?!=))\*{0,2}[ \t]{0,40}+"
    r"|(?P<tag>>)(?=[^<>\n]{1,200}+</)| (?:is|to):? |(?(flag) |(?!)))"
)
_QUOTED_VALUE = (
    r"""\\"((?:[^"\\\n]|\\[^"])*+)\\"|"((?:[^"\\\n]|\\.)*+)(?:"|$)|'((?:[^'\\\n]|\\.)*+)\'"""
)
_BARE_VALUE = r"(?:(?:Basic|Bearer|Token) )?((?:[^\s\"'\\&;,<]|[&;,](?![\w-]{1,40}=|[\s\"']|$))++)"
# Code and messages that speak of a secret without holding one.
_NO_SECRET = (
    r"(?i:null|none|true|false|str|string|required|missing)(?![\w@!#$%*-])"
    r"|\$[{(]|\$[A-Z_]++\b|[<{\[/]|[\w.]++[(\[]"
)


@lru_cache(maxsize=1024)
def is_secret_name(variable: str) -> bool:
    """Whether an environment variable of this name is likely to hold a secret."""
    return re.search(_SECRET_VARIABLE, variable) is not None


@lru_cache(maxsize=1024)
def is_secret_field(name: str) -> bool:
    """Whether an argument or a field of this name holds a secret: `apiKey`, but not `sort_key`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s.-]", "_", name[-64:]).lower()
    return re.search(_SECRET_FIELD, words) is not None


def redact_keys(text: str, *known: str | None) -> str:
    """Mask the `known` secrets, the environment's, and those that a format or a name gives away."""
    return _redact_text(text, _with_environment(known))


def redact_data(value: Any, *known: str | None) -> Any:
    """A copy of JSON-like data with each text redacted, and each secret field masked."""
    return _redact_data(value, _with_environment(known), is_secret=False)


def secrets_in(value: Any, is_secret: bool = False) -> Iterator[str]:
    """The values of the secret fields in data or text: `known` ones, where text repeats them."""
    if isinstance(value, Mapping):
        names = _secret_fields(value)
        for name, item in value.items():
            yield from secrets_in(item, is_secret or name in names)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item, is_secret)
    elif isinstance(value, str):
        yield from [value] if is_secret else (value[a:b] for a, b, _ in _named_secrets(value))


def _with_environment(known: Iterable[str | None]) -> list[str]:
    """Longest first, as one secret may hold another."""
    secrets = {*known, *(os.environ.get(name) for name in os.environ if is_secret_name(name))}
    return sorted((s for s in secrets if s and _is_distinctive(s, known)), key=len, reverse=True)


def _is_distinctive(secret: str, known: Iterable[str | None]) -> bool:
    """Whether it can be masked wherever it stands: `hunter2` can, `admin` and `1234` cannot."""
    is_mixed = len(secret) >= 6 and not secret.isalpha() and not secret.isdigit()
    return len(secret) >= _SHORTEST_SECRET or (is_mixed and secret in known)


def _secret_fields(data: Mapping[Any, Any]) -> set[Any]:
    """Also the value in a pair such as `{"field": "password", "value": "hunter2"}`."""
    names = {name for name in data if is_secret_field(str(name))}
    labels = (data.get(key) for key in ("name", "key", "field", "label", "selector"))
    if "value" in data and any(isinstance(text, str) and is_secret_field(text) for text in labels):
        names.add("value")
    return names


def _redact_data(value: Any, known: list[str], is_secret: bool) -> Any:
    if isinstance(value, Mapping):
        names = _secret_fields(value)
        return {
            name: _redact_data(item, known, is_secret or name in names)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_redact_data(item, known, is_secret) for item in value]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return MASK if is_secret and value else _redact_text(value, known)
    return MASK if is_secret else value


def _redact_text(text: str, known: list[str]) -> str:
    for secret in known:
        text = text.replace(secret, MASK)
    text = re.sub(_URL_PASSWORD, rf"\1{MASK}", re.sub(_FORMATS, MASK, text))
    parts, position = [], 0
    for start, end, mask in _named_secrets(text):
        parts += [text[position:start], mask]
        position = end
    return "".join([*parts, text[position:]])


def _named_secrets(text: str) -> Iterator[tuple[int, int, str]]:
    """Where the value of each secret field starts and ends, and what to put there."""
    position = 0
    for field in re.finditer(_FIELD, text):
        if field.start() < position or not is_secret_field(field["name"]):
            continue
        if re.match(_NO_SECRET, text[field.end() : field.end() + 64]):
            continue
        if quoted := re.compile(_QUOTED_VALUE).match(text, field.end()):
            start, position = quoted.span(quoted.lastindex or 0)
            if start < position:
                yield start, position, MASK
        elif bare := re.compile(_BARE_VALUE).match(text, field.end()):
            value = bare[1].rstrip(".)}]")
            if _is_bare_secret(field, value, text[bare.end() : bare.end() + 2]):
                position = bare.start(1) + len(value)
                quote = field["quote"] if field["quote"] and value.isdigit() else ""
                yield bare.start(1), position, f"{quote}{MASK}{quote}"  # JSON stays JSON


def _is_bare_secret(field: re.Match[str], value: str, following: str) -> bool:
    """Tells `password: hunter2` from "password: must be longer" and "the token is expired"."""
    if not value or MASK.startswith(value):
        return False
    is_assigned = field[0].endswith("=") or field["tag"] or field["flag"]
    ends_line = not following or following.startswith(("\n", "\r", "\\n", '"'))
    is_word = re.fullmatch(r"[^\W\d_]++(?:-[^\W\d_]++)?[:!?]?", value)
    return bool(is_assigned or not is_word or (field["sign"] and ends_line))
