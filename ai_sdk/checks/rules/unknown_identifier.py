"""A code, address or link stands nowhere in the evidence.

    refund(account="ACC-7731"), when nobody has named that account

Nobody can work such a value out, so the judge lifts this doubt only by naming a source.
"""

from typing import Any

from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.tracing import unsupported
from ai_sdk.core.doubts import Doubt


def unknown_identifier(proposal: Proposal[Any]) -> Doubt | None:
    unknown = [traced for traced in proposal.traced if traced.is_firm]
    if not unknown or proposal.evidence.has_attachments:
        return None
    is_look_up = proposal.tool and not proposal.side_effect
    reason = f"{unsupported(unknown, bool(proposal.tool))}, which no evidence supports."
    return Doubt("unknown_identifier", reason, 0.7 if is_look_up else 0.35)
