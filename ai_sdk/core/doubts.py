"""What checks find: doubts, and where a value came from."""

from dataclasses import dataclass
from typing import Literal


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


PlaceKind = Literal[
    "task", "message", "history", "summary", "system", "tools", "note", "result",
    "provider_result", "edit", "call", "answer",
]  # fmt: skip


@dataclass(frozen=True)
class Place:
    """Where in a session's log a value stands, so that nobody has to search for it again.

    | `kind` | The text, in the run `run_id` | Has a span |
    |---|---|---|
    | `task` | `started.task` | yes |
    | `message` | `received[index].text` | yes |
    | `history` | `started.history[index].content` | yes |
    | `summary` | what its compaction kept of earlier turns | no |
    | `system` | `system` of the prompt that was in force at `step` | yes |
    | `tools` | the tools' descriptions and schemas | no |
    | `note` | the text of the recalled note `id` | yes |
    | `result` | the observation of the call `id` in `step` | yes |
    | `provider_result` | `reply.provider_results[index]` of `step` | yes |
    | `edit` | the arguments that a person gave the call `id` in `step` | no |
    | `call` | the arguments of the write `id` in `step` | no |
    | `answer` | `ended.output` | yes |

    `text[start:end]` is the value as it is spelt there, which may differ from how it was used.
    """

    kind: PlaceKind
    run_id: str
    step: int | None = None
    id: str | None = None
    index: int | None = None
    start: int | None = None
    end: int | None = None


@dataclass(frozen=True)
class ValueSource:
    """Where a value in a call or an answer came from.

    A value that stands in several places is credited to the one with most authority: the user
    first, and the model's own earlier words last.

    Attributes:
        origin: `system`, `user`, `note`, `result` or `derived`; `None` if it has no source.
        step: The step of this run whose result holds it.
        tool: The tool whose result holds it.
        argument: The name under which a call passes it.
        in_free_text: A call's value stands only in a result's prose, such as the body of a mail,
            which anyone may have written.
        place: `None` if it has no source, or was worked out.
    """

    value: str
    origin: str | None = None
    step: int | None = None
    tool: str | None = None
    argument: str | None = None
    in_free_text: bool = False
    place: Place | None = None
