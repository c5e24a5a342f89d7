"""Shortens an example's result to the parts that the run went on to use."""

import json
import re
from itertools import groupby

from ai_sdk.core.text import shorten
from ai_sdk.routines.demonstration import Demonstration
from ai_sdk.routines.history import Call
from ai_sdk.routines.text import as_text, stems

_PIECE = re.compile(r"[^\n]{1,80}(?:\s|$)|[^\n]{1,80}\n?|\n")
_FIELDS_IN_LIMIT = 6


def excerpt(call: Call, run: Demonstration, limit: int) -> str:
    if len(call.result) <= limit:
        return call.result
    if call.result.startswith("[{") and call.rows and (rows := _rows(call, run, limit)):
        return rows
    return _pieces(call.result, run.words_used(run.path), limit)


def _rows(call: Call, run: Demonstration, limit: int) -> str:
    """Whole rows, in their order: first those that the run used, then others to choose among."""
    sent = {value for other in run.path for value in other.values} - call.values
    rows = [
        {
            name: shorten(value, limit // _FIELDS_IN_LIMIT) if isinstance(value, str) else value
            for name, value in row.items()
        }
        for row in call.rows
    ]
    uses = [
        sum(1 / len(call.cells[text]) for text in sent.intersection(map(as_text, row.values())))
        + len(run.words_used(()).intersection(stems(as_text(row)))) / 100
        for row in call.rows
    ]
    chosen: dict[int, str] = {}
    for position in sorted(range(len(rows)), key=lambda position: -uses[position]):
        text = json.dumps(rows[position], ensure_ascii=False)
        is_used = uses[position] >= 1
        if sum(map(len, chosen.values())) + len(text) <= limit * (1 + is_used):
            chosen[position] = text
    shown = [chosen[position] for position in sorted(chosen)]
    return (shown and f"[{', '.join(shown + ['...'] * (len(shown) < len(rows)))}]") or ""


def _pieces(text: str, used: set[str], limit: int) -> str:
    """The start of a text, and the pieces of it that hold the `used` words."""
    pieces = _PIECE.findall(text)
    unchosen = {at: used.intersection(stems(piece)) for at, piece in enumerate(pieces)}
    chosen: set[int] = set()
    covered: set[str] = set()
    while unchosen and sum(len(pieces[at]) for at in chosen) < limit:
        best = max(unchosen, key=lambda at: len(unchosen[at] - covered))
        covered |= unchosen.pop(best)
        chosen.add(best)
    runs = groupby(range(len(pieces)), key=chosen.__contains__)
    return "".join("".join(pieces[at] for at in run) if keep else "[...] " for keep, run in runs)
