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
_SECRET_VARIABLE = (
    r"(?i)(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)|(?<![A-Z])PASS|_PWD?|CREDENTIALS?)(?:_|\d*$)"
)
_ABOUT_A_SECRET = r"(?i)_(?:FILE|PATH|DIR|URL|HEADER|NAME)$"  # such as TOKEN_URL

# What stands in for a secret in templates and examples: ${KEY}, {{ key }}, <key>, YOUR_KEY, ***.
_PLACEHOLDER = (
    r"(?:\$?\{[\w\s.:|$(){}\[\]'\"-]{0,80}\}|\$\([^)]{1,80}\)|\$(?:[A-Z_][A-Z_\d]*+|[a-z_]++)"
    r"|<[\w\s/.=%-]{1,80}>|%(?:\(\w++\))?[sv]|%[A-Z_]++%|[*\u2022]{3,}+|\.{3}|\[redacted\]"
    r"|(?i:your[a-z_ -]{0,40}(?:key|token|secret|password|here))"
    r"|(?:[A-Z]++_){1,5}(?:KEY|TOKEN|SECRET|PASSWORD))"
)
_KEY_FORMATS = {
    "a model provider's API key": (
        r"sk-[\w-]{16,}+|(?:hf|gsk|r8)_[A-Za-z0-9]{20}\w*+"
        r"|(?:xai|pplx|csk|nvapi|tvly(?:-dev)?)-[A-Za-z0-9]{20}[\w-]*+"
    ),
    "a Stripe key": r"(?:[sr]k_(?:live|test|prod)|whsec)_\w{10,}+",
    "a Google key": r"AIza[\w-]{30,}+|ya29\.[\w.-]{20,}+|GOCSPX-[\w-]{20,}+",
    "an AWS key": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "a GitHub token": r"(?:gh[pousr]|github_pat)_\w{20,}+",
    "a GitLab token": r"gl(?:pat|ptt|rt|dt)-[\w.-]{20,}+",
    "a Slack token": r"(?:xox[abeprs]|xapp)-[\w-]{10,}+",
    "a Slack webhook": r"(?<=hooks\.slack\.com/services/)[\w/]{20,}+",
    "a SendGrid key": r"SG\.[\w-]{16,64}+\.[\w-]{16,}+",
    "a Telegram token": r"(?:bot)?\d{8,10}+:AA[\w-]{30,}+",
    "a service's access token": (
        r"(?:npm|lin_api|ntn|shp(?:at|ca|pa|ss)|do[por]_v1|glsa|sbp)_[A-Za-z0-9]{20}\w*+"
        r"|(?:pypi-AgE|dckr_pat_|hv[sb]\.|ATATT3|AGE-SECRET-KEY-|sq0(?:atp|csp)-)[\w=-]{20,}+"
        r"|(?:SK|dapi|key-)[0-9a-f]{32}\b"  # Twilio, Databricks, Mailgun
    ),
    "a JSON Web Token": r"(?<!-)eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+",
}
_WORD_START = r"(?:\b|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4}))"  # in JSON, also after an escape
_BEARER = rf"(?<=[Bb]earer )(?!{_PLACEHOLDER}(?![\w.~+/=-]))[\w.~+/=-]{{16,}}+"
_PRIVATE_KEY = (  # One that was cut off has no last line, and ends where its characters do.
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[\w\s+/=:,.]++|\\++[nr/]|-(?!----))++(?:-----END [A-Z0-9 ]{1,50}+-----)?"
)
_KEYS = rf"(?a){_WORD_START}(?:{'|'.join(_KEY_FORMATS.values())})|{_BEARER}|{_PRIVATE_KEY}"
_URL_PASSWORD = rf"(://[^\s/:@]{{0,200}}:)(?!{_PLACEHOLDER}@)[^\s/\"']{{1,200}}(?=@)"

