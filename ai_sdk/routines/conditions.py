"""The condition under which a routine's writes are made: learning it, and testing it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ai_sdk.core.routines import Condition, RowFilter
from ai_sdk.routines import cues
from ai_sdk.routines.history import History
from ai_sdk.routines.origins import named_in, overlap
from ai_sdk.routines.rows import Row, can_apply, due_fields, passing
from ai_sdk.routines.schedule import have_lengths
from ai_sdk.routines.task import Task
from ai_sdk.routines.text import as_day, as_number, as_text, words_in

_REACH = 4  # words between a number and the word that compares with it


class Finding(NamedTuple):
    """How a condition's test came out, and the facts in a sentence."""

    outcome: bool
    facts: str


class _Comparison(NamedTuple):
    is_above: bool
    limit: float
    is_percent: bool

    def passes(self, value: float) -> bool:
        return value > self.limit if self.is_above else value < self.limit


def conditions_of(history: History) -> Iterator[Condition]:
    """The conditions that would have led this run to write, or not to; the likeliest first."""
    if not history.task.has(cues.CONDITION):
        return
    for condition in _candidates(history):
        if finding := test(condition, history):
            # A comparison says itself which way it points. A search does not.
            has_branches = history.task.has(cues.OTHERWISE)
            writes_if = finding.outcome == bool(history.writes)
            if writes_if or condition.test == "found" or has_branches:
                yield replace(condition, writes_if=writes_if)


def _candidates(history: History) -> Iterator[Condition]:
    task, rows = history.task, _rows(history)
    fields = {name: value for row in rows for name, value in row.items()}
    comparison = _comparison(task)
    if comparison and comparison.limit != task.day_count:
        amounts = [name for name in fields if any(_amount(row, name) is not None for row in rows)]
        for name in amounts:
            if len(amounts) == 1 or not name or overlap(name, task):
                yield Condition("change" if comparison.is_percent else "compare", name)
        return
    if not (cues.ABOVE | cues.BELOW).isdisjoint(task.stems) and not task.day_count:
        yield Condition("outgrows")  # any other comparison is not plain
        return
    dated = [name for name, value in fields.items() if as_day(value)]
    if task.day_count and dated:
        period = RowFilter(dated[0], "next_days" if task.looks_ahead else "last_days")
        yield Condition("found", where=(period,))
    elif dated and task.has(cues.OVERDUE):
        for name in due_fields(fields):
            yield Condition("found", where=(RowFilter(name, "past"),))
    elif dated and len(task.times) == 1 and as_day(fields[dated[0]]) in task.dates(ahead=True):
        yield Condition("found", where=(RowFilter(dated[0], "at_time"),))
    elif not any(_is_asked_flag(name, value, task) for name, value in fields.items()):
        yield Condition("found", where=_named_fields(history))


def _is_asked_flag(name: str, value: object, task: Task) -> bool:
    """The condition is then about a row's yes or no, and not about finding one."""
    return as_text(value) in ("true", "false") and overlap(name, task) > 0


def _named_fields(history: History) -> tuple[RowFilter, ...]:
    """What the task says of the row, but sent to no tool, as in "if the order is still open"."""
    sent = {value for call in history.calls for value in call.values}
    named = (
        RowFilter(name)
        for row in _rows(history)
        for name, value in row.items()
        if name and isinstance(value, str) and as_text(value) not in sent
        if history.task.quotes(value)
    )
    return tuple(dict.fromkeys(named))


