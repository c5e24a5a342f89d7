"""A short answer has a name that a result spells slightly differently.

"Calris", when the result says "Calaris"
"""

import re
from difflib import get_close_matches
from typing import Any

from ai_sdk.checks.evidence import Evidence
from ai_sdk.checks.proposal import Proposal
from ai_sdk.core.doubts import Doubt

_NAME = re.compile(r"\b[A-Z][a-z]{3,30}\b")
_BRIEF = 200  # characters; a longer answer explains, in words of its own
_READ_STEPS = 12
_READ_CHARACTERS = 2_000


def misspelt_name(proposal: Proposal[Any]) -> Doubt | None:
    answer = proposal.answer
    if not answer or len(answer) > _BRIEF or not (names := _NAME.findall(answer)):
        return None
    steps = proposal._state.steps[-_READ_STEPS:]
    results = " ".join(
        result.observation[:_READ_CHARACTERS] for step in steps for result in step.results.values()
    )
    for name in names:
        # "Parisian" beside "Paris" is another word; a slip keeps the first and last letters.
        alike = [] if name in results else _NAME.findall(results)
        alike = [each for each in alike if (each[:2], each[-2:]) == (name[:2], name[-2:])]
        if (
            get_close_matches(name, alike, 1, 0.8)
            and not Evidence(proposal._run).source_of(name).origin
        ):
            reason = f"The answer states {name}, which a result spells differently."
            return Doubt("misspelt_name", reason, 0.5)
    return None