_SECRET_WORD = (  # a part of each name below, to pass quickly over text that has none
    "pass|secret|credential|authorization|cookie|key|token|pwd|pin|otp|cv[vc]|code|contraseña"
    "|kennwort|senha|пароль|密码|パスワード"
)
_SECRET_FIELD = (
    r"(?:pass(?:wor[dt]|wd|_?phrase|_?code)|secret|credential|authorization|cookie"
    r"|(?:api|access|account|secret|private|signing|encryption|license|master|auth)_?key"
    r"|(?<!page_)(?<!next_)(?<!continuation_)(?<![a-z])token(?!s)|(?:access|auth|api)token"
    r"|(?<![a-z])(?:pwd|pin|otp|cvv|cvc)(?!s)|(?:db|smtp|user|admin)_pass"
    r"|(?:pin|otp|security|recovery)_code|contraseña|kennwort|mot_de_passe|senha|пароль|密码|パスワード"
    r")s?(?:_?(?:\d++|confirm(?:ation)?|hash|value|new|old))?$"
)
_FIELD = (
    r"(?:(?<![\w-])(?<!\$\{)(?!(?<=\\)[nrt])|(?<=\\[nrt]))(?P<flag>--)?"
    r"(?P<name>(?:(?i:api|access|secret|private) )?[\w-]{2,64}+)"
    r"(?:(?P<quote>\\{0,3}[\"'])?\*{0,2} {0,9}(?P<sign>=>|[:=\uff1a](?!=))\*{0,2}[ \t]{0,40}+"
    r"|(?P<tag>>)(?=[^<>\n]{1,200}+</)| (?:is|to):? |(?(flag) |(?!)))"
)
_QUOTED_VALUE = (
    r"""\\"((?:[^"\\\n]|\\[^"])*+)\\"|"((?:[^"\\\n]|\\.)*+)(?:"|$)|'((?:[^'\\\n]|\\.)*+)\'"""
)
_BARE_VALUE = (
    r"(?:(?:Basic|Bearer|Token) )?((?:[^\s\"'\\&;,<]|[&;,](?![\w-]{1,40}=|[\s\"'\\]|$))++)"
)
_COLUMN = r"\[|\{(?=(?:\\n|\s)*+\\?[\"']?\d++\\?[\"']?:)"  # as a list, or by row number
_ITEM = rf"(?:\\n|[\s,])*+(?:\\?[\"']?\d++\\?[\"']?:\s*+)?(?:{_QUOTED_VALUE}|(\d++)|\w++(?![(\[]))"
_LABELS = ("name", "key", "field", "label", "selector")  # which name the `value` beside them
_LABEL_BEFORE = rf"(?i)\b(?:{'|'.join(_LABELS)})\W{{1,8}}([\w.-]++)(?:\\[nrt]|[^\w{{}}])++$"
# These names have everyday meanings too, so their value must look like a secret.
_EVERYDAY_FIELD = (
    r"(?i)^(?!.*(?:access|auth|api|refresh|session).?token)"
    r".*(?:token|cookie|credential|authorization|(?<![a-z])pin)s?$"
)
_CONSTANT = r"(?i:null|nil|none|undefined|true|false|str|string|bytes|secretstr|required|missing)"
_NO_LITERAL = (  # also a path, a structure, a call, a comment, a YAML tag or an SQL parameter
    rf"(?:{_CONSTANT}|{_PLACEHOLDER})(?![\w@!#$%*-])|\$[{{(]|[<{{\[]|~?\.{{0,2}}/[a-z_.-]++\b"
    r"|[\w.]++[(\[](?![\w!#$%&*@^-]++(?:[\r\n]|\\n|$))"
    r"|\((?:[\s\"'\\]|$)|# |![a-z]++ |(?:\?|:[a-z_]++|\$\d++)(?![^\s,;)\"\\])"
)
_IDENTIFIER = r"[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+"
_PASSWORD_GOES_ON = r"[!@#$%^&*?+=./:-]++\w"  # as `password!23` does after the word
_LINE_START = r'\n|(?:\\r)?\\n|": ?"'  # also in a JSON string
_LINE_OF_CODE = (  # a member, a call or a definition, or the start of a block, but no comment
    r"(?![#;])(?:.*?(?:\b(?:self|this)\.|\w\()"
    r"|(?:[)}]|(?:if|elif|else|for|while|try|except|finally|with|case|class)\b).*[:{]$)"
)

