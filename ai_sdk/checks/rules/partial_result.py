"""The answer claims to cover everything, but the last listing was only its first part.

"In total, five projects were funded", after "Page 1 of 3"
"""

import re
from typing import Any

from ai_sdk.checks.proposal import Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.vocabulary import fold

_MORE = re.compile(
    r"(?:has_?more|has_?next\w*|truncated)\W{1,4}true"
    r"|next_?(?:cursor|page\w*|token)\W{1,4}(?!null|none|false)(?<![,}] )\w"
    r"|\bpage (\d+) of (?!\1\b)\d+|showing (?:1\W{1,3})?(\d+) of (?!\2\b)\d+"
)
_ENDS = 400  # characters at each end of a result, where it says how much is left


def partial_result(proposal: Proposal[Any]) -> Doubt | None:
    answer, evidence = proposal.statement, proposal.evidence
    if answer is None or not evidence.request.has("everything") or answer.has("partial"):
        return None
    last = {call.tool: call.observation for call in evidence.calls if call.outcome == "ok"}
    for tool, text in last.items():
        if _MORE.search(fold(f"{text[:_ENDS]}\n{text[-_ENDS:]}")):
            reason = f"The last result of {tool[:60]} says that there is more"
            return Doubt("partial_result", f"{reason}, and the answer does not.", 0.6)
    return None
