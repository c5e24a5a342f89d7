"""Guardrails on what enters and leaves a run."""

from ai_sdk.safety.guardrails import Block, Guardrail
from ai_sdk.safety.hook import GuardrailHook

__all__ = ["Block", "Guardrail", "GuardrailHook"]
