"""The options that `run`, `chat` and `resume` share."""

import re
from typing import Annotated

import typer

_UNITS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


def _seconds(text: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?|\.\d+) ?(ms|s|m|h|)", text.strip().lower())
    if not match or not float(match[1]):
        raise typer.BadParameter(f"{text!r} is no duration above zero, such as 500ms, 30s or 2m.")
    return float(match[1]) * _UNITS[match[2]]


def _option(name: str, metavar: str, help: str) -> object:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


Model = Annotated[
    str | None,
    _option(
        "--model", "NAME", "Such as openai/gpt-6.2-sol. Else OPENAI_MODEL, else a small local one."
    ),
]
BaseUrl = Annotated[
    str | None, _option("--base-url", "URL", "A Chat Completions server that has the model.")
]
Agent = Annotated[
    str | None, _option("--agent", "MODULE:NAME", "Your own agent, in place of the built-in one.")
]
Workspace = Annotated[
    str | None, _option("--workspace", "DIR", "Give the built-in agent file tools and bash here.")
]
State = Annotated[
    str | None, _option("--state", "DIR|DSN", "Where sessions are kept. Else .ai-sdk/state.")
]
Session = Annotated[str | None, _option("--session", "ID", "Begin or continue this session.")]
Memory = Annotated[
    str | None, _option("--memory", "DIR|URL", "Learn from runs, in a folder or a Chroma server.")
]
Timeout = Annotated[
    float | None,
    typer.Option(parser=_seconds, metavar="TIME", help="Limit a task: 500ms, 30s, 2m or seconds."),
]
Interval = Annotated[
    int | None,
    typer.Option(
        "--reflection-interval",
        min=0,
        metavar="N",
        help="Also reflect every N steps. 0 makes no judge call at all.",
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        "--confidence-threshold",
        "--threshold",
        min=0,
        max=1,
        metavar="X",
        help="What an answer or a write needs, from 0 (no gate) to 1. Else 0.7.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print only the execution, as JSON, on stdout.")]
