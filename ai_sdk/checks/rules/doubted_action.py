"""A call with an effect ran although it was in doubt, and nobody vouched for it.

    refund(account="ACC-7731") on an agent without a gate, or after the model insisted

It cannot be taken back, so the answer still passes the default threshold, but carries the doubt.
"""

from typing import Any

from ai_sdk.checks.confidence import call_confidence
from ai_sdk.checks.proposal import Proposal
from ai_sdk.core.doubts import Doubt

_IN_DOUBT = 0.6


def doubted_action(proposal: Proposal[Any]) -> Doubt | None:
    for step in () if proposal.tool else proposal._state.steps[:-1]:
        for call_id, checked in step.checks.items():
            has_run = checked.effect == "write" and step.results[call_id].outcome == "ok"
            if has_run and call_confidence(step, call_id) < _IN_DOUBT:
                reason = f"The call to {checked.tool[:60]} ran although it was in doubt."
                return Doubt("doubted_action", reason, 0.85)
    return None
