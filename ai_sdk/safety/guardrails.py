"""What a guardrail is, and the few that are shipped."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import get_args

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.text import well_formed
from ai_sdk.runtime.hooks import Stage

EVERY_STAGE: tuple[Stage, ...] = get_args(Stage)
Stages = Stage | Collection[Stage]

# An unclosed string is consumed too, so that no text is scanned twice.
_JSON_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?')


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
        self.stages = frozenset([on] if isinstance(on, str) else on or ())
        if not callable(check):
            raise ConfigurationError(f"A guardrail needs a function, not {check!r:.80}.")
        if not self.stages or not self.stages <= set(EVERY_STAGE):
            raise ConfigurationError(f"`on` takes {', '.join(EVERY_STAGE)}, not {on!r:.80}.")

    @classmethod
    def max_length(cls, characters: int, on: Stages = ("input", "output")) -> Guardrail:
        """Block text that is longer than this."""
        if type(characters) is not int or characters < 1:
            raise ConfigurationError(
                f"max_length takes a whole number above 0, not {characters!r}."
            )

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
        except (re.error, TypeError) as error:
            raise ConfigurationError(f"{pattern!r} is no regular expression: {error}.") from error

        def check(text: str) -> str | Block | None:
            if replace is not None:
                return _rewritten(partial(regex.sub, lambda _: replace), text)
            unescaped = filter(None, map(_unescaped, _JSON_STRING.findall(text)))
            is_found = any(map(regex.search, [text, *unescaped]))
            # The pattern stays out of the reason: it may be the very word that is forbidden.
            return Block("It matches a forbidden pattern.") if is_found else None

        return cls(check, on)

    @classmethod
    def redact_secrets(cls, on: Stages = EVERY_STAGE) -> Guardrail:
        """Mask well-known key formats, passwords in URLs and this environment's secrets."""
        return cls(partial(_rewritten, redact_keys), on)


def _rewritten(rewrite: Callable[[str], str], text: str) -> str:
    """Also inside JSON strings, where an escape hides a letter or the start of a word."""

    def inside(match: re.Match[str]) -> str:
        plain = _unescaped(match[0])
        if plain and (changed := rewrite(plain)) != plain:
            return well_formed(json.dumps(changed, ensure_ascii=False))
        return match[0]

    return rewrite(_JSON_STRING.sub(inside, text))


def _unescaped(quoted: str) -> str | None:
    """What a JSON string says, if it has escapes."""
    with suppress(ValueError):
        return str(json.loads(quoted, strict=False)) if "\\" in quoted else None
    return None
