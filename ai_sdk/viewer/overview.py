"""The figures and the chart above a list of runs."""

from collections import Counter
from datetime import datetime
from statistics import median
from typing import NamedTuple

from ai_sdk.display import words
from ai_sdk.display.view import RUNNING, tone
from ai_sdk.viewer.catalog import Row

_BARS = 60


class Bar(NamedTuple):
    place: int
    start: datetime
    tones: Counter[str]

    @property
    def total(self) -> int:
        return self.tones.total()


def figures(rows: list[Row]) -> dict[str, str]:
    over = [it for it in rows if it.status not in (RUNNING, "paused")]
    completed = sum(it.status == "completed" for it in over)
    costs = [it.run.usage.cost for it in rows if it.run.usage.cost is not None]
    unpriced = any(it.run.usage.model_calls and it.run.usage.cost is None for it in rows)
    return {
        "Runs": words.count(len(rows)),
        # Rounded down, so that one failure among many does not read as 100%.
        "Completed": f"{100 * completed // len(over)}%" if over else words.UNKNOWN,
        "Median time": (
            words.seconds(median(it.run.duration for it in over)) if over else words.UNKNOWN
        ),
        "Tokens": words.count(sum(it.run.usage.total_tokens for it in rows)),
        "Cost, where priced" if costs and unpriced else "Cost": words.dollars(
            sum(costs) if costs else None
        ),
    }


def bars(rows: list[Row]) -> list[Bar]:
    """Runs over time, counted by how they ended. `rows` are newest first."""
    if not rows or not (span := rows[0].run.started_at - rows[-1].run.started_at):
        return []
    first = rows[-1].run.started_at
    chart = [Bar(place, first + span * place / _BARS, Counter()) for place in range(_BARS)]
    for row in rows:
        place = int((row.run.started_at - first) / span * _BARS)
        chart[min(place, _BARS - 1)].tones[tone(row.status)] += 1
    return chart
