"""`ai-sdk copy`: sessions from one store into another."""

from typing import Annotated

import typer

from ai_sdk.core.bridge import wait
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.text import printable

app = typer.Typer()


@app.command()
def copy(
    source: Annotated[str, typer.Argument(help="A folder of sessions, or a postgresql:// URL.")],
    target: Annotated[str, typer.Argument(help="A postgresql:// URL, or a folder.")],
) -> None:
    """Copy every session, whole, into another store. Run it again to copy what is new."""
    from ai_sdk.cli.loading import open_store
    from ai_sdk.stores.copying import copy_session

    origin, destination = open_store(source), open_store(target)
    sessions = origin.list_sessions()
    if not sessions:
        raise ConfigurationError(f"There are no sessions in {source}.")
    destination.is_running(sessions[0].id)  # a target that is down fails once, not for each
    added = []
    for session in reversed(sessions):
        try:
            added.append(wait(copy_session(session.id, origin, destination)))
        except AgentError as error:
            typer.echo(printable(f"Skipped {session.id}: {error.message}"), err=True)
    present, skipped = added.count(0), len(sessions) - len(added)
    typer.echo(
        f"Sessions copied: {len(added) - present:,} ({sum(added):,} records). "
        f"Already there: {present:,}. Skipped: {skipped:,}."
    )
    raise typer.Exit(1 if skipped else 0)
