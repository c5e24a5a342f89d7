"""Guardrails on what enters and leaves a run."""

from ai_sdk.safety.guardrails import Block, Guardrail, GuardrailHook

__all__ = ["Block", "Guardrail", "GuardrailHook"]
