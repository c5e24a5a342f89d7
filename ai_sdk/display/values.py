"""Finds the checked values in a call or an answer, so that each can point at its source."""

import re
from collections.abc import Sequence

from ai_sdk.core.doubts import ValueSource
from ai_sdk.display import words

Piece = tuple[str, ValueSource | None]

_ORIGINS = {
    "system": "From the system prompt",
    "user": "From the user",
    "note": "From a note",
    "result": "From an earlier result",
    "derived": "Worked out from the evidence",
}


def pieces(text: str, sources: Sequence[ValueSource]) -> list[Piece]:
    """Split a text at each value. A value comes with its source, and the rest with `None`."""
    by_form = {form: source for source in sources for form in _forms(source.value) if form}
    if not by_form:
        return [(text, None)]
    forms = "|".join(map(re.escape, sorted(by_form, key=len, reverse=True)))
    # 12 is not a value of its own in A12, 120 or 3.12, but it is in "12kg" and in Chinese.
    parts = re.split(rf"(?<![A-Za-z\d])(?<!\d[.,])({forms})(?![.,]?\d)", text)
    return [(part, by_form[part] if n % 2 else None) for n, part in enumerate(parts) if part]


def call_pieces(
    tool: str, arguments: dict[str, object] | None, sources: Sequence[ValueSource]
) -> list[Piece]:
    """Write a call as in Python, and split it at the values in its arguments."""
    found: list[Piece] = [(f"{tool}(", None)]
    for position, (name, value) in enumerate((arguments or {}).items()):
        found.append((f"{', ' if position else ''}{name}=", None))
        found += [("…", None)] if is_block(value) else pieces(words.as_json(value), sources)
    return [*found, (")", None)]


def is_block(argument: object) -> bool:
    """Whether an argument is long enough to stand beneath its call, as code and letters do."""
    return isinstance(argument, str) and ("\n" in argument or len(argument) > 300)


def unsourced(sources: Sequence[ValueSource]) -> list[str]:
    return list(dict.fromkeys(source.value for source in sources if source.origin is None))


def origin_of(source: ValueSource) -> str:
    """Say where a value came from, for its tooltip."""
    if source.origin is None:
        return "No source was found for this value"
    if source.origin == "result" and source.tool:
        return f"From {'the free text of ' if source.in_free_text else ''}a result of {source.tool}"
    return _ORIGINS.get(source.origin, f"From: {source.origin}")


def _forms(value: str) -> tuple[str, str]:
    return value, words.as_json(value)[1:-1]
