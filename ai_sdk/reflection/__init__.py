"""The judge, which settles what the checks cannot confirm, and the gate."""

from ai_sdk.reflection.gate import GateHook
from ai_sdk.reflection.judge import Judge, ReflectionEngine
from ai_sdk.reflection.schedule import ReviewHook

__all__ = ["GateHook", "Judge", "ReflectionEngine", "ReviewHook"]
