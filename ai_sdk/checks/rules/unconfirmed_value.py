"""A number, date or time neither stands in the evidence nor follows from it.

    "Sick days fell by 27%", when the source only says that they fell

The model may have worked it out in a way that the checks do not know, which the judge can settle.
"""

from typing import Any

from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.tracing import MAX_VALUES, unsupported
from ai_sdk.core.doubts import Doubt


def unconfirmed_value(proposal: Proposal[Any]) -> Doubt | None:
    missing = [traced for traced in proposal.traced if traced.is_missing]
    if proposal.has_untraced_values and not missing:
        reason = (
            f"It has too many values to trace. Those after the first {MAX_VALUES} are unchecked."
        )
        return Doubt("unconfirmed_value", reason, 0.6)
    if not missing:
        return None
    if proposal.evidence.has_attachments:
        stated = unsupported(missing, bool(proposal.tool))
        return Doubt("unconfirmed_value", f"{stated}, which only an attachment can show.", 0.85)
    if unconfirmed := [traced for traced in missing if not traced.is_firm]:
        reason = f"{unsupported(unconfirmed, bool(proposal.tool))}, which no evidence supports."
        return Doubt("unconfirmed_value", reason, 0.5 * 0.85 ** min(len(unconfirmed) - 1, 3))
    return None
