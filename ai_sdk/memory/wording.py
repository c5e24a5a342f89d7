"""Tells what a task asks from the values (names, ids, numbers) that it asks about."""

import functools
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

SLOT = "X"  # stands for a value; the other words of a pattern are lower-case
Pattern = tuple[str, ...]

_WORDS_AT_EACH_END = 40  # in a long task the question comes first or last
_MAX_VALUE_WORDS = 4
_MARKS = r"\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"  # not in \w
_HAN = r"\u3005\u3400-\u9fff"
_HIRAGANA, _KATAKANA = r"\u3041-\u309f", r"\u30a1-\u30fa\u30fc"
_THAI_LIKE = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # also Lao, Burmese and Khmer
_UNSPACED = f"{_HAN}{_HIRAGANA}{_KATAKANA}{_THAI_LIKE}"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])"
# Where a script has no spaces, a sign or a run of kana stands in for a word.
_WORD = (
    rf"[{_HAN}]|[{_HIRAGANA}]+|[{_KATAKANA}]+|[{_THAI_LIKE}](?:(?!\w)[{_THAI_LIKE}])*"
    r"|[가-힣]+?(?=(?:의|에게|한테|에서?|[을를은는이가와과])\b)"  # Korean, without its particle
    rf"|{_LETTER}+(?:[-.@/:+]{_LETTER}+)*"
)
_ASCII_WORD = re.compile(r"\w+(?:[-.@/:+]\w+)*")
_QUOTED = (
    r""""[^"\n]{1,200}"|`[^`\n]{1,200}`|(?<!\w)'[^'\n]{1,200}'(?!\w)"""
    r"|[\u201c\u201e«「『《][^\u201c\u201d»」』》\n]{1,200}[\u201c\u201d»」』》]"
)
_STOP = r"[.!?:\n。]"
_ID_LIKE = re.compile(r"[\d.@/_]")
_GERMAN = re.compile(  # where every noun has a capital
    r"\b(?:der|die|das|de[mns]|eine[mnrs]?|meine[mnrs]?|für|und|ist|von|vom|zum|zur|im) [A-ZÄÖÜ]"
)
_FILLERS = frozenset(
    """a about am an and any are as at be been by can could d did do does find for from get give
    had has have he her his i in into is it its know let like ll look m me my need of on or our
    please s she should show so tell that the their them there these they this those to us ve
    want was we were what which will with would you your""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Wording:
    """A task, taken apart.

    Attributes:
        frame: Its words, with a slot for each value.
        pattern: The same, unless that says too little ("tell me about X") to compare meanings.
        values: The words that the slots stand for.
        terms: Its words but for those shaped like values. An argument may be what is asked.
    """

    frame: Pattern
    pattern: Pattern
    values: frozenset[str]
    terms: Pattern


def words_of(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return re.findall(_WORD, unicodedata.normalize("NFKC", text).casefold())


def content(words: Iterable[str]) -> set[str]:
    """The words that carry meaning, singular and plural alike."""
    return {_singular(word) for word in words if word != SLOT and word not in _FILLERS}


def gist(pattern: Pattern) -> str:
    """A pattern as it is embedded. Slots and filler words would make all questions look alike."""
    text = " ".join([word for word in pattern if word != SLOT and word not in _FILLERS] or pattern)
    return text if text.isascii() else re.sub(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])", "", text)


def without_ids(task: str) -> tuple[str, list[str]]:
    """The task with a zero for each word that has a digit, and those words."""
    pattern = r"(?a)[\w.:/-]{0,64}\d[\w:/-]*+(?:\.\w++)*+"
    return re.sub(pattern, "0", task), re.findall(pattern, task)


def wording_of(task: str, arguments: Iterable[str] = ()) -> Wording:
    """A value is what looks like one, or was copied into a tool's `arguments`."""
    words, by_shape = _read(task)
    values = by_shape | _copied(words, arguments)
    frame, terms = _masked(words, values), _masked(words, by_shape)
    pattern = next(filter(content, (frame, terms)), tuple(words))
    return Wording(frame, pattern, frozenset(words[position] for position in values), terms)


def without(pattern: Pattern, values: Container[str]) -> Pattern:
    """`pattern` with a slot for each of these words, if something is left."""
    masked = _masked(pattern, {n for n, word in enumerate(pattern) if word in values})
    return masked if content(masked) else pattern


@functools.lru_cache(256)
def aligned(pattern: Pattern, known: Pattern) -> Pattern:
    """`pattern` with a slot for the few words that stand where `known` has one."""
    values: set[int] = set()
    for start, end, replaced in _changes(pattern, known):
        # A name that opens a sentence does not show by its capital.
        is_first_name = (start, end, replaced) == (0, 1, ()) and known[:1] == (SLOT,)
        if (replaced == (SLOT,) or is_first_name) and _may_be_value(pattern[start:end]):
            values.update(range(start, end))
    return _masked(pattern, values)


def same_frame(asked: Wording, known: Wording) -> bool:
    """Whether only the values differ. In a bare "what is X", a sum is not like a name."""
    if aligned(asked.frame, known.frame) != known.frame or not known.frame:
        return False
    has_digits = [any(map(str.isdigit, "".join(each.values))) for each in (asked, known)]
    return bool(content(known.frame)) or has_digits[0] == has_digits[1]


def swapped_words(pattern: Pattern, known: Pattern) -> set[str]:
    """If the two are one sentence with a word or two exchanged, those words of `known`."""
    changes = _changes(pattern, known)
    if len(changes) != 1:
        return set()
    start, end, replaced = changes[0]
    is_swap = content(pattern[start:end]) - content(replaced) and SLOT not in replaced
    is_small = max(end - start, len(replaced)) <= min(2, len(known) - 1)
    return content(replaced) if is_swap and is_small else set()


@functools.lru_cache(256)  # the episodes of one kind share a pattern
def _changes(pattern: Pattern, known: Pattern) -> tuple[tuple[int, int, Pattern], ...]:
    """Each stretch of `pattern` that differs, and what `known` has in its place."""
    opcodes = SequenceMatcher(None, pattern, known, autojunk=False).get_opcodes()
    return tuple(
        (start, end, known[known_start:known_end])
        for change, start, end, known_start, known_end in opcodes
        if change != "equal"
    )


def _read(task: str) -> tuple[list[str], set[int]]:
    """A task's words, and the positions of those whose shape makes them values."""
    found: list[tuple[str, bool]] = []
    opens_sentence = True
    word_pattern = _ASCII_WORD.pattern if task.isascii() else _WORD
    tokens = f"(?P<quoted>{_QUOTED})|(?P<word>{word_pattern})|(?P<stop>{_STOP})"
    shows_names = not _GERMAN.search(task)
    for token in re.finditer(tokens, unicodedata.normalize("NFKC", task)):
        if word := token["quoted"] or token["word"]:
            is_name = shows_names and word[0].isupper() and word != "I" and not opens_sentence
            found.append(
                (word.casefold(), bool(token["quoted"] or is_name or _ID_LIKE.search(word)))
            )
        opens_sentence = bool(token["stop"])
    del found[_WORDS_AT_EACH_END:-_WORDS_AT_EACH_END]
    return [word for word, _ in found], {n for n, (_, is_value) in enumerate(found) if is_value}


def _copied(words: list[str], arguments: Iterable[str]) -> set[int]:
    values = filter(_may_be_value, map(words_of, arguments))
    phrases = {tuple(map(_singular, value)) for value in values}
    singular = tuple(map(_singular, words))
    return {
        position
        for length in set(map(len, phrases))
        for start in range(len(words) - length + 1)
        if singular[start : start + length] in phrases
        for position in range(start, start + length)
    }


def _may_be_value(words: Sequence[str]) -> bool:
    """Whether this could be a name, rather than a piece of the question."""
    is_in_letters = bool(words) and not words[0].isascii() and re.match(f"[{_THAI_LIKE}]", words[0])
    return len(words) <= _MAX_VALUE_WORDS * (3 if is_in_letters else 1) and _FILLERS.isdisjoint(
        words
    )


def _masked(words: Sequence[str], values: Container[int]) -> Pattern:
    masked = [SLOT if position in values else word for position, word in enumerate(words)]
    return tuple(
        word for n, word in enumerate(masked) if word != SLOT or masked[n - 1 : n] != [SLOT]
    )


@functools.lru_cache(8_192)
def _singular(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 else word
