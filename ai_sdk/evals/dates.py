"""Finds and reads dates as people and spreadsheets write them."""

import re
import unicodedata

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.extras import require

_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "zh", "ko"]
_DAY, _MONTH = r"\d\d?(?:st|nd|rd|th|er|\.)?", r"[^\W\d_]{3,12}\b\.?"
_YEAR = r"(?:,? (?:de )?\d{4}|[-/](?:\d\d){1,2})"
# dateparser finds a date in almost any text, so it gets only what has the shape of a whole one.
_DATE = (
    r"(\d{4} ?[-/.年년] ?\d\d? ?[-/.月월] ?\d\d?(?: ?[日일])?"
    r"|\d\d?(?:[-/]|\. ?)\d\d?(?:[-/]|\. ?)\d{4}|\d\d?/\d\d?/\d\d"
    rf"|{_DAY}(?: of | de |[- /])?{_MONTH}{_YEAR}|\b{_MONTH}[- ](?:the )?{_DAY}{_YEAR})"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_MIDNIGHT = r"(?:[ t](?:0?0:00(?::00(?:\.0+)?)?z?|12:00(?::00)? am))?"  # a spreadsheet adds it


def as_date(text: str) -> str | None:
    """Return the date that the whole text is, if it is one. An ambiguous one is refused."""
    written = re.fullmatch(_WEEKDAY + _DATE + _MIDNIGHT, _plain(text))
    first, *others = (written and _readings(written[1])) or [""]
    if others:
        raise ConfigurationError(
            f"The date {text!r} may be {first} or {others[0]}. Write it year first: 2026-03-14."
        )
    return first or None


def states_date(text: str, date: str) -> bool:
    """Whether the text states this date beyond doubt. With dots, the day comes first."""
    for written in re.findall(rf"(?<!\d)(?={_DATE}(?!(?<=\d)\d))", _plain(text)):
        days = _readings(written)[: 1 if "." in written else 2]
        if len(days) == 1 and (days[0].endswith(date) or date.endswith(days[0])):
            return True
    return False


def _readings(written: str) -> list[str]:
    """Return the days that it may mean, year first, and without a century if it gives none."""
    require("evals")
    import dateparser

    strict = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    dates = (
        dateparser.parse(written, languages=_LANGUAGES, settings={**strict, "DATE_ORDER": order})
        for order in ("DMY", "MDY")
    )
    form = "%Y-%m-%d" if re.search(r"\d{4}", written) else "%y-%m-%d"
    return list(dict.fromkeys(date.strftime(form) for date in dates if date))


def _plain(text: str) -> str:
    """Drop case, Markdown's emphasis, unusual spaces and dashes, and the ordinal mark of 1º."""
    text = unicodedata.normalize("NFKC", re.sub("[*º]", "", text)).casefold()
    return " ".join(re.sub("[\u2010-\u2013]", "-", text).split())
