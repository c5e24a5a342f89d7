"""The English words that routines know.

They only choose among readings that a confirmed run leaves open. In another language those
choices are left to the model, until more runs settle them.
"""


def stem(word: str) -> str:
    """The form in which words are compared: lower case, and singular."""
    return word.casefold().removesuffix("s") if len(word) > 3 else word.casefold()


def _set(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


EACH = _set("all any every each")
FIRST = _set("first earliest next oldest soonest lowest cheapest smallest")
LAST = _set("last latest recent newest highest largest biggest")
MOST, FEWEST = _set("most commonest"), _set("fewest least")
CONDITION = _set("if unless whether")
THEN = "if so"
OTHERWISE = ("otherwise", "else", "if not")
ABOVE = _set("more greater higher larger longer over above exceeds exceeded grew rose increased up")
BELOW = _set("less fewer lower smaller shorter under below fell dropped decreased declined down")
AHEAD = _set("next coming within upcoming")
DAYS_IN = {"day": 1, "week": 7}
WEEK, MONTH = "week", "month"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
TIMES = _set("time day week month") | set(WEEKDAYS)
FILLERS = _set(
    """a about am an and are as at be been by can could d do does for from has have he her him his i
    in into is it its just ll m me my need of on one or our please re s she should so t that the
    their them then there these they this those to us ve want was we were will with would you
    your"""
)
