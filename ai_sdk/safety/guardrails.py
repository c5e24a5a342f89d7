"""What a guardrail is, and the few that are shipped."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import get_args

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.secrets import redact_keys
from ai_sdk.runtime.hooks import Stage

EVERY_STAGE: tuple[Stage, ...] = get_args(Stage)
Stages = Stage | Collection[Stage]


@dataclass(frozen=True)
class Block:
    """Returned by a check to end the run `blocked`. The reason is logged: do not quote the text."""

    reason: str


Check = Callable[[str], Awaitable[str | Block | None] | str | Block | None]


class Guardrail:
    """A check on text, sync or async, that returns `None` to pass it, new text, or `Block`.

    `on` is any of `"input"`, `"tool_result"` and `"output"`. A check that raises blocks.
    """

    def __init__(self, check: Check, on: Stages = EVERY_STAGE) -> None:
        self.check = check
        self.stages = frozenset([on] if isinstance(on, str) else on)
        if not callable(check):
            raise ConfigurationError(f"A guardrail needs a function, not {check!r:.80}.")
        if not self.stages or not self.stages <= set(EVERY_STAGE):
            raise ConfigurationError(f"`on` takes {', '.join(EVERY_STAGE)}, not {on!r:.80}.")

    @classmethod
    def max_length(cls, characters: int, on: Stages = ("input", "output")) -> Guardrail:
        """Block text that is longer than this."""

        def check(text: str) -> Block | None:
            reason = f"It has {len(text):,} characters, and the limit is {characters:,}."
            return Block(reason) if len(text) > characters else None

        return cls(check, on)

    @classmethod
    def pattern(
        cls, pattern: str | re.Pattern[str], replace: str | None = None, on: Stages = EVERY_STAGE
    ) -> Guardrail:
        """Block text that has a match, or put `replace` in the place of each match."""
        try:
            regex = re.compile(pattern)
        except re.error as error:
            raise ConfigurationError(f"{pattern!r} is no regular expression: {error}.") from error

        def check(text: str) -> str | Block | None:
            if replace is not None:
                return regex.sub(lambda _: replace, text)
            # The pattern stays out of the reason: it may be the very word that is forbidden.
            return Block("It matches a forbidden pattern.") if regex.search(text) else None

        return cls(check, on)

    @classmethod
    def redact_secrets(cls, on: Stages = EVERY_STAGE) -> Guardrail:
        """Mask well-known key formats, passwords in URLs and this environment's secrets."""
        return cls(redact_keys, on)
