"""Evidence, the built-in checks, and confidence. None of it calls a model."""

from ai_sdk.checks.proposal import Proposal

__all__ = ["Proposal"]
