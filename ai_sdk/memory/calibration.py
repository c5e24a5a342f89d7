"""What each confidence threshold would have cost, on the runs whose outcome is known."""

from collections.abc import Sequence
from dataclasses import dataclass

from ai_sdk.memory.episode import Episode

_THRESHOLDS = [step / 20 for step in range(21)]


@dataclass(frozen=True)
class CalibrationPoint:
    """Of `runs` with feedback: the share of right ones below `threshold`, and of wrong ones not."""

    threshold: float
    right_refused: float
    wrong_accepted: float
    runs: int


def calibrate(marked: Sequence[Episode]) -> list[CalibrationPoint]:
    right = [episode.confidence for episode in marked if episode.outcome == "success"]
    wrong = [episode.confidence for episode in marked if episode.outcome == "failure"]
    return [
        CalibrationPoint(
            threshold,
            right_refused=sum(confidence < threshold for confidence in right) / max(len(right), 1),
            wrong_accepted=sum(confidence >= threshold for confidence in wrong)
            / max(len(wrong), 1),
            runs=len(marked),
        )
        for threshold in _THRESHOLDS
        if marked
    ]
