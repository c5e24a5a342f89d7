"""Shortens an example's result to the parts that the run went on to use."""

import json
import re
from itertools import groupby
from typing import Any

from ai_sdk.core.vocabulary import common_words
from ai_sdk.routines.transcript import Call, Transcript, leaves

_PIECE = re.compile(r"[^\n]{1,80}(?:\s|$)|[^\n]{1,80}\n?|\n")
_LONGEST_FIELD = 100


def excerpt(call: Call, run: Transcript, limit: int) -> str:
    """Return a call's result in about `limit` characters."""
    if len(call.result) <= limit:
        return call.result
    later = run.calls[run.calls.index(call) + 1 :]
    sent = {value.casefold() for other in later for _, value in leaves(other.arguments)}
    used = words_in(" ".join([run.answer, *sent])) - words_in(run.task) - common_words()
    is_table = isinstance(call.data, list) and all(isinstance(row, dict) for row in call.data)
    return (is_table and _rows(call, sent, used, limit)) or _pieces(call.result, used, limit)


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _rows(call: Call, sent: set[str], used: set[str], limit: int) -> str:
    """Whole rows, in their order: first those that the run used, then others to choose among."""

    def use(row: dict[str, Any]) -> float:
        """1 or more if a value of this row alone was sent on."""
        values = {value.casefold() for _, value in leaves(row)}
        in_common = len(used & words_in(" ".join(values)))
        return sum(1 / len(call.fields[value]) for value in values & sent) + in_common / 100

    uses = list(map(use, call.data))
    chosen: dict[int, str] = {}
    for position in sorted(range(len(uses)), key=lambda position: -uses[position]):
        text = _shortened(call.data[position])
        room = 2 * limit if uses[position] >= 1 else limit
        if sum(map(len, chosen.values())) + len(text) <= room:
            chosen[position] = text
    shown = ", ".join(chosen[position] for position in sorted(chosen))
    return shown and f"[{shown}{', ...' if len(chosen) < len(uses) else ''}]"


def _shortened(row: dict[str, Any]) -> str:
    long = (name for name, value in row.items() if len(str(value)) > _LONGEST_FIELD)
    cut = {name: f"{str(row[name])[:_LONGEST_FIELD]}..." for name in long}
    return json.dumps(row | cut, ensure_ascii=False)


def _pieces(text: str, used: set[str], limit: int) -> str:
    """The start of a text, and the pieces of it that hold the `used` words."""
    pieces = _PIECE.findall(text)
    unchosen = {at: used & words_in(piece) for at, piece in enumerate(pieces)}
    chosen: set[int] = set()
    covered: set[str] = set()
    while unchosen and sum(len(pieces[at]) for at in chosen) < limit:
        best = max(unchosen, key=lambda at: len(unchosen[at] - covered))
        covered |= unchosen.pop(best)
        chosen.add(best)
    runs = groupby(range(len(pieces)), key=chosen.__contains__)
    return "".join("".join(pieces[at] for at in run) if keep else "[...] " for keep, run in runs)
