"""Rows that take up time, such as appointments: when they are, and where they leave a gap."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from ai_sdk.core.vocabulary import has, name_words
from ai_sdk.routines.text import as_day, as_number

_MOMENT = timedelta(seconds=1)
_LONGEST = 24 * 60  # minutes


class Slot(NamedTuple):
    start: datetime
    end: datetime

    @classmethod
    def of(cls, start: datetime, minutes: float | None) -> "Slot":
        """Without a length it is a moment, which still lies in a slot that starts with it."""
        length = timedelta(minutes=min(max(minutes or 0, 0), _LONGEST))
        return cls(start, start + (length or _MOMENT))

    def overlaps(self, other: "Slot") -> bool:
        return self.start < other.end and other.start < self.end


def as_moment(value: Any, *, whole_days: bool = False) -> datetime | None:
    """An ISO date with a time of day, by its own clock. With `whole_days` it need have none."""
    if not (as_day(value) and "1000" < value < "9000"):  # the year 9999 means never
        return None
    try:
        return datetime.fromisoformat(value[:16]) if whole_days or value[15:] else None
    except ValueError:
        return None


def written_like(example: str, moment: datetime) -> str:
    time = example[10:] and f"{example[10]}{moment:%H:%M}{example[16:]}"
    return f"{moment.date()}{time}"


def slot_of(row: dict[str, Any], field: str) -> Slot | None:
    """It starts at `field`, and lasts for the row's minutes or until its next time."""
    if (start := as_moment(row.get(field))) is None:
        return None
    for name, value in row.items():
        if has("minute", name_words(name)) and (minutes := as_number(value)) is not None:
            return Slot.of(start, minutes)
    ends = (end for end in map(as_moment, row.values()) if end and end > start)
    end = min((end for end in ends if end.date() == start.date()), default=None)
    return Slot(start, end) if end else Slot.of(start, None)


def have_lengths(rows: Iterable[dict[str, Any]], field: str) -> bool:
    """Without them, nobody can tell whether a time is free."""
    slots = (slot_of(row, field) for row in rows if field in row)
    return all(slot and slot.end - slot.start > _MOMENT for slot in slots)


def first_gap(rows: Iterable[dict[str, Any]], field: str, wanted: Slot) -> datetime:
    """The earliest start, from that of `wanted` on, at which it overlaps no row."""
    for taken in sorted(filter(None, (slot_of(row, field) for row in rows))):
        if taken.overlaps(wanted):
            wanted = Slot(taken.end, taken.end + (wanted.end - wanted.start))
    return wanted.start
