"""`ai-sdk resume`: go on with a run that paused, failed or was killed."""

from typing import Annotated

import typer

from ai_sdk.cli import options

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
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    agent: options.Agent = None,
    workspace: options.Workspace = None,
    state: options.State = None,
    memory: options.Memory = None,
    timeout: options.Timeout = None,
    json: options.Json = False,
) -> None:
    """Go on with a session's last run, with the settings that it had."""
    from ai_sdk.cli.opening import open_terminal
    from ai_sdk.cli.settings import Settings

    settings = Settings(agent, model, base_url, workspace, memory)
    with open_terminal(settings, state, session, timeout, as_json=json, is_new=False) as terminal:
        raise typer.Exit(terminal.resume(approve or [], dict.fromkeys(deny or [], "")))
