"""A write is made again after it succeeded, in this turn or an earlier one.

    pay(invoice="INV-2041"), twice

Commands, clicks and other calls that name nothing may well be repeated.
"""

from itertools import islice
from typing import Any

from ai_sdk.checks.arguments import defaults_of, leaves, role_of
from ai_sdk.checks.proposal import Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.outcomes import is_pending
from ai_sdk.core.vocabulary import kinds_of_action
from ai_sdk.runtime.effects import effect_of

_MAX_CALLS = 100


def repeated_action(proposal: Proposal[Any]) -> Doubt | None:
    tool, evidence = proposal.tools.get(proposal.tool or ""), proposal.evidence
    if tool is None or tool.idempotent or effect_of(tool) != "write":
        return None
    kinds = kinds_of_action(tool.name)
    is_payment = "pay" in kinds
    if "delete" in kinds or not (proposal.traced or is_payment):
        return None
    defaults, wanted = defaults_of(tool), _essence(proposal.arguments, is_payment)
    for call in islice(evidence.all_calls(), _MAX_CALLS):
        if call.tool == tool.name and _essence(defaults | call.arguments, is_payment) == wanted:
            # Once the user has heard of the doubt and still asks, the repeat is meant.
            is_asked_again = evidence.has_user_spoken_since(call)
            if call.outcome == "held" and is_asked_again:
                return None
            if call.worked and (is_payment or not is_pending(call.observation)):
                reason = f"The same call to {tool.name} has already succeeded."
                return Doubt("repeated_action", reason, 0.6)
        # Another write may have undone a setting, but only a cancellation undoes a payment.
        may_undo = not is_payment or "delete" in kinds_of_action(call.tool)
        if call.worked and call.effect != "read" and may_undo:
            return None
    return None


def _essence(arguments: dict[str, Any], is_payment: bool) -> set[tuple[str, str]]:
    """Return what makes two calls the same. A payment with another memo is the same payment."""
    return {
        (name, str(leaf).removesuffix(".0"))
        for name, leaf in leaves(arguments)
        if not (is_payment and role_of(name) == "made_up" and " " in str(leaf))
    }
