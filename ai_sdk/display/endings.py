"""The statuses that a run is shown with, and what each means to its reader."""

from typing import Literal, NamedTuple

from ai_sdk.core.execution import INTERRUPTED

# A run with no recorded end is one of these, by whether a process holds its session.
RUNNING, UNFINISHED = "running", "unfinished"


class Ending(NamedTuple):
    tone: Literal["good", "busy", "warn", "bad", "plain"]
    headline: str
    advice: str = ""


ENDINGS = {
    "completed": Ending("good", "Completed"),
    RUNNING: Ending("busy", "Running"),
    "paused": Ending("busy", "Waiting for approval"),
    "low_confidence": Ending(
        "warn",
        "The answer was not trusted",
        "Check the answer against the observations. If it is right, lower the threshold.",
    ),
    "max_iterations": Ending(
        "warn",
        "It ran out of steps",
        "If it was making progress, allow more iterations. If not, make the tools' "
        "descriptions and errors say what to do next.",
    ),
    "stalled": Ending(
        "warn",
        "It stopped making progress",
        "Make the tools' results say what to do next, or teach its memory one correct run.",
    ),
    "budget_exceeded": Ending(
        "warn", "It used up its budget", "Raise the budget, or narrow the task."
    ),
    "blocked": Ending("bad", "It was blocked"),
    "failed": Ending("bad", "The run failed"),
    "cancelled": Ending("plain", "It was cancelled"),
    UNFINISHED: Ending("bad", "It never ended"),
}
WAITING_FOR_RESULT = Ending("busy", "Waiting for a tool's result")
REPLACED = Ending("plain", "A later turn replaced it")

STATUSES = tuple(ENDINGS)
RESUMABLE = (UNFINISHED, *INTERRUPTED)
UNSCORED = (RUNNING, *RESUMABLE)  # Such a run has no confidence to show yet.


def tone(status: str) -> str:
    return ENDINGS[status].tone if status in ENDINGS else "plain"
