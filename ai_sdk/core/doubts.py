"""What checks find: doubts, and where a value came from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Doubt:
    """Something that a check cannot confirm.

    Attributes:
        code: A stable name, for metrics, filters and `without_checks`.
        reason: A sentence for the model and for people.
        factor: Multiplies the confidence. 0 is a certain fault, which nothing lifts.
    """

    code: str
    reason: str
    factor: float = 0.5

    def __post_init__(self) -> None:
        if not (isinstance(self.code, str) and self.code and isinstance(self.reason, str)):
            raise ValueError("A doubt takes a code and a reason, both as text.")
        if not (isinstance(self.factor, int | float) and 0 <= self.factor <= 1):
            raise ValueError(f"A doubt's factor must be from 0 to 1, not {self.factor!r:.80}.")


@dataclass(frozen=True)
class ValueSource:
    """Where a value in a call or an answer came from.

    Attributes:
        origin: `system`, `user`, `note`, `result` or `derived`; `None` if it has no source.
        step: The step of this run whose result holds it.
    """

    value: str
    origin: str | None = None
    step: int | None = None
