"""A call with an effect is made again just after it succeeded, on the same things.

    send_invoice(invoice="INV-2041"), twice in a row

Commands, clicks and other calls that name nothing may well be repeated.
"""

from typing import Any

from ai_sdk.checks.proposal import Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.outcomes import is_pending
from ai_sdk.core.vocabulary import kinds_of_action


def repeated_action(proposal: Proposal[Any]) -> Doubt | None:
    run = proposal._run
    tool = run.agent.tools.get(proposal.tool or "")
    if tool is None or not tool.declares_side_effect or tool.idempotent or not proposal._traced:
        return None
    if "delete" in kinds_of_action(tool.name):
        return None  # a second time does no harm
    done = [attempt for attempt in proposal._attempts if attempt.worked]
    last = done[-1] if done else None
    if last and last.action.tool == tool.name and last.action.arguments == proposal.arguments:
        is_new_request = any(message.at > last.result.at for message in run.state.received)
        if not is_new_request and not is_pending(last.result.observation):
            return Doubt(
                "repeated_action", f"The same call to {tool.name} has just succeeded.", 0.6
            )
    return None
