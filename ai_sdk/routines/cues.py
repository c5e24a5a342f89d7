"""The words that routines know, from `vocabulary.toml`.

They only choose among readings that a confirmed run leaves open. Where they do not cover a
language, those choices are left to the model until more runs settle them.
"""

from functools import lru_cache

from ai_sdk.core.vocabulary import tables


@lru_cache(8_192)
def stem(word: str) -> str:
    """The form in which words are compared: lower case, and singular."""
    return word.casefold().removesuffix("s") if len(word) > 3 else word.casefold()


def _listed(name: str) -> frozenset[str]:
    return frozenset(map(stem, tables()["routines"][name].split(", ")))


EACH, FIRST, LAST = _listed("each_row"), _listed("first_row"), _listed("last_row")
MOST, FEWEST = _listed("most_rows"), _listed("fewest_rows")
CONDITION, THEN, OTHERWISE = _listed("only_if"), _listed("if_so"), _listed("otherwise")
CHECK = _listed("check_if")
ABOVE, BELOW, AHEAD = _listed("above"), _listed("below"), _listed("ahead")
BEFORE = _listed("before")
SIDES = BEFORE | _listed("after")
EARLIER, LATER, OVERDUE = _listed("earlier"), _listed("later"), _listed("overdue")
TOTAL, EXCEPT = _listed("total"), _listed("except")
DUE, FREE, HARMLESS = _listed("due"), _listed("free"), _listed("beside_a_time")
QUALIFIED, GROWTH = _listed("qualified"), _listed("growth")
WEEKDAYS = _listed("weekday_names")
TIMES = _listed("periods") | WEEKDAYS
LENGTHS, AND, SINCE = _listed("lengths"), _listed("and"), _listed("since")
FILLERS = _listed("fillers")
WEEK, MONTH = "week", "month"
DAYS_IN = {"day": 1, WEEK: 7}
