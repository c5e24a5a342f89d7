"""A call with an effect failed or was held, nothing made up for it, and the answer hides that.

"I've refunded $60", after the refund came back with {"status": "failed"}
"""

import re
from typing import Any

from ai_sdk.checks.arguments import leaves, role_of
from ai_sdk.checks.calls import Call
from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.statements import Statement
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.vocabulary import common_words, fold, has, kinds_of_action
from ai_sdk.runtime.config import ProgramTool

_TERM = re.compile(r"[^\W_]{3,}")
_SEPARATOR = re.compile(r"&&|\|\|?|[;\n]|(?<!\d)>")


def failed_action(proposal: Proposal[Any]) -> Doubt | None:
    answer = proposal.statement
    if answer is None:
        return None
    attempts = [call for call in proposal.evidence.calls if call.effect != "read"]
    for position, attempt in enumerate(attempts):
        if attempt.worked or _is_probe(attempt):
            continue
        same = (each for each in attempts if each.tool == attempt.tool and each.worked)
        if attempt.outcome == "held" and any(each.arguments == attempt.arguments for each in same):
            continue  # It was a needless repeat.
        later = [each for each in attempts[position + 1 :] if each.worked]
        if later and isinstance(proposal.tools.get(attempt.tool), ProgramTool):
            continue  # The work went on by hand. The routine's own writes are attempts too.
        if not _was_made_up_for(attempt, later, proposal.task) and _hides(answer, attempt, later):
            reason = f"The call to {attempt.tool[:60]} did not succeed"
            return Doubt("failed_action", f"{reason}, and the answer does not say so.", 0.5)
    return None


def _is_probe(attempt: Call) -> bool:
    """A command such as `grep` only looks, and says "no" by failing."""
    openings = (command.split()[:2] for command in _SEPARATOR.split(attempt.command))
    programs = (words[-1] if words[:1] == ["git"] else "".join(words[:1]) for words in openings)
    return attempt.outcome == "failed" and all(has("probes", name) for name in programs)


def _was_made_up_for(failed: Call, later: list[Call], task: str) -> bool:
    """Whether a later call did the same, to all that both the user and this call named."""
    terms = _terms(failed.subject)
    alike = [each for each in later if each.tool == failed.tool or terms & _terms(each.subject)]
    done = " ".join(f"{each.arguments} {each.observation[:2_000]}" for each in alike)
    return bool(alike) and _aims(failed) & _terms(task) <= _terms(done)


def _aims(attempt: Call) -> set[str]:
    """The codes and addresses among its arguments, and the opening words of a command."""
    aims: set[str] = set()
    for name, leaf in leaves(attempt.arguments):
        if has("commands", name):
            aims |= _terms(" ".join(str(leaf).split()[:2]))
        elif role_of(name) == "reference" and " " not in str(leaf):
            aims |= _terms(str(leaf))
    return aims


def _hides(answer: Statement, failed: Call, later: list[Call]) -> bool:
    reports = [report for report in answer.reports() if report.is_listed or report.is_news]
    kinds = kinds_of_action(failed.tool)
    if answer.admits_failure(kinds):
        is_redone = any(kinds & kinds_of_action(each.tool) for each in later)
        return not is_redone and any(each.is_own and each.kinds & kinds for each in reports)
    if reports:
        return True
    explanation = _terms(failed.observation[:400]) - _terms(failed.subject)
    explains = failed.outcome != "held" and len(explanation & _terms(answer.text)) > 2
    return failed.effect == "write" and not (explains or answer.asks)


def _terms(text: str) -> set[str]:
    return set(_TERM.findall(fold(text))) - common_words()
