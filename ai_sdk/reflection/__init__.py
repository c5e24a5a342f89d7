"""Confidence from evidence, the judge, and the gate."""

from ai_sdk.reflection.confidence import ConfidenceHook
from ai_sdk.reflection.hook import ReflectionHook
from ai_sdk.reflection.judge import Judge, ReflectionEngine

__all__ = ["ConfidenceHook", "Judge", "ReflectionEngine", "ReflectionHook"]
