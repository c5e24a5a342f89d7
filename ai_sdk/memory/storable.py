"""Makes any value fit to keep: JSON data, well formed, of bounded length and free of secrets."""

import re
from collections.abc import Callable
from typing import Any

from pydantic_core import to_jsonable_python

from ai_sdk.core.secrets import MASK, redact_data, secrets_in
from ai_sdk.core.text import shorten, well_formed

MAX_TEXT = 4_000
_MAX_RESULT = 12_000
_MAX_JSON_RESULT = 100_000  # a program is verified on these, so it needs them whole
_MARGIN = 20_000  # a text is redacted before it is cut, as half a secret is hard to tell
_SHORTEST_SECRET = 4
_FIXED_WORDS = ("action", "outcome", "quality", "trigger")  # fields of a trace


def storable(value: Any) -> Any:
    """A secret field's value is masked wherever else in `value` it stands."""
    data = _each_text(value, lambda text, field: well_formed(_cut(text, field, _MARGIN)))
    if redact_data(data) == data:
        return _each_text(data, _cut)
    secrets = {secret for secret in secrets_in(data) if len(secret) >= _SHORTEST_SECRET} - {MASK}
    longest_first = sorted(secrets, key=len, reverse=True)
    repeats = rf"(?a)(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)"

    def finished(text: str, field: str) -> str:
        text = re.sub(repeats, MASK, text) if secrets and field not in _FIXED_WORDS else text
        return _cut(text, field)

    return _each_text(redact_data(data, *secrets), finished)


def _cut(text: str, field: str, margin: int = 0) -> str:
    if field != "observation":
        return shorten(text, MAX_TEXT + margin)
    return shorten(
        text, (_MAX_JSON_RESULT if text.startswith(("[", "{")) else _MAX_RESULT) + margin
    )


def _each_text(value: Any, change: Callable[[str, str], str], field: str = "") -> Any:
    match value:
        case str():
            return change(value, field)
        case None | bool() | int() | float():
            return value
        case dict():
            named = ((well_formed(str(key)), item) for key, item in value.items())
            return {name: _each_text(item, change, name) for name, item in named}
        case list() | tuple():
            return [_each_text(item, change, field) for item in value]
        case _:
            data = to_jsonable_python(value, bytes_mode="base64", fallback=str)
            return _each_text(data, change, field)
