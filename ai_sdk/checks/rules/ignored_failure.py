"""The last look-up failed or found nothing, and the answer goes on as if it had not.

"It has shipped", after "Error: no such order"
"""

from typing import Any

from ai_sdk.checks.arguments import leaves
from ai_sdk.checks.proposal import Proposal
from ai_sdk.core.doubts import Doubt


def ignored_failure(proposal: Proposal[Any]) -> Doubt | None:
    answer = proposal.statement
    calls = [it for it in proposal.evidence.calls if it.run_id == proposal.run_id] if answer else []
    if answer is None or not calls:
        return None
    last = [call for call in calls if call.step == calls[-1].step]
    outcomes = {call.outcome for call in last}
    is_write = any(call.effect == "write" and call.outcome != "invalid" for call in last)
    if "ok" in outcomes or is_write or all(call.command for call in last):
        return None  # `failed_action` deals with writes and commands.
    found = [call for call in calls if call.outcome == "ok"]
    has_grounds = found and any(source.origin == "result" for source in proposal.sources)
    if outcomes == {"invalid"} and not (has_grounds or answer.asks):
        reason = "It answered instead of correcting its last call, which was not valid."
        return Doubt("ignored_failure", reason, 0.6)
    if answer.holds_back or "0" in answer.text.replace(".", " ").split():
        return None
    known, asked = (
        {leaf for call in each for _, leaf in leaves(call.arguments)} for each in (found, last)
    )
    is_stray = outcomes == {"invalid"} or asked <= known
    if (has_grounds and is_stray) or (found and outcomes == {"empty"}):
        return None  # It answers from what it had found before.
    reason = "The last call got nowhere, and the answer does not say so."
    return Doubt("ignored_failure", reason, 0.65)
