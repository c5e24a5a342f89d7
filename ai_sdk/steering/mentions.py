"""Finds the names and codes in a text, each with what the text calls it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

Words = frozenset[str]

_READ_CHARACTERS = 2_000
_LONGEST_LOOK_UP = 400
_STEM = 5
_EMPTY = frozenset(
    """a about an and are at by code detai fetch find for from get given has how id in infor is it
    its key look looku name numbe of on or query recor retur s searc that the their to up was what
    where which who with""".split()  # noqa: SIM905
)
_NAME = r"[A-Z\u00c0-\u00de](?:[^\W\d]|-(?!\d)){1,24}(?![\w-])"
# Only plain words: these are shown to the model again, and must not be able to instruct it.
_VALUE = re.compile(
    r"(?<![\w@./-])(?:"
    r"(?=[\w@./-]{0,40}[\d_@])\w[\w@./-]{0,59}(?<![./-])(?![\w@]|[\"']?[:=])"
    rf"|(?P<name>{_NAME}(?: {_NAME}){{0,3}})(?!\w|[\"']?[:=])"
    r"|(?:(?<=[:=] )|(?<=[\"'=]))[a-z][\w-]{1,24}(?=[\"']?(?:[,;.?}\n]|$)))"
)
_CLAUSE_END = re.compile(r"[,;\n{]|[.?!] ")
_SENTENCE_END = re.compile(r"(?<=[.?])\s+(?=[A-Z])")
_ASKS = re.compile(r"\?$|^(?:Find|Get|Give|List|Look up|Name|Show|Tell|Wh\w+|How)\b")
_QUESTION_WORD = re.compile(r"\b(?:who|what|which|where|when|how)\b[^.?]{0,300}\?", re.I)
_SOUGHT = re.compile(
    r"\b(?:wh(?:ich|at)(?:(?: is| are| was|'s) the)?|how many) (?!(?:is|are|was|do|does|did)\b)"
    r"([a-z]+(?: (?!of|for|is|are|was|do|does|did|runs|can)[a-z]+(?= of\b))?)",
    re.I,
)
_BEFORE_ANOTHER_THING = ("of", "for", "by", "the")  # "the order of Ann" does not make Ann an order


@dataclass(frozen=True)
class Mention:
    value: str
    label: Words


def in_question(text: str, vocabulary: Words) -> Iterator[Mention]:
    """As in "order A17" or "the Acme account". A word of the `vocabulary` is a label, as "VAT"."""
    label: list[str] = []
    for value, before, after in _values(text):
        before = before or label
        label = [value] if value.isalpha() and stems(value) & vocabulary else []
        is_named_after = not before or before[-1].lower() in _BEFORE_ANOTHER_THING
        if not label:
            yield Mention(value, stems(after if is_named_after else before[-1]))


def in_result(text: str) -> Iterator[Mention]:
    """As in "order_id: A17"."""
    for value, before, after in _values(text):
        words = [*before[-3:], after] if before[-1:] == ["the"] else before[-3:]
        yield Mention(value, stems(" ".join(words)))


def questions_in(task: str) -> list[str]:
    """Its questions, if it consists of several and each has a subject of its own."""
    sentences = _SENTENCE_END.split(task.strip()) if len(task) <= _READ_CHARACTERS else []
    subjects = [frozenset(value for value, *_ in _values(sentence)) for sentence in sentences]
    are_apart = all(subjects) and sum(map(len, subjects)) == len(union(subjects))
    are_questions = len(sentences) > 1 and all(map(_ASKS.search, sentences))
    return sentences if are_apart and are_questions else []


def is_look_up_task(task: str) -> bool:
    """Whether it is a short request for facts, and not a piece of work."""
    sentences = _SENTENCE_END.split(task.strip()) if len(task) <= _LONGEST_LOOK_UP else []
    return any(map(_ASKS.search, sentences))


def is_open_question(task: str) -> bool:
    """Whether it asks for something that it does not itself offer, as "A or B?" does."""
    return bool(_QUESTION_WORD.search(task, 0, _READ_CHARACTERS)) and " or " not in task


def sought_in(question: str) -> str:
    """In "which city", a city is the end of the way and not a step on it."""
    found = _SOUGHT.search(question, 0, _READ_CHARACTERS)
    return found[1] if found and stems(found[1]) else ""


def union(sets: Iterable[Words]) -> Words:
    return frozenset().union(*sets)


def stems(text: str, limit: int = _READ_CHARACTERS) -> Words:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:limit])
    words = re.findall(r"[^\W\d_]+", spaced.lower())
    singular = (word.removesuffix("s") if len(word) > 3 else word for word in words)
    return frozenset(word[:_STEM] for word in singular) - _EMPTY


def _values(text: str) -> Iterator[tuple[str, list[str], str]]:
    """Each value, the words of its clause before it, and the word after it."""
    text, end = text[:_READ_CHARACTERS], 0
    for match in _VALUE.finditer(text):
        before = re.findall(r"[^\W_]+", _CLAUSE_END.split(text[end : match.start()])[-1])
        only_opens_a_sentence = match["name"] and not before and match[0].isalpha()
        if not only_opens_a_sentence or match[0] == text.strip(" .\n"):
            end = match.end()
            yield match[0], before, "".join(re.findall(r"^ (\w+)", text[end:]))
