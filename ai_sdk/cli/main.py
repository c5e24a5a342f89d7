"""The entry point: finds the command, and turns errors into one sentence."""

import sys
from importlib import import_module

import typer
from dotenv import load_dotenv

from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.core.text import printable

# Each is a module here with a Typer `app`. Only the one asked for is imported: a fast start.
COMMANDS = (
    "run",
    "chat",
    "resume",
    "runs",
    "memory",
    "ui",
    "eval",
    "mcp",
    "worker",
    "services",
    "copy",
)


def main() -> None:
    load_dotenv(".env", encoding="utf-8-sig")
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Run, inspect and evaluate agents.")(lambda: None)
    for name in [name for name in COMMANDS if name in sys.argv[1:2]] or COMMANDS:
        app.add_typer(import_module(f"ai_sdk.cli.{name}").app)
    try:
        app(prog_name="ai-sdk")
    except (AgentError, OSError) as error:
        print(f"Error: {printable(describe(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, ConfigurationError) else 1)
