"""A step's confidence, from evidence and without a model call."""

import re
from collections.abc import Iterator
from math import prod

from ai_sdk.core.execution import ReflectionResult
from ai_sdk.core.records import StepScored, ToolFinished
from ai_sdk.core.state import Step
from ai_sdk.runtime.hooks import Hook
from ai_sdk.runtime.run import Run

Doubt = tuple[float, str]  # a factor on the confidence, and the reason for it

_CLEAN = 0.95  # the lack of doubts is no proof
_JUDGE_WEIGHT = 0.6
_SCORE_CAPS = {"good": 1.0, "needs_improvement": 0.6, "invalid": 0.3}
_DEAD_END = re.compile("error")


class ConfidenceHook(Hook):
    async def after_step(self, run: Run, step: Step) -> None:
        if step.score is None:
            await run.record(StepScored(step=step.number, confidence=_CLEAN))


def weigh_verdict(evidence: float, verdict: ReflectionResult) -> float:
    return evidence


def is_setback(step: Step) -> bool:
    return False
