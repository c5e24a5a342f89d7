"""A write is made again after it succeeded, in this turn or an earlier one.

    pay(invoice="INV-2041"), twice

Commands, clicks and other calls that name nothing may well be repeated.
"""

from typing import Any

from ai_sdk.checks.arguments import leaves, role_of
from ai_sdk.checks.calls import Call
from ai_sdk.checks.proposal import Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.outcomes import is_pending
from ai_sdk.core.vocabulary import kinds_of_action
from ai_sdk.runtime.effects import effect_of


def repeated_action(proposal: Proposal[Any]) -> Doubt | None:
    tool, evidence = proposal.tools.get(proposal.tool or ""), proposal.evidence
    if tool is None or tool.idempotent or effect_of(tool) != "write":
        return None
    kinds = kinds_of_action(tool.name)
    is_payment = "pay" in kinds
    if "delete" in kinds or not (proposal.traced or is_payment):
        return None
    for call in reversed([*evidence.earlier_calls, *evidence.calls]):
        is_same, is_this_turn = _is_same(call, proposal, is_payment), call in evidence.calls
        if is_same and call.outcome == "held" and not is_this_turn:
            return None  # The user has heard of the doubt, and has spoken since.
        if is_same and call.worked:
            is_asked_again = is_this_turn and call.step <= evidence.interrupted_after
            if is_asked_again or (is_pending(call.observation) and not is_payment):
                return None
            return Doubt("repeated_action", f"The same call to {tool.name} has succeeded.", 0.6)
        # Another write may have undone a setting, but only a cancellation undoes a payment.
        may_undo = not is_payment or "delete" in kinds_of_action(call.tool)
        if call.worked and call.effect != "read" and may_undo:
            return None
    return None


def _is_same(call: Call, proposal: Proposal[Any], is_payment: bool) -> bool:
    """A payment with another memo is still the same payment."""
    if call.tool != proposal.tool:
        return False
    described = proposal.tools[call.tool].parameters.get("properties", {})
    defaults = {name: each.get("default") for name, each in described.items() if each is not True}
    earlier, now = (
        {
            (name, str(leaf).removesuffix(".0"))
            for name, leaf in leaves(defaults | arguments)
            if not (is_payment and role_of(name) == "made_up" and " " in str(leaf))
        }
        for arguments in (call.arguments, proposal.arguments)
    )
    return earlier == now
