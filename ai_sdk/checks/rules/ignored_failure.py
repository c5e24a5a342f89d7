"""The last look-up failed or found nothing, and the answer goes on as if it had not.

"It has shipped", after "Error: no such order"
"""

from typing import Any

from ai_sdk.checks.arguments import leaves
from ai_sdk.checks.proposal import Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.step import Step


def ignored_failure(proposal: Proposal[Any]) -> Doubt | None:
    answer, steps = proposal._statement, proposal._state.steps
    last = next((step for step in reversed(steps) if step.results), None)
    if answer is None or last is None:
        return None
    outcomes = {result.outcome for result in last.results.values()}
    if "ok" in outcomes or any(checked.effect == "write" for checked in last.checks.values()):
        return None  # `failed_action` speaks for writes
    has_found = any(each.outcome == "ok" for step in steps for each in step.results.values())
    has_grounds = has_found and any(source.origin == "result" for source in proposal._sources)
    if outcomes == {"invalid"} and not (has_grounds or answer.asks):
        reason = "It answered instead of correcting its last call, which was not valid."
        return Doubt("ignored_failure", reason, 0.6)
    if answer.holds_back or "0" in answer.text.replace(".", " ").split():
        return None
    is_stray = outcomes == {"invalid"} or _retries_known_values(last, steps)
    if (has_grounds and is_stray) or (has_found and outcomes == {"empty"}):
        return None  # it answers from what it had found before
    return Doubt(
        "ignored_failure", "The last call got nowhere, and the answer does not say so.", 0.65
    )


def _retries_known_values(last: Step, steps: list[Step]) -> bool:
    """Whether it only asked about things that other calls had already found."""
    found = {
        leaf
        for step in steps
        for action in step.actions
        if step.results[action.id].outcome == "ok"
        for _, leaf in leaves(action.arguments)
    }
    return all(leaf in found for action in last.actions for _, leaf in leaves(action.arguments))
