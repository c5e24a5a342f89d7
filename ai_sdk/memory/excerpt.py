"""Shortens an example's result to the parts that the run went on to use."""

import json
import re
from itertools import groupby

from ai_sdk.routines.demonstration import Demonstration
from ai_sdk.routines.history import Call
from ai_sdk.routines.rows import Row
from ai_sdk.routines.text import as_text, stems

_PIECE = re.compile(r"[^\n]{1,80}(?:\s|$)|[^\n]{1,80}\n?|\n")
_LONGEST_FIELD = 100


def excerpt(call: Call, run: Demonstration, limit: int) -> str:
    if len(call.result) <= limit:
        return call.result
    if call.result.startswith("[{") and call.rows and (rows := _rows(call, run, limit)):
        return rows
    return _pieces(call.result, run.words_used(run.path), limit)


def _rows(call: Call, run: Demonstration, limit: int) -> str:
    """Whole rows, in their order: first those that the run used, then others to choose among."""
    sent = {value for other in run.path for value in other.values} - call.values
    said = run.words_used(())

    def use(row: Row) -> float:
        """1 or more if a value of this row alone was sent on."""
        values = sent.intersection(map(as_text, row.values()))
        in_answer = len(said.intersection(stems(as_text(row))))
        return sum(1 / len(call.cells[value]) for value in values) + in_answer / 100

    uses = list(map(use, call.rows))
    chosen: dict[int, str] = {}
    for position in sorted(range(len(uses)), key=lambda position: -uses[position]):
        text = _shortened(call.rows[position])
        room = 2 * limit if uses[position] >= 1 else limit
        if sum(map(len, chosen.values())) + len(text) <= room:
            chosen[position] = text
    shown = ", ".join(chosen[position] for position in sorted(chosen))
    return shown and f"[{shown}{', ...' if len(chosen) < len(uses) else ''}]"


def _shortened(row: Row) -> str:
    long = (name for name, value in row.items() if len(str(value)) > _LONGEST_FIELD)
    cut = {name: f"{str(row[name])[:_LONGEST_FIELD]}..." for name in long}
    return json.dumps(row | cut, ensure_ascii=False)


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