_TABLES = (  # a row, what separates its cells, and what stands between two rows
    (r"([^\r\n]++)", (r"[|\u2502]", r"\t", ",", ";", r"(?<=\S) {2,}+(?=\S)"), r"\r?\n"),
    (r"[\[(]([^][()]++)[\])]", (",",), r"[\])][\s,]*+(?:[\"']\w++ ?[\"']:)?[\s\[(]++"),
    (
        r"<tr[^<>]*+>\s*+<t[dh][^<>]*+>((?:[^<]|<(?!/?tr\b))*?)</t[dh]>\s*+</tr>",
        (r"</t[dh]>\s*+<t[dh][^<>]*+>",),
        r"(?:\s*+</?t[^<>]*+>)++",
    ),
)
_HEADING = r"[\w .#/()*`-]{0,40}"
_RULE = r" *+[ |:+=\u2500-\u257f-]++"  # a line that a table is drawn with
_UNESCAPED = {"\\n": " \n", "\\r": "  ", "\\t": " \t", '\\"': ' "'}

_Span = tuple[int, int, str]  # where a secret starts and ends, and what to put there


@lru_cache(maxsize=1024)
def is_secret_name(variable: str) -> bool:
    """Whether an environment variable of this name is likely to hold a secret."""
    return re.search(_SECRET_VARIABLE, variable) is not None


@lru_cache(maxsize=1024)
def is_secret_field(name: str) -> bool:
    """Whether an argument or a field of this name holds a secret: `apiKey`, but not `sort_key`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s.-]", "_", name[-64:]).lower()
    return re.search(_SECRET_FIELD, words) is not None


def key_format_in(text: str) -> str | None:
    """Name the kind of key that the text holds, such as "an AWS key", if it has a known format."""
    formats = {name: f"(?a){_WORD_START}(?:{key})" for name, key in _KEY_FORMATS.items()}
    formats["a private key"], formats["a bearer token"] = _PRIVATE_KEY, f"(?a){_BEARER}"
    formats["a password in a URL"] = _URL_PASSWORD
    if any(secret in text for secret in _with_environment(())):
        return "a secret of this process's environment"
    return next((name for name, key in formats.items() if re.search(key, text)), None)


def redact_keys(text: str, *known: str | None) -> str:
    """Mask the `known` secrets, the environment's, and those that a format or a name gives away."""
    return _redact_text(text, _with_environment(known))


def redact_address(place: str) -> str:
    """Mask the password in a store's address, whatever it looks like. A folder stays as it is."""
    return re.sub(r"(?<=password=)[^&]*", MASK, redact_keys(place)) if "://" in place else place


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
        yield from [value] if is_secret else (value[a:b] for a, b, _ in _secret_spans(value))


def _with_environment(known: Iterable[str | None]) -> list[str]:
    """Longest first, as one secret may hold another."""
    names = (n for n in os.environ if is_secret_name(n) and not re.search(_ABOUT_A_SECRET, n))
    secrets = {*known, *map(os.environ.get, names)}
    return sorted((s for s in secrets if s and _is_distinctive(s, known)), key=len, reverse=True)


def _is_distinctive(secret: str, known: Iterable[str | None]) -> bool:
    """Whether it can be masked wherever it stands: `hunter2` can, `admin` and `1234` cannot."""
    is_mixed = len(secret) >= 6 and not secret.isalpha() and not secret.isdigit()
    return len(secret) >= _SHORTEST_SECRET or (is_mixed and secret in known)


def _holds_secret(name: str, value: object) -> bool:
    """Tells `password: "hunter2"` from `password: "${DB_PASSWORD}"` and `token: "ETH"`."""
    if not is_secret_field(name):
        return False
    if not isinstance(value, str | int):
        return True
    text = re.sub("^(?:Basic|Bearer|Token) ", "", str(value))
    is_label = re.fullmatch(r"[A-Z][a-z]*+(?: [A-Za-z']++)*+[.:!?]?", text) and name in text.lower()
    if not text or is_label or re.fullmatch(_PLACEHOLDER, text):
        return False
    if text != str(value) or not re.search(_EVERYDAY_FIELD, name):
        return True
    if name.lower().endswith("pin") and (number := re.fullmatch(r"[A-Z_]*+(\d++)", text)):
        return len(number[1]) >= 4  # which `13` and `GPIO17` do not have
    if re.fullmatch(r"[a-z_]++\d?", text) and name.lower() in text.split("_"):
        return False  # a variable, such as `token_v2`
    return re.match(r"(?!0x[\da-fA-F]{40}$)(?:\S{16}|(?=\S{6})\S*?[\d_=+/])", text) is not None


