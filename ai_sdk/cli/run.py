"""`ai-sdk run`: one task."""

from typing import Annotated

import typer

from ai_sdk.cli import options
from ai_sdk.cli.piped import whole_task

app = typer.Typer()


@app.command()
def run(
    task: Annotated[
        str | None, typer.Argument(help="What the agent is to do. Piped text is added to it.")
    ] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    agent: options.Agent = None,
    workspace: options.Workspace = None,
    state: options.State = None,
    session: options.Session = None,
    memory: options.Memory = None,
    interval: options.Interval = None,
    threshold: options.Threshold = None,
    timeout: options.Timeout = None,
    json: options.Json = False,
    stdin: Annotated[
        bool | None,
        typer.Option("--stdin/--no-stdin", help="Wait for piped text however long, or read none."),
    ] = None,
) -> None:
    """Run a task, showing each step. Exits with 0 only if the run completed."""
    from ai_sdk.cli.opening import open_terminal
    from ai_sdk.cli.settings import Settings

    task = whole_task(task, stdin)
    settings = Settings(agent, model, base_url, workspace, memory, interval, threshold)
    with open_terminal(settings, state, session, timeout, as_json=json) as terminal:
        raise typer.Exit(terminal.execute(task))
