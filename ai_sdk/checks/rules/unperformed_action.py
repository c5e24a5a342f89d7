"""The answer says, or lets the user believe, that something was done which no call did.

    "I have sent it", when send_email was never called

In a language that the vocabulary lacks, unused tools with effects are reason enough to ask.
"""

import re
from itertools import islice
from typing import Any

from ai_sdk.checks.actions import Attempt, attempts_of, request_of, writing_tools
from ai_sdk.checks.evidence import Evidence
from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.sources import runs_before
from ai_sdk.checks.statements import Report, Statement
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.messages import Message
from ai_sdk.core.vocabulary import has, kinds_of_action
from ai_sdk.runtime.run import Run

_OUTWARD = {"send", "pay"}  # these are never done by words alone
_RECALLED_TURNS = 20
_RECALLED_SOURCES = 60
_MAX_REPORTS = 12
_FILE = re.compile(r"[\w-]{1,80}\.(?:py|[jt]sx?|go|rs|java|rb|c|cpp|h|md|toml|ya?ml|json|sql|sh)\b")


def unperformed_action(proposal: Proposal[Any]) -> Doubt | None:
    run, answer = proposal._run, proposal._statement
    if answer is None or not run.agent.tools:
        return None
    attempts = proposal._attempts
    done = [attempt for attempt in attempts if attempt.worked]
    if attempts and not done:
        return None  # `failed_action` has the word
    for report in islice(answer.reports(), _MAX_REPORTS):
        is_handoff = run.state.handoffs and has("handed_over", report.word)
        if not is_handoff and _is_unfounded(report, answer, done, run):
            reason = f'The answer says "{report.word}", but no call did that.'
            return Doubt("unperformed_action", reason, 0.5)
    if not done and _leaves_it_implied(answer, run):
        reason = "No tool with an effect was called, and the answer does not say so."
        return Doubt("unperformed_action", reason, 0.6)
    return None


def _is_unfounded(report: Report, answer: Statement, done: list[Attempt], run: Run) -> bool:
    tools, kinds, task = writing_tools(run), report.kinds, request_of(run)
    requests = list(task.requests())
    if not requests:  # it may look back on an earlier turn
        earlier = islice(runs_before(run.state), _RECALLED_TURNS)
        done = done + [each for state in earlier for each in attempts_of(state, run) if each.worked]
        if any(map(_tells_of_a_deed, run.state.history[-_RECALLED_TURNS:])):
            return False
    has_tool_for_it = any(
        kinds & kinds_of_action(tool.name) or report.word[:5] in tool.name.lower() for tool in tools
    )
    is_a_finding = not report.is_own and _was_told(report.word, run)
    if not done and report.is_own:
        needs_a_tool = tools and (requests or not has("desk_work", report.word))
        return bool(needs_a_tool or has_tool_for_it or kinds & _OUTWARD)
    if not done:
        is_news = report.is_perfect and (
            has_tool_for_it or any(tool.declares_side_effect for tool in tools)
        )
        # After "If so, book it", an answer that denies nothing says that the condition was met.
        if_so = () if answer.holds_back else task.requests(conditional=True)
        is_due = any(kinds & kinds_of_action(verb) for verb in if_so)
        return bool(tools and (requests or is_news or is_due)) and not is_a_finding
    if _names_an_untouched_file(report, done):
        return True
    is_asked_for = any(kinds & kinds_of_action(verb) for verb in requests)
    is_claimed = report.is_own or ((is_asked_for or report.is_perfect) and not is_a_finding)
    is_undone = (
        kinds and has_tool_for_it and not any(each.may_have_done(kinds, run) for each in done)
    )
    return bool(is_claimed and is_undone)


def _leaves_it_implied(answer: Statement, run: Run) -> bool:
    tools = writing_tools(run)
    if not tools:
        return False
    task = request_of(run)
    if not (task.language or answer.language):
        words = f"{task.text} {answer.text}"
        is_prose = not words.isascii() or len(words.split()) > 7
        return is_prose and not answer.text.rstrip().endswith("?")
    is_explained = answer.holds_back or answer.has("already") or task.has("condition")
    is_asked_for = any(task.requests()) and any(tool.declares_side_effect for tool in tools)
    return is_asked_for and not is_explained


def _tells_of_a_deed(message: Message) -> bool:
    """History that was passed in has no record of what its calls did, so it is believed."""
    is_own = message.role == "assistant"
    return is_own and bool(message.tool_calls or any(Statement(message.content).reports()))


def _was_told(word: str, run: Run) -> bool:
    """Whether a result has the word, as the state that something was found in."""
    sources = islice(Evidence(run).sources(), _RECALLED_SOURCES)
    return any(word[:6] in each.text[:8_000].lower() for each in sources if each.origin == "result")


def _names_an_untouched_file(report: Report, done: list[Attempt]) -> bool:
    """As in "tests/test_a.py: added a test", when the only edit was to another file."""
    named = _FILE.findall(report.sentence)
    if not named or not ("create" in report.kinds or has("edited", report.word)):
        return False
    touched = (f"{each.action.arguments} {each.result.observation}".lower() for each in done)
    return not any(name in text for text in touched for name in named)