def _secret_fields(data: Mapping[Any, Any]) -> set[Any]:
    """Also the value in a pair such as `{"field": "password", "value": "hunter2"}`."""
    names = {name for name, value in data.items() if _holds_secret(str(name), value)}
    labels = (data.get(key) for key in _LABELS)
    if "value" in data and any(_holds_secret(str(label), data["value"]) for label in labels):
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
    text = re.sub(_URL_PASSWORD, rf"\1{MASK}", re.sub(_KEYS, MASK, text))
    parts, position = [], 0
    for start, end, mask in _secret_spans(text):
        if start >= position:
            parts += [text[position:start], mask]
        position = max(position, end)
    return "".join([*parts, text[position:]])


def _secret_spans(text: str) -> list[_Span]:
    if not re.search(_SECRET_WORD, text.lower()):
        return []
    return sorted([*_named_secrets(text), *_secret_cells(text)])


def _named_secrets(text: str) -> Iterator[_Span]:
    """Find the value of each secret field, such as `password=hunter2`."""
    position = 0
    for field in re.finditer(_FIELD, text):
        name = field["name"]
        if name.lower() == "value":  # as in {"name": "DB_PASSWORD", "value": "hunter2"}
            label = re.search(_LABEL_BEFORE, text[max(field.start() - 150, 0) : field.start()])
            name = label[1] if label else name
        if field.start() < position or not is_secret_field(name):
            continue
        if field["quote"] and (column := re.compile(_COLUMN).match(text, field.end())):
            yield from _secret_items(field, name, column.end())
        elif quoted := re.compile(_QUOTED_VALUE).match(text, field.end()):
            start, end = quoted.span(quoted.lastindex or 0)
            if _holds_secret(name, text[start:end]):
                position = end
                yield start, end, MASK
        elif bare := re.compile(_BARE_VALUE).match(text, field.end()):
            value = bare[1].rstrip(".)}]")
            position = bare.start(1) + len(value)
            if _is_literal(field, bare, value) and _holds_secret(name, bare[0].rstrip(".)}]")):
                quote = field["quote"] if field["quote"] and value.isdigit() else ""
                yield bare.start(1), position, f"{quote}{MASK}{quote}"  # JSON stays JSON
            else:
                position = min(position, max(field.end(), position - 200))


def _secret_items(field: re.Match[str], name: str, position: int) -> Iterator[_Span]:
    """Find the values of a column that starts here, but no sentence, such as a form's error."""
    while item := re.compile(_ITEM).match(field.string, position):
        position, group = item.end(), item.lastindex
        if group and item[group].count(" ") < 2 and _holds_secret(name, item[group]):
            quote = field["quote"] if item[4] else ""  # JSON stays JSON
            yield *item.span(group), f"{quote}{MASK}{quote}"


def _is_literal(field: re.Match[str], bare: re.Match[str], value: str) -> bool:
    """Tells `password: hunter2` from prose ("password: must be longer") and from code."""
    text, start = bare.string, bare.start(1)
    if MASK.startswith(value) or re.match(_NO_LITERAL, text[start : start + 100]):
        return False
    following = text[start + len(value) : bare.end() + 2]
    if _is_variable(field, value, following):
        return False
    is_assigned = field[0].endswith("=") or field["tag"] or field["flag"]
    ends_line = re.match(r"[.)}\]]*+(?:$|[\r\n\"]|\\n)", following)
    is_word = re.fullmatch(r"[^\W\d_]++(?:-[^\W\d_]++)?[:!?]?", value)
    return bool(is_assigned or not is_word or (field["sign"] and ends_line))


def _is_variable(field: re.Match[str], value: str, following: str) -> bool:
    """Whether the value is a variable's name, in a place where a program would have one."""
    if not (identifier := re.match(_IDENTIFIER, value)):
        return False
    name, variable = field["name"].lower().strip("_"), identifier[0].lower()
    rest = value[identifier.end() :]
    before = field.string[max(field.start() - 600, 0) : field.start()]
    lines = re.split(_LINE_START, before.replace("\\t", "\t"))
    is_in_brackets = re.search(r"\w\([^)]*+$|\{[^}]*+$", lines[-1][-200:])
    if variable.rpartition(".")[2].strip("_") == name:  # `password=password`
        return bool(is_in_brackets or not re.match(_PASSWORD_GOES_ON, rest))
    if re.search(r"\d", variable) or (rest and not (is_in_brackets and rest[0] == ")")):
        return False
    is_indented = lines[-1][:1].isspace()
    if (is_in_brackets or is_indented) and (rest or following).lstrip(" ").startswith(tuple(",)}")):
        return True
    if field[0].endswith(" = ") and (following[:1] == ";" or _is_in_program(lines)):
        return True
    is_compound = "." in variable or name.rpartition("_")[2] in re.split("[._]", variable)
    return bool(field["sign"]) and field[0].endswith(" ") and is_compound


