"""The options that `run`, `chat` and `resume` share, and how a session remembers them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any, Self

from typer import BadParameter, Option

from ai_sdk.cli.loading import model_name
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.records import ApplicationRecord, Record

RECORD = "ai_sdk.cli"
_NOT_REMEMBERED = ("state", "timeout")
_ADDRESSES = {"base_url": "--base-url", "memory": "--memory"}
_WITHHELD = "(not stored)"
_UNITS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


def _seconds(text: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?|\.\d+) ?(ms|s|m|h|)", text.strip().lower())
    if not match or not float(match[1]):
        raise BadParameter(f"{text!r} is no duration above zero, such as 500ms, 30s or 2m.")
    return float(match[1]) * _UNITS[match[2]]


BaseUrl = Annotated[
    str | None, Option(metavar="URL", help="A Chat Completions server that has the model.")
]
Timeout = Annotated[
    float | None,
    Option(parser=_seconds, metavar="TIME", help="Limit a task: 500ms, 30s, 2m or seconds."),
]


@dataclass(frozen=True)
class Options:
    """Each field is an option of the command line, and `None` if it was not given."""

    model: Annotated[
        str | None, Option(metavar="NAME", help="Else OPENAI_MODEL, else a small local one.")
    ] = None
    base_url: BaseUrl = None
    agent: Annotated[
        str | None, Option(metavar="MODULE:NAME", help="Use your own agent, not the built-in.")
    ] = None
    workspace: Annotated[
        str | None, Option(metavar="DIR", help="Give the built-in agent file tools and bash here.")
    ] = None
    state: Annotated[
        str | None, Option(metavar="DIR|DSN", help="Where sessions are kept. Else .ai-sdk/state.")
    ] = None
    memory: Annotated[
        str | None, Option(metavar="DIR|URL", help="Learn from runs, in a folder or at a server.")
    ] = None
    reflection_interval: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Also reflect every N steps. 0 makes no judge call."),
    ] = None
    confidence_threshold: Annotated[
        float | None,
        Option(
            "--confidence-threshold",
            "--threshold",
            min=0,
            max=1,
            metavar="X",
            help="What an answer or a write needs, from 0 (no gate) to 1. Else 0.7.",
        ),
    ] = None
    timeout: Timeout = None

    def continuing(self, earlier: dict[str, Any]) -> Self:
        """Fill the gaps with a session's earlier options, unless the agent is now another."""
        if self.agent not in (None, earlier.get("agent")):
            earlier = {}
        gaps = {name: earlier.get(name) for name, value in asdict(self).items() if value is None}
        merged = replace(self, **gaps)
        merged._check()
        return replace(
            merged,
            model=merged.model if merged.agent else model_name(merged.model),
            workspace=absolute(merged.workspace),
            memory=absolute(merged.memory),
        )

    def _check(self) -> None:
        for name, flag in _ADDRESSES.items():
            if getattr(self, name) == _WITHHELD:
                raise ConfigurationError(
                    f"Give {flag} again: this session's may hold a key, so it was not stored."
                )
        if self.agent and self.workspace:
            raise ConfigurationError(
                "--workspace is for the built-in agent: give your own its file tools in its code."
            )
        has_default_model = not self.agent and not model_name(None).startswith("local/")
        if self.base_url and not (self.model or has_default_model):
            raise ConfigurationError("--base-url needs --model, the model's name on that server.")
        if self.workspace and not Path(self.workspace).expanduser().is_dir():
            raise ConfigurationError(f"The workspace {self.workspace} is not a folder.")

    def to_store(self) -> dict[str, Any]:
        """Return what a session remembers. An address that may hold a key is withheld."""
        return {
            name: _WITHHELD if re.search("://.*[@?]", str(value)) else value
            for name, value in asdict(self).items()
            if name not in _NOT_REMEMBERED
        }

    def withheld_flags(self) -> list[str]:
        return [flag for name, flag in _ADDRESSES.items() if self.to_store()[name] == _WITHHELD]


def takes_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of `Options` on a command, which gets them as its first argument."""
    _, *own = signature(command).parameters.values()
    shared = signature(Options).parameters

    @wraps(command)
    def gathering(**given: Any) -> None:
        command(Options(**{name: given.pop(name) for name in shared}), **given)

    gathering.__signature__ = Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return gathering


def stored_options(records: Sequence[Record]) -> dict[str, Any]:
    """Return a session's latest options, which are empty if an application began it."""
    for record in reversed(records):
        if isinstance(record, ApplicationRecord) and record.name == RECORD:
            return dict(record.data)
    return {}


def absolute(place: str | None) -> str | None:
    """Make a folder's path absolute. An address stays as it is."""
    return str(Path(place).expanduser().resolve()) if place and "://" not in place else place
