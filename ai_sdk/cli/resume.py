"""`ai-sdk resume`: go on with a run that paused, failed or was killed."""

from contextlib import suppress
from typing import Annotated, Any

import typer
from pydantic_core import from_json

from ai_sdk.cli import options
from ai_sdk.core.errors import ConfigurationError

app = typer.Typer()


@app.command()
def resume(
    session: Annotated[
        str | None,
        typer.Argument(help="A session's id, or its last run's. Else the latest begun here."),
    ] = None,
    approve: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Allow a waiting call. Repeatable.")
    ] = None,
    deny: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Refuse a waiting call. Repeatable.")
    ] = None,
    edit: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=JSON", help="Allow a call with these arguments. Repeatable."),
    ] = None,
    result: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=TEXT", help="Give an external tool's result. Repeatable."),
    ] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    agent: options.Agent = None,
    workspace: options.Workspace = None,
    state: options.State = None,
    memory: options.Memory = None,
    interval: options.Interval = None,
    threshold: options.Threshold = None,
    timeout: options.Timeout = None,
    json: options.Json = False,
) -> None:
    """Go on with a session's last run, with the settings that it had."""
    from ai_sdk.cli.opening import open_terminal
    from ai_sdk.cli.settings import Settings

    edited = {id: _arguments(text) for id, text in _by_id(edit, "--edit ID=JSON").items()}
    answers: dict[str, dict[str, Any]] = {
        "approve": dict.fromkeys(approve or ()) | edited,
        "deny": dict.fromkeys(deny or (), ""),
        "results": _by_id(result, "--result ID=TEXT"),
    }
    settings = Settings(agent, model, base_url, workspace, memory, interval, threshold)
    with open_terminal(settings, state, session, timeout, as_json=json, is_new=False) as terminal:
        raise typer.Exit(terminal.resume(answers))


def _by_id(pairs: list[str] | None, form: str) -> dict[str, str]:
    if not all("=" in pair for pair in pairs or ()):
        raise ConfigurationError(f"Write {form}, with the id of the waiting call.")
    return dict(pair.split("=", 1) for pair in pairs or ())


def _arguments(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(arguments := from_json(text), dict):
            return arguments
    raise ConfigurationError(f"--edit takes all the arguments as a JSON object, not {text!r:.80}.")
