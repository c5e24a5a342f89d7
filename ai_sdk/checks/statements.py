"""What a task asks for and what an answer says, as far as the vocabulary can tell."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ai_sdk.checks.arguments import leaves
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
_CLAUSE_END = re.compile(r"[,:](?!\d)|[;\u2014\u2013\uff0c、]| - | but | so | and (?=i\b)")
_CHOICES = re.compile(r"\([^()\n]{1,200}\)(?=[^.!?\n]{0,200}\?)")  # in a question
_EXAMPLE = re.compile(r"\W{0,3}(?:[^.)?\n]|\.(?=\w)){0,200}(?::?\s*(?:\n[ \t]*[-*] [^\n]*)+)?")
_OBJECT = re.compile(r" ?(?:\w+ )?[\w#$€£.-]*\d[.!。]")
_QUESTION_MARKS = ("?", "\uff1f")
_MAX_IN_A_CLAUSE = 8
_HEADLINE_WORDS = 4
_OPENING_SENTENCES = 3


@dataclass(frozen=True)
class Report:
    """A statement that something was done.

    Attributes:
        is_own: The agent says that it did it: "I have sent it".
        is_news: It has only now happened: "It has been sent", "It is now booked".
        is_listed: The vocabulary knows the word as a deed. If not, only its ending suggests one.
    """

    word: str
    sentence: str
    is_own: bool
    is_news: bool
    is_listed: bool

    @property
    def kinds(self) -> frozenset[str]:
        return kinds_of_action(self.word)


def without_examples(prose: str) -> str:
    """Blank what follows "e.g.", and the choices that a question offers in brackets."""
    spans = [match.span() for match in _CHOICES.finditer(prose)]
    for cue in pattern("example").finditer(fold(prose)):
        spans += [match.span() for match in [_EXAMPLE.match(prose, cue.end())] if match]
    for start, end in spans:
        prose = prose[:start] + " " * (end - start) + prose[end:]
    return prose


def _is_terse(sentence: str, verb: str) -> bool:
    """Whether it has only the verb and what was acted on, as in "Cancelled order A-101."."""
    said = sentence.strip()
    return said.startswith(verb) and _OBJECT.fullmatch(said, len(verb)) is not None


class Statement:
    """A text's own words: without quotations, emphasis, and idioms such as "no problem"."""

    def __init__(self, text: str) -> None:
        if text.startswith(("{", "[")):
            with suppress(ValueError, RecursionError):  # JSON speaks through its strings.
                text = "\n".join(str(leaf) for _, leaf in leaves(json.loads(text)))
        self.words = fold(text[:_READ_CHARACTERS])
        own = _QUOTED.sub(" ", self.words).replace("*", "")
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
        return self.asks or self.has("negation", "failure", "refusal")

    def reports(self) -> Iterator[Report]:
        """Yield what it says was done. News comes first, so further down only "I did" counts."""
        has_said_done = False
        for sentence, clause, match in self._mentions("done", "participle"):
            before = clause[: match.start()]
            if self._is_denied(clause, match) or self._words(
                "not_yet", "failure", "refusal"
            ).search(before):
                continue
            is_listed = self._in("done", match[0])
            is_own = self._is_own(clause, match) or (is_listed and _is_terse(sentence, match[0]))
            is_news = self._in("news", " ".join([*words_in(before)[-2:], match[0]]))
            has_said_done |= is_listed and clause.strip(" .!¡。") == match[0]
            is_news |= is_listed and has_said_done  # "Done. It is cancelled."
            is_opening = sentence in self.sentences[:_OPENING_SENTENCES]
            is_told = is_news or (is_listed and self._is_headline(sentence, clause, match))
            is_item = is_listed and not before.strip() and f":{clause}" in sentence  # "a.py: added"
            if is_own or is_item or (is_opening and is_told and not self._in("already", sentence)):
                yield Report(match[0], sentence, is_own, is_news, is_listed)
        for sentence, _, match in () if self.asks else self._mentions("doing"):
            yield Report(match[0].split()[-1], sentence, True, is_news=False, is_listed=False)

    @property
    def hands_over(self) -> bool:
        """Whether it says that the user is being passed on, and does not only offer that."""
        for sentence, clause, match in self._mentions("handing_over"):
            before = " ".join(words_in(self._words("filler").sub(" ", clause[: match.start()])))
            announced = (each.end() for each in self._words("announcing").finditer(before))
            is_said = len(before) in announced or not self._lists("announcing")
            is_said |= not before and not self._in("writes", match[0])  # "Connecting you now."
            if is_said and not self._words("condition", "offer", "negation").search(sentence):
                return True
        return False

    def admits_failure(self, kinds: frozenset[str]) -> bool:
        """Whether it says that something did not work, or that such an action was not taken."""
        return self.has("failure", "refusal", "absence") or any(
            self._is_denied(clause, match) and (not kinds or not named or named & kinds)
            for _, clause, match in self._mentions("done", "do", "writes")
            for named in [kinds_of_action(match[0])]
        )

    def requests(self, conditional: bool = False) -> Iterator[str]:
        """The verbs with which it asks for an action outright, or those that follow a condition."""
        needs_opening = self._lists("before_request")
        for sentence in self.sentences:
            for match in islice(self._words("do", "writes").finditer(sentence), _MAX_IN_A_CLAUSE):
                before = sentence[: match.start()]
                opens = not before.strip() or before.rstrip()[-1] in ",:-"
                is_verb = opens or not needs_opening or self._ends_in("before_request", before)
                is_question = (
                    self._in("question", before)
                    if self._lists("question")
                    else sentence.endswith(_QUESTION_MARKS)
                )
                is_meant = self._in("condition", before) if conditional else not is_question
                if is_verb and is_meant and not self._ends_in("determiner", before):
                    yield match[0]

    def clauses(self) -> Iterator[tuple[str, str]]:
        """Yield each clause that is no question, together with its sentence."""
        for sentence in self.sentences:
            clauses = _CLAUSE_END.split(sentence)
            for clause in clauses[:-1] if sentence.endswith(_QUESTION_MARKS) else clauses:
                yield sentence, clause

    def _mentions(self, *lists: str) -> Iterator[tuple[str, str, re.Match[str]]]:
        for sentence, clause in self.clauses() if self.has(*lists) else ():
            for match in islice(self._words(*lists).finditer(clause), _MAX_IN_A_CLAUSE):
                yield sentence, clause, match

    def _is_own(self, clause: str, match: re.Match[str]) -> bool:
        """Whether the agent is the subject, as in "I have sent it" but not "I found one sent"."""
        before = clause[: match.start()]
        if not self._lists("auxiliary"):  # The verb may stand last, as in German.
            is_last = not words_in(clause[match.end() :])
            return self._in("speaker", before if is_last else " ".join(words_in(before)[-2:]))
        before = self._words("filler").sub(" ", before)
        is_joined = words_in(before)[-1:] == ["and"] and self._in("speaker", before)
        return is_joined or self._ends_in("speaker", before)

    def _is_headline(self, sentence: str, clause: str, match: re.Match[str]) -> bool:
        """Whether the word reports, as in "Email sent", or only describes, as in "a sent email"."""
        before = clause[: match.start()]
        if self._ends_in("determiner", before):
            return False
        is_short = sentence.startswith(clause) and len(words_in(before)) <= _HEADLINE_WORDS
        return is_short or not self._lists("auxiliary") or self._ends_in("auxiliary", before)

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
