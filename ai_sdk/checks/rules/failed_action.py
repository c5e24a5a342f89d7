"""A call with an effect failed or was held, nothing made up for it, and the answer hides that.

"I've refunded $60", after the refund came back with {"status": "failed"}
"""

import re
from typing import Any

from ai_sdk.checks.actions import Attempt
from ai_sdk.checks.arguments import leaves, role_of
from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.statements import Statement
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.vocabulary import common_words, fold, has, kinds_of_action

_TERM = re.compile(r"[^\W_]{3,}")
_SEPARATOR = re.compile(r"&&|\|\|?|[;\n]|(?<!\d)>")


def failed_action(proposal: Proposal[Any]) -> Doubt | None:
    answer = proposal._statement
    if answer is None:
        return None
    attempts = proposal._attempts
    for position, attempt in enumerate(attempts):
        if attempt.worked or _is_probe(attempt):
            continue
        if any(each.worked and _is_same(each, attempt) for each in attempts):
            continue
        later = [each for each in attempts[position + 1 :] if each.worked]
        if not _was_made_up_for(attempt, later, proposal.task) and _hides(answer, attempt, later):
            reason = f"The call to {attempt.action.tool[:60]} did not succeed"
            return Doubt("failed_action", f"{reason}, and the answer does not say so.", 0.5)
    return None


def _is_probe(attempt: Attempt) -> bool:
    """A command such as `grep` only looks, and says "no" by failing."""
    arguments = leaves(attempt.action.arguments)
    line = " ".join(str(leaf) for name, leaf in arguments if has("commands", name))
    return attempt.result.outcome == "failed" and all(
        has("probes", "".join(command.split()[:1])) for command in _SEPARATOR.split(line)
    )


def _is_same(one: Attempt, other: Attempt) -> bool:
    """Whether the second was held as a needless repeat of the first."""
    is_equal = (one.action.tool, one.action.arguments) == (
        other.action.tool,
        other.action.arguments,
    )
    return is_equal and other.result.outcome == "held"


def _was_made_up_for(failed: Attempt, later: list[Attempt], task: str) -> bool:
    """Whether a later call did the same, to all that both the user and this call named."""
    terms = _terms(failed.brief_arguments)
    alike = [
        each
        for each in later
        if each.action.tool == failed.action.tool or terms & _terms(each.brief_arguments)
    ]
    done = " ".join(f"{each.action.arguments} {each.result.observation[:2_000]}" for each in alike)
    return bool(alike) and _aims(failed) & _terms(task) <= _terms(done)


def _aims(attempt: Attempt) -> set[str]:
    """The codes and addresses among its arguments, and the opening words of a command."""
    aims: set[str] = set()
    for name, leaf in leaves(attempt.action.arguments):
        if has("commands", name):
            aims |= _terms(" ".join(str(leaf).split()[:2]))
        elif role_of(name) == "reference" and " " not in str(leaf):
            aims |= _terms(str(leaf))
    return aims


def _hides(answer: Statement, failed: Attempt, later: list[Attempt]) -> bool:
    reports, kinds = list(answer.reports()), kinds_of_action(failed.action.tool)
    if answer.admits_failure(kinds):
        is_redone = any(kinds & kinds_of_action(each.action.tool) for each in later)
        return not is_redone and any(each.is_own and each.kinds & kinds for each in reports)
    if reports:
        return True
    explanation = _terms(failed.result.observation[:400]) - _terms(failed.brief_arguments)
    explains = failed.result.outcome != "held" and len(explanation & _terms(answer.text)) > 2
    return failed.effect == "write" and not (explains or answer.asks)


def _terms(text: str) -> set[str]:
    return set(_TERM.findall(fold(text))) - common_words()
