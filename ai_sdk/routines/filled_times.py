"""Writes the present task's days and times as the example wrote its own."""

from ai_sdk.core.routines import FromDate
from ai_sdk.routines.history import Call
from ai_sdk.routines.origins import day_from
from ai_sdk.routines.task import Task, likeliest


def day_like(written: str, origin: FromDate, example: Task, task: Task) -> str | None:
    """What takes the place of the example's `written` day. `None` if that is in doubt."""
    day = day_from(origin, task)
    if day is None or (origin.ahead and day < task.today):
        return None
    if origin.anchor == "date" and not _have_like_days(example, task, origin.ahead):
        return None
    at = next((at for at, readings in enumerate(example.times) if written[11:16] in readings), None)
    if at is None:
        return f"{day}{written[10:]}"
    time = likeliest(task.times[at]) if len(example.times) == len(task.times) else None
    return time and f"{day}{written[10]}{time}{written[16:]}"


def share_a_zone(written: str, source: Call, field: str) -> bool:
    """A time from these rows is written like the example's, and so with its offset."""
    times = (written, *(str(row[field]) for row in source.rows if field in row))
    return len({time[16:].lstrip(":.0123456789") for time in times}) == 1


def _have_like_days(example: Task, task: Task, ahead: bool) -> bool:
    """As many days, and in the same order where that is in doubt.

    A move may go to an earlier day, and a weekday may lie on either side of a date.
    """
    then, now = example.dates(ahead), task.dates(ahead)
    if len(then) != len(now) or (min(now + then) <= task.today and not task.has_open_weekday):
        return len(then) == len(now)
    return (then == sorted(then)) == (now == sorted(now))
