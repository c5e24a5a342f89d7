"""Numbers that are written as words."""

import re

from ai_sdk.core.vocabulary import fold, places_in

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: number for number, word in enumerate(_UNITS.split())}
_WORDS |= {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
_FACTORS = {"hundred": 100, "thousand": 1000, "grand": 1000, "million": 1_000_000}
_WORD = "|".join([*_WORDS, *_FACTORS])
_NUMBER = rf"\b(?:{_WORD})\b(?:[ -](?:and )?(?:{_WORD})\b){{0,9}}"
_READ_CHARACTERS = 4_000


def spelt_numbers(text: str) -> set[int]:
    """Any in English, and up to twelve in the other languages."""
    folded = fold(text[:_READ_CHARACTERS])
    small = {place + 1 for place in places_in("numbers", folded)}
    return small | set(map(_value_of, re.findall(_NUMBER, folded)))


def _value_of(words: str) -> int:
    total = group = 0
    for word in re.split(r"[ -]", words):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _FACTORS:
            total, group = total + (group or 1) * _FACTORS[word], 0
        else:
            group += _WORDS.get(word, 0)
    return total + group
