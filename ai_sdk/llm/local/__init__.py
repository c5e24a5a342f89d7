"""Models that run in this process. Only `backend` can be imported without loading torch."""

from ai_sdk.llm.local.backend import LocalBackend

__all__ = ["LocalBackend"]
