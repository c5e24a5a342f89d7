"""Figures and charts that sum up many runs."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from difflib import get_close_matches
from statistics import median
from typing import NamedTuple

from ai_sdk.display import words
from ai_sdk.display.endings import RUNNING, tone
from ai_sdk.viewer.catalog import Row

_BARS = 60
_PERIODS = 20
_SUGGESTIONS = 5
_FEWEST_MARKS_A_PERIOD = 5


class Bar(NamedTuple):
    place: int
    start: datetime
    tones: Counter[str]

    @property
    def total(self) -> int:
        return self.tones.total()


class Period(NamedTuple):
    """The marked runs that began in a stretch of time."""

    start: datetime
    end: datetime
    right: int
    marked: int


def figures(rows: list[Row]) -> dict[str, str]:
    durations = [row.run.duration for row in rows if row.status not in (RUNNING, "paused")]
    marks = [row.run.feedback for row in rows if row.run.feedback is not None]
    usages = [row.run.usage for row in rows]
    costs = [usage.cost for usage in usages if usage.cost is not None]
    is_partly_priced = costs and any(usage.model_calls and usage.cost is None for usage in usages)
    cost_heading = "Cost, where priced" if is_partly_priced else "Cost"
    return {
        "Runs": words.count(len(rows)),
        "Completed": words.share(sum(row.status == "completed" for row in rows), len(rows)),
        "Marked right": f"{sum(marks):,} of {len(marks):,}" if marks else words.UNKNOWN,
        "Median time": words.seconds(median(durations)) if durations else words.UNKNOWN,
        "Tokens": words.count(sum(usage.total_tokens for usage in usages)),
        cost_heading: words.dollars(sum(costs) if costs else None),
    }


def periods(marks: Iterable[tuple[datetime, bool]]) -> list[Period]:
    """Group marked runs, oldest first. The groups are of one size, so each share is as certain."""
    runs = sorted(marks)
    count = min(_PERIODS, max(len(runs) // _FEWEST_MARKS_A_PERIOD, 1)) if runs else 0
    groups = (runs[n * len(runs) // count : (n + 1) * len(runs) // count] for n in range(count))
    return [
        Period(group[0][0], group[-1][0], sum(is_right for _, is_right in group), len(group))
        for group in groups
    ]


def bars(rows: list[Row]) -> list[Bar]:
    """Count the runs over time by how they ended. `rows` are newest first."""
    if not rows:
        return []
    first = rows[-1].run.started_at
    span = rows[0].run.started_at - first or timedelta(seconds=1)
    chart = [Bar(place, first + span * place / _BARS, Counter()) for place in range(_BARS)]
    for row in rows:
        place = int((row.run.started_at - first) / span * _BARS)
        chart[min(place, _BARS - 1)].tones[tone(row.status)] += 1
    return chart


def choices(rows: list[Row]) -> dict[str, list[str]]:
    """Return what the filters offer, with the latest scope first."""
    scopes = [scope for scope in dict.fromkeys(row.session.scope for row in rows) if scope]
    return {
        "agents": sorted({row.run.agent_name for row in rows}),
        "doubts": sorted({code for row in rows for code in row.run.doubt_codes}),
        "scopes": scopes,
    }


def similar_scopes(typed: str, scopes: Iterable[str | None]) -> list[str]:
    """Return the scopes that may have been meant: those that contain it, or are spelt alike."""
    typed, names = typed.casefold().strip(), [scope for scope in scopes if scope]
    if containing := [name for name in names if typed in name.casefold()]:
        return sorted(containing, key=len)[:_SUGGESTIONS]
    by_folded = {name.casefold(): name for name in names}
    return [by_folded[name] for name in get_close_matches(typed, by_folded, _SUGGESTIONS)]
