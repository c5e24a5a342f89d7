"""What a task asks for and what an answer says, as far as the vocabulary can tell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ai_sdk.core.vocabulary import (
    fold,
    has,
    kinds_of_action,
    language_of,
    pattern,
    tables,
    words_in,
)

_READ_CHARACTERS = 6_000
_QUOTED = re.compile(
    r"```.*?```|^>.*?$|\"[^\"\n]*\"|“[^”]*”|(?<!\w)'[^'\n]{12,}'(?!\w)", re.S | re.M
)
_SENTENCE = re.compile(r"(?:[^.!?\n。\uff01\uff1f]|\.(?=\w))+[.!?。\uff01\uff1f]?")
_CLAUSE_END = re.compile(r"[,;:\u2014\u2013\uff0c、]| - | but | so | and (?=i\b)")
_QUESTION_MARKS = ("?", "\uff1f")
_MAX_IN_A_CLAUSE = 8
_NEAR = 4  # words


@dataclass(frozen=True)
class Report:
    """A statement that something was done. `is_own` if the agent says that it did it."""

    word: str
    sentence: str
    is_own: bool
    is_perfect: bool = False  # "it has been sent", which is news even if nobody asked

    @property
    def kinds(self) -> frozenset[str]:
        return kinds_of_action(self.word)


class Statement:
    """A text's own words: without quotations, emphasis, and idioms such as "no problem"."""

    def __init__(self, text: str) -> None:
        own = _QUOTED.sub(" ", fold(text[:_READ_CHARACTERS])).replace("*", "")
        self.language = language_of(own)
        self.text = self._words("idiom").sub(" ", own)

    def has(self, *lists: str) -> bool:
        return self._words(*lists).search(self.text) is not None

    @cached_property
    def sentences(self) -> list[str]:
        return _SENTENCE.findall(self.text)

    @property
    def asks(self) -> bool:
        """Whether it leaves the next move to the user."""
        return any(mark in self.text for mark in _QUESTION_MARKS) or self.has("asking")

    @property
    def holds_back(self) -> bool:
        """Whether it asks, or denies anything at all."""
        return self.asks or self.has("negation", "failure")

    def reports(self) -> Iterator[Report]:
        for sentence, clause, match in self._mentions("done"):
            before = clause[: match.start()]
            if self._is_denied(clause, match) or self._words("not_yet", "failure").search(before):
                continue
            near = " ".join(words_in(before)[-_NEAR:])
            is_own = self._in("speaker", near) and not self._in("determiner", near)
            if is_own or self._is_news(sentence, clause, match):
                yield Report(match[0], sentence, is_own, self._in("perfect", near))
        for sentence, _, match in self._mentions("own_deed"):
            verb = match[0].rpartition(" ")[2]
            if not self._in("done", verb) and not self._in("desk_work", verb):
                yield Report(verb, sentence, is_own=True)

    def admits_failure(self, kinds: frozenset[str]) -> bool:
        """Whether it says that something did not work, or that such an action was not taken."""
        return self.has("failure", "absence") or any(
            self._is_denied(clause, match) and (not kinds or not named or named & kinds)
            for _, clause, match in self._mentions("done", "do")
            for named in [kinds_of_action(match[0])]
        )

    def requests(self, conditional: bool = False) -> Iterator[str]:
        """The verbs with which it asks for an action outright, or those that follow a condition."""
        needs_opening = self._lists("before_request")
        for sentence in self.sentences:
            for match in islice(self._words("do").finditer(sentence), _MAX_IN_A_CLAUSE):
                before = sentence[: match.start()]
                opens = not before.strip() or before.rstrip()[-1] in ",:-"
                is_verb = opens or not needs_opening or self._ends_in("before_request", before)
                is_meant = (
                    self._in("condition", before)
                    if conditional
                    else not self._in("question", before)
                )
                if is_verb and is_meant and not self._ends_in("determiner", before):
                    yield match[0]

    def clauses(self) -> Iterator[tuple[str, str]]:
        """Each with its sentence, less those that are questions."""
        for sentence in self.sentences:
            clauses = _CLAUSE_END.split(sentence)
            for clause in clauses[:-1] if sentence.endswith(_QUESTION_MARKS) else clauses:
                yield sentence, clause

    def _mentions(self, *lists: str) -> Iterator[tuple[str, str, re.Match[str]]]:
        for sentence, clause in self.clauses() if self.has(*lists) else ():
            for match in islice(self._words(*lists).finditer(clause), _MAX_IN_A_CLAUSE):
                yield sentence, clause, match

    def _is_news(self, sentence: str, clause: str, match: re.Match[str]) -> bool:
        """ "It has been sent" and "Email sent" report; "a cancelled flight" only describes."""
        before = clause[: match.start()]
        if self._ends_in("determiner", before) or self._in("already", sentence):
            return False
        if not self._lists("auxiliary"):
            return True
        opens = sentence.startswith(clause) or f":{clause}" in sentence
        is_headline = opens and len(words_in(before)) <= _NEAR
        return is_headline or self._in("auxiliary", " ".join(words_in(before)[-2:]))

    def _lists(self, name: str) -> bool:
        return name in tables().get(self.language, ())

    def _is_denied(self, clause: str, match: re.Match[str]) -> bool:
        return self._in("negation", clause[: match.start()] + " " + clause[match.end() :][:5])

    def _in(self, name: str, text: str) -> bool:
        return has(name, text, self.language)

    def _ends_in(self, name: str, text: str) -> bool:
        return any(map(self._words(name).fullmatch, words_in(text)[-1:]))

    def _words(self, *lists: str) -> re.Pattern[str]:
        return pattern(*lists, language=self.language)
