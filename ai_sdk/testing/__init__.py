"""Test an agent without a model."""

from ai_sdk.testing.scripted import ScriptedModel

__all__ = ["ScriptedModel"]
