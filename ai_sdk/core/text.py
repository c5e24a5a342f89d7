"""Making untrusted text fit to send and to show."""

import json
import re
from functools import lru_cache
from typing import Any

from ai_sdk.core.errors import ConfigurationError

MAX_CHARACTERS = 10_000_000
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no provider or terminal accepts."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def checked_text(text: str, name: str, *, may_be_blank: bool = False) -> str:
    """What a user says to an agent, or a `ConfigurationError` that begins with `name`."""
    if not isinstance(text, str) or not (may_be_blank or text.strip()):
        raise ConfigurationError(f"{name} must be text that is not empty, not {text!r:.80}.")
    if len(text) > MAX_CHARACTERS:
        raise ConfigurationError(
            f"{name} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}."
        )
    return well_formed(text)


def shorten(text: str, limit: int) -> str:
    """Keep about `limit` characters of the start and the end, and say what was cut."""
    if len(text) <= limit:
        return text
    tail = limit // 4
    notice = f"\n[... {len(text) - limit:,} of {len(text):,} characters cut here ...]\n"
    return text[: limit - tail] + notice + text[len(text) - tail :]


def one_line(text: str, limit: int) -> str:
    """Return the start of a text on one line, where it cannot pass for another entry of a list."""
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[:limit]}..."


def as_json(value: object) -> str:
    """Write JSON for a model or a person to read, so with every script as it is."""
    return json.dumps(value, ensure_ascii=False, default=str)


def json_or_text(text: str) -> Any:
    """Return the data that a text holds as JSON, or else the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def printable(text: str) -> str:
    """Spell out control and direction characters, so that the text cannot drive a terminal."""
    return _CONTROLS.sub(lambda it: ascii(it[0])[1:-1], well_formed(text).replace("\r\n", "\n"))


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    """The word in lower case without its English ending: "Refunded" and "refunds" give "refund"."""
    from Stemmer import Stemmer

    # One stemmer must not serve two threads, and a new one takes about a microsecond.
    return str(Stemmer("english", 0).stemWord(word.casefold()))