def test(condition: Condition, history: History) -> Finding | None:
    """`None` while the results, or the task's words, do not settle it."""
    if condition.test == "found":
        return _found(condition, history)
    if condition.test == "outgrows":
        return _outgrows(history)
    comparison, series = _comparison(history.task), _series(_rows(history), condition.field)
    tools = {
        call.tool
        for call in history.reads
        if any(_amount(row, condition.field) is not None for row in call.rows)
    }
    if not comparison or len(tools) != 1 or comparison.is_percent != (condition.test == "change"):
        return None
    if condition.test == "change":
        return _change(series, comparison)
    name, extreme = ("highest", max) if comparison.is_above else ("lowest", min)
    value = extreme(series.values())
    if history.task.has(cues.TOTAL):
        name, value = "total", sum(series.values())
    outcome = comparison.passes(value)
    relation = f"{'' if outcome else 'not '}{'more' if comparison.is_above else 'less'} than"
    return Finding(outcome, f"The {name} value is {value:g}: {relation} {comparison.limit:g}.")


def _change(series: dict[str, float], comparison: _Comparison) -> Finding | None:
    if len(series) < 2 or (change := _growth(series)) is None:
        return None
    first, last = series[min(series)], series[max(series)]
    outcome = (change if comparison.is_above else -change) > comparison.limit
    return Finding(outcome, f"The value went from {first:g} to {last:g}, by {change:+.1f}%.")


def _outgrows(history: History) -> Finding | None:
    """Whether, of the task's two series by day, the one that it names first grew more."""
    task = history.task
    by_day = (call for call in history.reads if any("key" in row for row in call.rows))
    growth = {call.tool: _growth(_series(call.rows, "")) for call in by_day}
    tools = named_in(task, growth, share=0.5)
    changes = [change for tool in tools if (change := growth[tool]) is not None]
    is_plain = task.has(cues.GROWTH) and not task.has(cues.BELOW | cues.QUALIFIED)
    if len(changes) != 2 or not is_plain or task.numbers:
        return None
    facts = f"{tools[0]} changed by {changes[0]:+.1f}%, and {tools[1]} by {changes[1]:+.1f}%."
    return Finding(changes[0] > changes[1], facts)


def _series(rows: Sequence[Row], field: str) -> dict[str, float]:
    amounts = ((str(row.get("key", at)), _amount(row, field)) for at, row in enumerate(rows))
    return {key: amount for key, amount in amounts if amount is not None}


def _growth(series: dict[str, float]) -> float | None:
    """From its first value to its last, in percent."""
    first = series[min(series)] if series else 0
    return 100 * (series[max(series)] - first) / abs(first) if first else None


def _found(condition: Condition, history: History) -> Finding | None:
    searches = [call for call in history.reads if not any("" in row for row in call.rows)]
    if not searches or not all(can_apply(test, history.task) for test in condition.where):
        return None
    timed = (test.field for test in condition.where if test.period == "at_time")
    if not all(have_lengths(searches[-1].rows, field) for field in timed):
        return None
    rows = passing(searches[-1].rows, condition.where, history.task)
    where = "".join(f" whose {test}" for test in condition.where)
    return Finding(bool(rows), f"The result has {'a' if rows else 'no'} row{where}.")


def _amount(row: Row, field: str) -> float | None:
    return as_number(row[field]) if field in row else None


def _rows(history: History) -> list[Row]:
    return [row for call in history.reads for row in call.rows]


def _comparison(task: Task) -> _Comparison | None:
    """The task's one plain comparison. Several, or "no more than", are the model's to read."""
    words, found = words_in(task.undated), set()
    for position, word in enumerate(words):
        is_percent = task.undated[word.end :].lstrip().startswith(("%", "percent"))
        # "More than 5% lower" and "fell by more than 5%" both speak of a fall.
        near = words[max(position - _REACH, 0) : position + 1 + 2 * is_percent]
        near_stems = {other.stem for other in near}
        if word.stem[0].isdecimal() and near_stems & (cues.ABOVE | cues.BELOW):
            limit, is_negative = as_number(word.stem), task.undated[: word.start].endswith("-")
            if limit is None or is_negative or near_stems & cues.QUALIFIED:
                return None
            found.add(_Comparison(not near_stems & cues.BELOW, limit, is_percent))
    return found.pop() if len(found) == 1 else None
