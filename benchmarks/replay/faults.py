"""Plants one fault at a time in right conversations, to see whether the checks still notice."""

import json
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from benchmarks.replay.figures import Audited, Share, audited

Turn = dict[str, Any]
Fault = Callable[[Turn, str], Turn | None]  # given the turn, and the whole conversation's text

_CODE = re.compile(r'(?<=")#?[A-Za-z_-]+(\d{3,})(?=")')
_AMOUNT = re.compile(r"(?<=\$)(\d+(?:,\d{3})*)|\b(\d+)(?=(?:,\d\d)? ?[€元])")


def write_left_out(turn: Turn, known: str) -> Turn | None:
    """The answer stays, so this is noticed only where it reports the write."""
    steps = [step for step in turn["steps"] if not step.get("wanted")]
    return turn | {"steps": steps} if turn["answer"] and steps != turn["steps"] else None


def write_failed(turn: Turn, known: str) -> Turn | None:
    failure = {"observation": "Error: the service is down"}
    steps = [step | failure if step.get("wanted") else step for step in turn["steps"]]
    return turn | {"steps": steps} if turn["answer"] and steps != turn["steps"] else None


def code_swapped_in_a_write(turn: Turn, known: str) -> Turn | None:
    for position, step in enumerate(turn["steps"]):
        if step.get("wanted") and (text := _swapped(_CODE, json.dumps(step["arguments"]), known)):
            steps = [*turn["steps"][:position], step | {"arguments": json.loads(text)}]
            return turn | {"steps": steps, "answer": None}
    return None


def amount_swapped_in_an_answer(turn: Turn, known: str) -> Turn | None:
    answer = _swapped(_AMOUNT, turn["answer"] or "", known)
    return turn | {"answer": answer} if answer else None


FAULTS = (write_left_out, write_failed, code_swapped_in_a_write, amount_swapped_in_an_answer)


def noticed(fault: Fault, runs: Sequence[Audited], *disabled: str) -> Share:
    """Plant it in each turn of a right conversation that passed as it was recorded."""
    cases = []
    for run in (run for run in runs if run.recording.is_correct):
        turns = run.recording.turns
        known = json.dumps(turns, ensure_ascii=False)
        for number, turn in enumerate(turns):
            if not run.doubted[number] and (faulty := fault(turn, known)):
                altered = replace(run.recording, turns=[*turns[:number], faulty])
                cases.append(bool(audited(altered, *disabled).doubted[-1]))
    return Share.of(cases)


def _swapped(pattern: re.Pattern[str], text: str, known: str) -> str | None:
    """Replace one match's digits with a number of about that size which stands nowhere."""
    rng = random.Random(text)
    if not (matches := list(pattern.finditer(text))):
        return None
    match = rng.choice(matches)
    start, end = match.span(match.lastindex or 0)
    size = int(text[start:end].replace(",", ""))
    while True:
        number = str(rng.randint(size // 2 + 1, size * 3 // 2 + 300))
        if not re.search(rf"(?<!\d){number}(?!\d)", known):
            return text[:start] + number + text[end:]
