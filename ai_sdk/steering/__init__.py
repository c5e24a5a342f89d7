"""Spelt-out next steps for small models, from evidence and without a model call."""

from ai_sdk.steering.directions import Steering

__all__ = ["Steering"]