def _is_in_program(lines: list[str]) -> bool:
    """Tells a program from a config file by the last line's block, up to the line that opens it."""
    indent = len(lines[-1]) - len(lines[-1].lstrip())
    for line in reversed(lines[-10:] if indent else lines[-1:]):
        if re.match(_LINE_OF_CODE, line.strip()):
            return True
        if line.strip() and not line[:indent].isspace():
            break
    return False


def _secret_cells(text: str) -> Iterator[_Span]:
    """Find the cells under a heading such as `password`, also in a table inside a JSON string."""
    yield from _cells_in_tables(text)
    for string in re.finditer(r'"((?:[^"\\\n]|\\.)*+)"?', text):
        if "\\" in string[1]:  # Each escape is replaced by as many characters, so places hold.
            plain = re.sub(r"\\.", lambda escape: _UNESCAPED.get(escape[0], escape[0]), string[1])
            for start, end, mask in _cells_in_tables(plain):
                yield string.start(1) + start, string.start(1) + end, mask.replace('"', '\\"')


def _cells_in_tables(text: str) -> Iterator[_Span]:
    for table in _TABLES:
        yield from _cells_under_headings(text, *table)
    yield from _cells_in_frames(text)


def _cells_in_frames(text: str) -> Iterator[_Span]:
    """pandas prints rows of one width, with no heading for the index, and aligns to the right."""
    width, columns = 0, list[re.Match[str]]()
    for row in re.finditer(r"[^\r\n]++", text):
        if not columns or abs(len(row[0]) - width) > 1:
            width, words = len(row[0]), re.finditer(r"\S++", row[0]) if row[0][0] == " " else ()
            columns = [word for word in words if is_secret_field(word[0])]
            continue
        for heading in columns:
            edge = heading.end()
            before, _, cell = row[0][max(edge - 200, 0) : edge].rpartition("  ")
            is_aligned = before.strip() and not row[0][edge : edge + 1].strip()
            if is_aligned and _holds_secret(heading[0], cell) and not re.fullmatch(_CONSTANT, cell):
                end = row.start() + min(edge, len(row[0]))
                yield end - len(cell), end, MASK


def _cells_under_headings(
    text: str, row: str, separators: Iterable[str], gap: str
) -> Iterator[_Span]:
    separator, headings, end = "", list[str](), 0
    for found in re.finditer(row, text):
        is_next_row = headings and re.fullmatch(gap, text[end : found.start(1)])
        end = found.end(1)
        if is_next_row and re.fullmatch(_RULE, found[1]):
            continue
        if is_next_row and len(cells := _cells(found, separator)) == len(headings):
            for heading, (a, b) in zip(headings, cells, strict=True):
                if _holds_secret(heading, text[a:b]) and not re.fullmatch(_CONSTANT, text[a:b]):
                    is_json_number = found[0][0] == "[" and text[a - 1] not in "\"'"
                    yield a, b, f'"{MASK}"' if is_json_number else MASK
            continue
        headings = []
        if re.search(_SECRET_WORD, found[1].lower()):
            separator = next((it for it in separators if re.search(it, found[1])), "")
            names = [text[a:b] for a, b in _cells(found, separator)] if separator else []
            is_code = separator == "," and found[0][0].isspace()
            if not is_code and all(re.fullmatch(_HEADING, name) for name in names):
                headings = [name.strip("*`") for name in names]


def _cells(row: re.Match[str], separator: str) -> list[tuple[int, int]]:
    """Where each cell's text starts and ends, without its padding and its quotes."""
    quoted = r""""((?:[^"\\]|\\.|""){0,999}+)"|'((?:[^'\\]|\\.){0,999}+)\'"""
    cell = re.compile(rf"(?s)[ \n]*+(?:(?:{quoted})[ \n]*+|(.*?))({separator}|\Z)")
    spans = []
    for found in cell.finditer(row.string, *row.span(1)):
        group = next(n for n in (1, 2, 3) if found[n] is not None)
        spans.append((found.start(group), found.start(group) + len(found[group].rstrip())))
        if not found[4]:
            break
    return spans
