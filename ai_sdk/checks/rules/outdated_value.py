"""The answer reports a call as the model wrote it, although a person changed it before it ran.

"I refunded $40", after the approval made it $25
"""

from typing import Any

from ai_sdk.checks.arguments import leaves, role_of
from ai_sdk.checks.matching import holds, is_same
from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.values import Value, values_in
from ai_sdk.core.doubts import Doubt


def outdated_value(proposal: Proposal[Any]) -> Doubt | None:
    answer = proposal.answer or ""
    for call in proposal.evidence.calls if proposal.statement else ():
        if call.proposed is not None and call.worked:
            before, after = set(leaves(call.proposed)), set(leaves(call.arguments))
            for name, old in sorted(before - after, key=str):
                new = [each for each in after - before if each[0] == name]
                if _states(answer, name, old) and not any(_states(answer, *each) for each in new):
                    reason = f"The answer states {old!s:.80}, but a person changed {name[:40]}"
                    return Doubt("outdated_value", f"{reason} before {call.tool} ran.", 0.5)
    return None


def _states(answer: str, name: str, leaf: object) -> bool:
    """Whether the answer has the argument, or a date, time or number that it is made of."""
    text = str(leaf)
    parts = [each for each in values_in(text) if " " not in text.strip() or not each.numbers]
    if role_of(name) == "cents":
        parts = list(values_in(f"{text} cents"))
    stated = list(values_in(answer))
    return holds(answer, Value("identifier", text)) or any(
        is_same(each, part) for part in parts for each in stated if each.kind == part.kind
    )
