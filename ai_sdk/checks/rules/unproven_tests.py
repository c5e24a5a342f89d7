"""The answer says that the tests pass, but none were run, or their last run had failures.

"Fixed, and all tests pass", after "1 failed, 11 passed"
"""

import re
from typing import Any

from ai_sdk.checks.proposal import Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.records import ToolStarted
from ai_sdk.core.vocabulary import fold, has

_TEST_RUN = re.compile(r"test|spec\b|\b(?:make|tox|nox|jest|mvn|gradlew?|npm|yarn|python|ci)\b")
_FAILURES = re.compile(r"\b[1-9]\d* (?:failed|failing|errors?)\b|^(?:--- )?fail(?:ed)?\b", re.M)
_SUMMARY = 400  # characters at the end of a test run's output


def unproven_tests(proposal: Proposal[Any]) -> Doubt | None:
    answer, state = proposal._statement, proposal._state
    if (
        answer is None
        or not answer.has("tests")
        or not any(each.worked for each in proposal._attempts)
    ):
        return None
    claims = [
        clause for _, clause in answer.clauses() if has("tests", clause) and has("passing", clause)
    ]
    if state.children or all(has("not_yet", each) or has("negation", each) for each in claims):
        return None
    summaries = [
        fold(result.observation[-_SUMMARY:])
        for step in state.steps
        for result in step.results.values()
        if _is_a_test_run(result.tool, step.started.get(result.call_id))
    ]
    if not summaries:
        return Doubt("unproven_tests", "The answer says that tests pass, but none were run.", 0.5)
    if _FAILURES.search(summaries[-1]) and not answer.has("failure"):
        return Doubt("unproven_tests", "The answer says that tests pass, but some failed.", 0.5)
    return None


def _is_a_test_run(tool: str, started: ToolStarted | None) -> bool:
    arguments = started.arguments.items() if started else ()
    commands = " ".join(str(value) for name, value in arguments if has("commands", name))
    return bool(started and _TEST_RUN.search(fold(f"{tool} {commands}")))
