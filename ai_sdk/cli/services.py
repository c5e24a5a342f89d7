"""`ai-sdk services`: the servers that a cluster needs, for development."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from ai_sdk.cli import signals

app = typer.Typer()

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]


@app.command()
def services(
    data: Annotated[Path, typer.Option(help="Their data and logs.")] = Path(".ai-sdk/services"),
    postgresql_port: Port = 5433,
    temporal_port: Port = 7233,
    chroma_port: Port = 8000,
) -> None:
    """Run PostgreSQL, Temporal and Chroma on loopback until Ctrl-C, for development."""
    from ai_sdk.cluster.services import Chroma, Postgres, Temporal

    servers = {
        "DATABASE_URL": Postgres(data, postgresql_port),
        "TEMPORAL_ADDRESS": Temporal(data, temporal_port),
        "CHROMA_URL": Chroma(data, chroma_port),
    }
    with signals.as_ctrl_c(), suppress(KeyboardInterrupt), ExitStack() as running:
        for server in servers.values():
            typer.echo(f"Starting {server.name}...", err=True)
            running.enter_context(server)
        for variable, server in servers.items():
            typer.echo(f"export {variable}={server.address}")
        typer.echo("Ready. Ctrl-C stops them.", err=True)
        while True:
            time.sleep(0.5)
            for server in servers.values():
                if server.process and server.process.poll() is not None:
                    raise server.failure()
