"""What a reply means, before it is given ids and becomes a `Turn`."""

import json
import re
from dataclasses import dataclass
from typing import Any

from ai_sdk.protocols.literals import Unreadable

THINK_TAGS = "think|thinking"

_THINK_OPENS = re.compile(rf"[ \t]*+<({THINK_TAGS})>", re.I)
_THINK_OPENS_A_LINE = re.compile(rf"^{_THINK_OPENS.pattern}|```|answer\W{{0,3}}:", re.I | re.M)
_THINK_CLOSES = re.compile(rf"</(?:{THINK_TAGS})>", re.I)
# Some chat templates write the opening tag themselves, so that only the closing one is seen.
_LONE_CLOSE = re.compile(
    rf"^[ \t]*+{_THINK_CLOSES.pattern}|{_THINK_CLOSES.pattern}(?=[ \t\r]*+\n\s*+\S|\{{|Thought:)",
    re.I | re.M,
)


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    id: str = ""
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """Calls or an answer, and the thought that came before."""

    thought: str = ""
    calls: tuple[Call, ...] = ()
    answer: str | None = None


def answered(value: Any, thought: str = "") -> Reading:
    """A reading with an answer; a value that is not text becomes JSON text."""
    text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if value is None or not text:
        raise Unreadable("The answer is empty.")
    return Reading(thought, answer=text)


def made_up_observation() -> Unreadable:
    return Unreadable("You wrote an Observation yourself, but only a tool can give one.")


def split_thinking(text: str) -> tuple[str, str]:
    """A reply's `<think>` blocks, and the rest. Tags that an answer only mentions stay."""
    thinking, rest, position = [], [], 0
    lone = _LONE_CLOSE.search(text)
    if lone and "<think" not in text[: lone.start()].lower():
        thinking.append(text[: lone.start()])
        position = lone.end()
    while opening := _THINK_OPENS.match(text, position) or _THINK_OPENS_A_LINE.search(
        text, position
    ):
        if not opening[1]:  # a code block or the answer has begun
            break
        rest.append(text[position : opening.start()])
        closing = _THINK_CLOSES.search(text, opening.end())
        thinking.append(text[opening.end() : closing.start() if closing else None])
        position = closing.end() if closing else len(text)
    return "\n".join(thinking).strip(), "".join([*rest, text[position:]]).strip()
