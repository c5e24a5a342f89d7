"""The judge, which reads writes and settles doubts, and the gate, which holds what is wrong."""

from ai_sdk.reflection.gate import GateHook
from ai_sdk.reflection.judge import Judge, ReflectionEngine
from ai_sdk.reflection.review import ReviewHook

__all__ = ["GateHook", "Judge", "ReflectionEngine", "ReviewHook"]
