"""Which runs to review, and in what order."""

from typing import NamedTuple

from ai_sdk.display.endings import UNSCORED
from ai_sdk.viewer.catalog import Filter, Row


class Entry(NamedTuple):
    """A run without a mark, and why a mark on it is worth having. The weightiest comes first."""

    is_in_doubt: bool
    is_new_kind: bool
    had_effects: bool
    row: Row


def queue_of(rows: list[Row], wanted: Filter) -> list[Entry]:
    """The finished runs that lack a mark, the most useful first. `rows` are newest first.

    Runs of one agent that called the same tools are one kind. One run of each kind that has no
    mark yet counts as new, so that a few marks cover every kind.
    """
    known = {_kind(row) for row in rows if row.run.feedback is not None}
    waiting = [
        r for r in wanted.select(rows) if r.run.feedback is None and r.status not in UNSCORED
    ]
    waiting.sort(key=lambda row: (not _is_in_doubt(row), not row.run.effects, row.run.confidence))
    entries = []
    for row in waiting:
        entries.append(
            Entry(_is_in_doubt(row), _kind(row) not in known, bool(row.run.effects), row)
        )
        known.add(_kind(row))
    return sorted(entries, key=lambda entry: entry[:3], reverse=True)


def _is_in_doubt(row: Row) -> bool:
    return row.status != "completed" or bool(row.run.held or row.run.doubt_codes)


def _kind(row: Row) -> tuple[str, tuple[str, ...]]:
    return row.run.agent_name, row.run.tools
