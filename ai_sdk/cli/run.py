"""`ai-sdk run`: one task."""

from typing import Annotated

import typer

from ai_sdk.cli import options

app = typer.Typer()


@app.command()
def run(
    task: Annotated[str, typer.Argument(help="What the agent is to do.")],
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    agent: options.Agent = None,
    workspace: options.Workspace = None,
    state: options.State = None,
    session: options.Session = None,
    memory: options.Memory = None,
    timeout: options.Timeout = None,
    json: options.Json = False,
) -> None:
    """Run a task, showing each step. Exits with 0 only if the run completed."""
    from ai_sdk.cli.opening import open_terminal
    from ai_sdk.cli.settings import Settings

    settings = Settings(agent, model, base_url, workspace, memory)
    with open_terminal(settings, state, session, timeout, as_json=json) as terminal:
        raise typer.Exit(terminal.execute(task))
