"""Test an agent without a model, and a store of your own."""

from ai_sdk.testing.scripted import ScriptedModel
from ai_sdk.testing.stores import StateStoreContract

__all__ = ["ScriptedModel", "StateStoreContract"]
