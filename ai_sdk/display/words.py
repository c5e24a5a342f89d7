"""Numbers, times and values as people read them."""

import json
import time
from datetime import datetime

from pydantic_core import to_jsonable_python

UNKNOWN = "\N{EN DASH}"


def seconds(duration: float) -> str:
    if duration < 0.001:
        return "<1 ms"
    if duration < 1:
        return f"{duration * 1000:.0f} ms"
    if duration < 60:
        return f"{duration:.1f} s"
    minutes, rest = divmod(round(duration), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def dollars(cost: float | None) -> str:
    if cost is None:
        return UNKNOWN
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def score(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.2f}"


def count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}" if noun else f"{number:,}"


def moment(when: datetime) -> str:
    """Write a time in this machine's zone."""
    return f"{when.astimezone():%Y-%m-%d %H:%M:%S}"


def ago(when: datetime) -> str:
    minutes = int(time.time() - when.timestamp()) // 60
    if minutes < 1:
        return "just now"
    if minutes < 24 * 60:
        return f"{minutes} min ago" if minutes < 60 else f"{minutes // 60} h ago"
    return moment(when)[:-3]


def label(name: str) -> str:
    return name.replace("_", " ")


def line(text: str, limit: int = 160) -> str:
    """Return the start of a text, on one line."""
    start = " ".join(text[: limit * 4].split())
    is_whole = len(start) <= limit and len(text) <= limit * 4
    return start if is_whole else start[: limit - 1] + "…"


def share(part: float, whole: float = 1) -> str:
    """Write a percentage that is never rounded to 0% or to 100%."""
    if not whole:
        return UNKNOWN
    percent = round(100 * part / whole)
    if percent == 0 and part:
        return "<1%"
    return "99%" if percent == 100 and part < whole else f"{percent}%"


def value(data: object) -> str:
    """Return text as it is, and anything else as JSON."""
    return data if isinstance(data, str) else as_json(data)


def as_json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, default=plain)


def plain(data: object) -> object:
    """Convert what `json.dumps` cannot write. It serves as its `default`."""
    return to_jsonable_python(data, fallback=repr, bytes_mode="base64")


def call(tool: str, arguments: dict[str, object] | None) -> str:
    """Write a call as in Python."""
    written = (f"{name}={as_json(argument)}" for name, argument in (arguments or {}).items())
    return f"{tool}({', '.join(written)})"
