"""Dates as people and spreadsheets write them."""

import contextlib
import datetime
import re
import unicodedata
from typing import NamedTuple

from ai_sdk.core.errors import ConfigurationError

# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january jan januar janvier janv enero ene gennaio janeiro januari",
    "february feb februar fevrier fevr febrero febbraio fevereiro februari",
    "march mar marz mrz mars marzo marco maart",
    "april apr avril avr abril abr aprile",
    "may mai mayo maggio maio mei",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet juil julio luglio julho",
    "august aug aout agosto ago augustus",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober okt octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember dez decembre diciembre dic dicembre dezembro",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_NAME = rf"({'|'.join(_MONTHS)})\b\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th|er|o|\.)?"
_YEAR = r"(?:,? (?:de )?|[-/])(\d{4}|(?<=[-/])\d\d)"
# Each form, and the orders in which it may give the year, the month and the day.
_FORMS = {
    r"(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?) ?[日일]?": ("ymd",),
    r"(\d\d?)(?:[-/]|\. ?)(\d\d?)(?:[-/]|\. ?)(\d{4})": ("dmy", "mdy"),
    r"(\d\d?)/(\d\d?)/(\d\d)": ("dmy", "mdy"),
    rf"{_DAY}(?: of | de |[- /])?{_NAME}{_YEAR}": ("dmy",),
    rf"\b{_NAME}[- ](?:the )?{_DAY}{_YEAR}": ("mdy",),
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_MIDNIGHT = r"(?:[ t](?:0?0:00(?::00(?:\.0+)?)?z?|12:00(?::00)? am))?"  # a spreadsheet adds it


class Date(NamedTuple):
    year: int  # below 100 if the century was left out
    month: int
    day: int

    def matches(self, other: "Date") -> bool:
        cycle = 100 if min(self.year, other.year) < 100 else 10_000
        return self[1:] == other[1:] and (self.year - other.year) % cycle == 0

    def __str__(self) -> str:
        return f"{self.year:02}-{self.month:02}-{self.day:02}"


def as_date(text: str) -> Date | None:
    """The date that the whole text is, if it is one. An ambiguous one is refused."""
    for form, orders in _FORMS.items():
        if written := re.fullmatch(_WEEKDAY + form + _MIDNIGHT, _plain(text)):
            readings = _readings(written, orders)
            if len(readings) > 1:
                raise ConfigurationError(
                    f"The date {text!r} may be {readings[0]} or {readings[1]}. "
                    "Write it year first, as in 2026-03-14."
                )
            return next(iter(readings), None)
    return None


def dates_in(text: str) -> list[Date]:
    """The dates that a text states beyond doubt. With dots, the day comes first."""
    found, plain = [], _plain(text)
    for form, orders in _FORMS.items():
        for written in re.finditer(rf"(?<!\d){form}(?!(?<=\d)\d)", plain):
            readings = _readings(written, orders)
            if len(readings) == 1 or "." in written[0]:
                found += readings[:1]
    return found


def _readings(written: re.Match[str], orders: tuple[str, ...]) -> list[Date]:
    numbers = [_MONTHS.get(part) or int(part) for part in written.groups()]
    readings = []
    for order in orders:
        date = Date(*(numbers[order.index(part)] for part in "ymd"))
        with contextlib.suppress(ValueError):
            datetime.date(date.year or 2000, date.month, date.day)
            readings.append(date)
    return list(dict.fromkeys(readings))


def _plain(text: str) -> str:
    letters = re.sub("[\u0300-\u036f*]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(re.sub("[\u2010-\u2013]", "-", unicodedata.normalize("NFC", letters)).split())
