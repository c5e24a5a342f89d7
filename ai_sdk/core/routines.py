"""How a kind of task is done, as a run's log keeps it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Routine:
    example: str
