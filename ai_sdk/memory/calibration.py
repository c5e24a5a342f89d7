"""What each confidence threshold would have cost, on the runs that have feedback."""

from collections.abc import Sequence
from dataclasses import dataclass

from ai_sdk.memory.episode import Mark

_THRESHOLDS = [step / 20 for step in range(21)]


@dataclass(frozen=True)
class CalibrationPoint:
    """The shares of right runs that a threshold would refuse, and of wrong ones that it would not.

    `runs` is how many runs have feedback.
    """

    threshold: float
    right_refused: float
    wrong_accepted: float
    runs: int


def calibrate(marks: Sequence[Mark]) -> list[CalibrationPoint]:
    """Return a point for each threshold, or none unless there are both right and wrong runs."""
    right = [mark.confidence for mark in marks if mark.feedback and mark.feedback.success]
    wrong = [mark.confidence for mark in marks if mark.feedback and not mark.feedback.success]
    if not (right and wrong):
        return []
    return [
        CalibrationPoint(
            threshold,
            right_refused=sum(confidence < threshold for confidence in right) / len(right),
            wrong_accepted=sum(confidence >= threshold for confidence in wrong) / len(wrong),
            runs=len(right) + len(wrong),
        )
        for threshold in _THRESHOLDS
    ]
