"""The entry point: finds the command, and turns errors into one sentence."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer
from dotenv import load_dotenv

from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.core.text import printable

# Each command's module has a Typer `app`. Only the one asked for is imported, for a fast start.
_MODULES = {
    **dict.fromkeys(("run", "chat", "resume"), "tasks"),
    **{name: name for name in ("runs", "memory", "learn", "ui", "eval", "audit", "mcp")},
    **dict.fromkeys(("worker", "services", "copy"), "cluster"),
}


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import distributions

        installed = [*distributions(name="ai-sdk"), *distributions(name="ai-sdk-slim")]
        print(f"ai-sdk {installed[0].version}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Run, inspect and evaluate agents."""


def _read_dotenv() -> None:
    try:
        load_dotenv(".env", encoding="utf-8-sig")
    except ValueError:
        raise ConfigurationError(".env is not UTF-8 text: save it as UTF-8.") from None


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # run text may not fit the output's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    asked = [_MODULES[name] for name in sys.argv[1:2] if name in _MODULES]
    for module in asked or dict.fromkeys(_MODULES.values()):
        app.add_typer(import_module(f"ai_sdk.cli.{module}").app)
    try:
        _read_dotenv()
        app(prog_name="ai-sdk")
    except (AgentError, OSError) as error:
        print(f"Error: {printable(describe(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, ConfigurationError) else 1)
