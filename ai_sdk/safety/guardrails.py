"""Guardrails: what one is, the few that are shipped, and the hook that applies them."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self, get_args

from ai_sdk.core.bridge import call
from ai_sdk.core.errors import ConfigurationError, expect, is_count
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.text import as_json, well_formed
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.runtime.signals import Stage, Stop
from ai_sdk.tools.signature import inspected

EVERY_STAGE: tuple[Stage, ...] = get_args(Stage)
_TEXT_STAGES: tuple[Stage, ...] = ("input", "tool_result", "output")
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

    `on` is any of `"input"`, `"tool_arguments"`, `"tool_result"` and `"output"`; by default all
    but the arguments. A check that raises blocks.
    """

    def __init__(self, check: Check, on: Stages = _TEXT_STAGES) -> None:
        if problem := _malformed(check):
            raise ConfigurationError(problem)
        self.check = check
        stages = list(on) if isinstance(on, Iterable) and not isinstance(on, str) else [on]
        if not stages or any(stage not in EVERY_STAGE for stage in stages):
            raise ConfigurationError(f"`on` takes {', '.join(EVERY_STAGE)}, not {on!r:.80}.")
        self.stages = frozenset(stages)

    @classmethod
    def max_length(cls, characters: int, on: Stages = ("input", "output")) -> Guardrail:
        """Block text that is longer than this."""
        expect(is_count(characters, 1), "max_length", "a whole number above 0", characters)

        def check(text: str) -> Block | None:
            reason = f"It has {len(text):,} characters, and the limit is {characters:,}."
            return Block(reason) if len(text) > characters else None

        return cls(check, on)

    @classmethod
    def pattern(
        cls, pattern: str | re.Pattern[str], replace: str | None = None, on: Stages = _TEXT_STAGES
    ) -> Guardrail:
        """Block text that has a match, or put `replace` in the place of each match."""
        try:
            regex = re.compile(pattern)
        except (re.error, TypeError) as error:
            raise ConfigurationError(f"{pattern!r} is no regular expression: {error}.") from error
        if not isinstance(regex.pattern, str) or not isinstance(replace, str | None):
            raise ConfigurationError("A guardrail's pattern and its replacement must be text.")

        def check(text: str) -> str | Block | None:
            if replace is not None:
                return _rewritten(partial(regex.sub, lambda _: replace), text)
            unescaped = filter(None, map(_unescaped, _JSON_STRING.findall(text)))
            is_found = any(map(regex.search, [text, *unescaped]))
            # The pattern stays out of the reason: it may be the very word that is forbidden.
            return Block("It matches a forbidden pattern.") if is_found else None

        return cls(check, on)

    @classmethod
    def redact_secrets(cls, on: Stages = _TEXT_STAGES) -> Guardrail:
        """Mask secrets by their format or their field's name, and this environment's."""
        return cls(partial(_rewritten, redact_keys), on)


def _malformed(check: object) -> str | None:
    """Why a check would block every run, whatever the text."""
    name = f"{getattr(check, '__qualname__', check)!s:.80}"
    if not callable(check):
        return f"A guardrail needs a function, not {check!r:.80}."
    if getattr(check, "__self__", None) is Guardrail:
        return f"{name} makes a guardrail: call it, as in {name}(...)."
    if isinstance(check, type) and check is not str:
        return f"A guardrail needs a function, and {name} is a class."
    if inspect.isgeneratorfunction(check) or inspect.isasyncgenfunction(check):
        return f"The guardrail {name} must return its verdict, not yield it."
    try:
        signature = inspected(check, follow_wrapped=False)
        if signature.return_annotation in (bool, "bool"):
            return f"The guardrail {name} must return None, new text or Block, not a bool."
        signature.bind("text")
    except TypeError as error:
        return f"The guardrail {name} must take one argument, the text: {error}."
    except ValueError:  # some built-ins have no signature
        pass
    return None


def _rewritten(rewrite: Callable[[str], str], text: str) -> str:
    """Also inside JSON strings, where an escape hides a letter or the start of a word."""

    def inside(match: re.Match[str]) -> str:
        plain = _unescaped(match[0])
        if plain and (changed := rewrite(plain)) != plain:
            return well_formed(as_json(changed))
        return match[0]

    return rewrite(_JSON_STRING.sub(inside, text))


def _unescaped(quoted: str) -> str | None:
    """What a JSON string says, if it has escapes."""
    with suppress(ValueError):
        return str(json.loads(quoted, strict=False)) if "\\" in quoted else None
    return None


@dataclass(eq=False)
class GuardrailHook(Hook):
    checks: Mapping[Stage, Sequence[Check]]
    joins_programs = False

    def __post_init__(self) -> None:
        self.screens_output = bool(self.checks["output"])
        self.screens_arguments = bool(self.checks["tool_arguments"])

    @classmethod
    def of(cls, guardrails: Sequence[Guardrail]) -> Self:
        return cls(
            {
                stage: [rail.check for rail in guardrails if stage in rail.stages]
                for stage in EVERY_STAGE
            }
        )

    async def screen(self, run: Run, stage: Stage, text: str) -> str:
        for check in self.checks[stage]:
            verdict = await _verdict(check, text)
            if isinstance(verdict, Block):
                reason = f"A guardrail blocked the {stage.replace('_', ' ')}. {verdict.reason}"
                raise Stop(ExecutionStatus.BLOCKED, reason)
            text = text if verdict is None else verdict
        return text

    def for_child(self) -> Hook | None:
        """A child writes to the same log, and its answer is its parent's tool result."""
        results, arguments = self.checks["tool_result"], self.checks["tool_arguments"]
        inherited = GuardrailHook(
            {"input": (), "tool_arguments": arguments, "tool_result": results, "output": results}
        )
        return inherited if results or arguments else None

    def for_handoff(self) -> Hook | None:
        return self


async def _verdict(check: Check, text: str) -> str | Block | None:
    try:
        verdict = await call(check, text)
    except Exception as error:  # its message could quote the text
        return Block(f"Its check raised {type(error).__name__}.")
    if verdict is None or isinstance(verdict, str | Block):
        return verdict
    return Block(f"Its check returned a {type(verdict).__name__}, not text, Block or None.")
