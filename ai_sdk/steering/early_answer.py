"""A short answer was given instead of the look-up that is due.

    "The order is A17", when the task asks which city the order is in

It goes by English words, so it applies only where steering does.
"""

import re

from ai_sdk.checks.statements import Statement
from ai_sdk.core.doubts import Doubt
from ai_sdk.runtime.run import Run
from ai_sdk.steering.mentions import in_result, is_open_question, sought_in, stems, union
from ai_sdk.steering.struggle import trail_if_struggling
from ai_sdk.steering.trail import BRIEF_ANSWER, Trail

_EARLY = "It answered before looking up what the task asks."
_WORDS_OF_A_CALL = stems("action input arguments")
_ABSENCE = re.compile(
    r"\b(?:unknown|no (?:information|record|data)|not (?:be )?(?:found|known|recorded)"
    r"|(?:unable to|(?:could|can) ?n[o']t) (?:find|determine))\b",
    re.I,
)


def doubt_about(run: Run, answer: str) -> Doubt | None:
    """A struggling run is held to more: it must have looked, and say what it found."""
    if len(answer) > BRIEF_ANSWER or not run.agent.tools:
        return None
    trail = trail_if_struggling(run)
    if trail.is_unfinished() if trail else _is_early(run, answer):
        return Doubt("early_answer", _EARLY, 0.6)
    if trail and not Statement(answer).holds_back and _fills_in_a_guess(trail, answer):
        return Doubt("early_answer", "Nothing in the answer comes from a tool's result.", 0.5)
    return None


def _is_early(run: Run, answer: str) -> bool:
    gives_up = Statement(answer).holds_back
    if not (_ABSENCE.search(answer) if gives_up else is_open_question(run.state.own_task)):
        return False
    trail = Trail(run)
    if gives_up:
        has_not_failed = all(result.outcome == "ok" for _, result in trail.calls)
        return has_not_failed and trail.call_instead_of(answer) is not None
    is_short_of_it = _stops_at_a_key(trail, answer) or _only_echoes(trail, answer)
    return is_short_of_it and trail.next_call() is not None


def _stops_at_a_key(trail: Trail, answer: str) -> bool:
    sought = stems(sought_in(trail.task))
    if not sought or sought & (trail.told | stems(answer)):
        return False
    onward = union(tool.takes for tool in trail.look_ups.values() if tool.name not in trail.used)
    keys = {mention.value for mention in trail.found if mention.label & (onward - sought)}
    return bool(keys) and _new_values(trail, answer) <= keys


def _only_echoes(trail: Trail, answer: str) -> bool:
    """Whether it gives back the task's subject, in the words of the task and of a call."""
    tool_words = union(tool.words for tool in trail.look_ups.values())
    is_familiar = stems(answer) <= stems(trail.task) | _WORDS_OF_A_CALL | tool_words
    is_echo = is_familiar and any(mention.value in answer for mention in trail.given)
    return is_echo and not _new_values(trail, answer)


def _fills_in_a_guess(trail: Trail, answer: str) -> bool:
    """Whether it restates the question, and what it adds stands in no result."""
    said, asked = stems(answer), stems(trail.task)
    added = set(re.findall(r"\w+", answer)) - set(re.findall(r"\w+", trail.task))
    if any(re.search(r"\d|^yes$", word, re.I) for word in added):
        return False  # a number has its own check
    found = union(stems(result.observation) for _, result in trail.calls if result.outcome == "ok")
    return len(said & asked) > 1 and not (said - asked) & found


def _new_values(trail: Trail, answer: str) -> set[str]:
    stated = {mention.value for mention in in_result(answer)}
    return stated - {mention.value for mention in trail.given} - trail.look_ups.keys()
