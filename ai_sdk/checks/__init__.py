"""Evidence, the built-in checks, and confidence. None of it calls a model.

To see why something was doubted, open the file in `rules/` that is named after the doubt's code.
"""

from ai_sdk.checks.hook import ChecksHook
from ai_sdk.checks.proposal import Check, Proposal

__all__ = ["Check", "ChecksHook", "Proposal"]
