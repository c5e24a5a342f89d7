"""Doubts about an answer's words, which unlike its numbers may be general knowledge."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from ai_sdk.reflection.evidence import Evidence
from ai_sdk.reflection.haste import HASTY, is_hasty
from ai_sdk.reflection.leads import Trail
from ai_sdk.reflection.mentions import in_result, stems
from ai_sdk.reflection.setbacks import admits_setback
from ai_sdk.runtime.run import Run

_BRIEF = 200  # characters; a longer answer explains, in words of its own
_RECENT_SOURCES = 12
_READ_CHARACTERS = 4_000
_NAME = re.compile(r"\b[A-Z][a-z]{3,30}\b")
_WORD = re.compile(r"\w+")
_NEEDS_NO_SOURCE = re.compile(r"\d|\byes\b", re.I)


def word_doubts(
    run: Run, answer: str, evidence: Evidence, trail: Trail | None
) -> Iterator[tuple[float, str]]:
    """A run that lost its way is held to more: it must have looked, and say what it found."""
    if trail.is_unfinished() if trail else len(answer) <= _BRIEF and is_hasty(run, answer):
        yield 0.6, HASTY
    if len(answer) > _BRIEF or evidence.has_attachments:
        return
    results = " ".join(it.text[:_READ_CHARACTERS] for it in evidence.latest(_RECENT_SOURCES))
    names = [it for it in _NAME.findall(answer) if not _is_in(it, evidence)]
    if name := next((it for it in names if _is_miscopied(it, results)), None):
        yield 0.5, f"The answer states {name}, which a result spells differently."
    elif admits_setback(answer) or _NEEDS_NO_SOURCE.search(_added(answer, evidence.task.text)):
        return
    elif name := next((it for it in names if _is_recalled(it, run)), None):
        yield 0.5, f"The answer states {name}, which is from the example of a past run."
    elif trail and _fills_in_a_guess(answer, evidence.task.text, results):
        yield 0.5, "Nothing in the answer comes from a tool's result."


def _fills_in_a_guess(answer: str, task: str, results: str) -> bool:
    """Whether it restates the question, and what it adds stands in no result."""
    said, asked = stems(answer), stems(task)
    return len(said & asked) > 1 and not (said - asked) & stems(results, limit=len(results))


def _added(answer: str, task: str) -> str:
    asked = set(_WORD.findall(task))
    return " ".join(it for it in _WORD.findall(answer) if it not in asked)


def _is_in(name: str, evidence: Evidence) -> bool:
    return any(name.lower() in source.keys for source in reversed(evidence.sources))


def _is_miscopied(name: str, results: str) -> bool:
    """ "Parisian" beside "Paris" is another word; "Calris" beside "Calaris" is a slip."""
    near = get_close_matches(name, set(_NAME.findall(results)), n=1, cutoff=0.8)
    return any(name != it and name[:2] == it[:2] and name[-2:] == it[-2:] for it in near)


def _is_recalled(name: str, run: Run) -> bool:
    recalled = run.state.recalled.messages if run.state.recalled else ()
    results = (it.content for it in recalled if it.role == "tool")
    return any(name in it.value.split() for text in results for it in in_result(text))
