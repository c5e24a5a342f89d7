"""`ai-sdk worker`, `services` and `copy`: the commands for running on several machines."""

import asyncio
import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from ai_sdk.cli import signals
from ai_sdk.cli.loading import load_agent, load_object, open_store
from ai_sdk.core.bridge import wait
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.text import printable
from ai_sdk.stores.base import copy_session

app = typer.Typer()


@app.command()
def worker(
    references: Annotated[list[str], typer.Argument(metavar="MODULE:NAME...", help="The agents.")],
    address: Annotated[
        str | None, typer.Option(help="Temporal's host:port. Else TEMPORAL_ADDRESS.")
    ] = None,
    queue: Annotated[str, typer.Option(help="Keeps deployments apart.")] = "ai-sdk",
    concurrency: Annotated[int, typer.Option(min=1, help="Runs at once, for each agent.")] = 50,
    drain: Annotated[
        float, typer.Option(min=0, max=86400, help="Seconds that runs may go on after SIGTERM.")
    ] = 25,
    deps: Annotated[
        str | None, typer.Option(metavar="MODULE:NAME", help="The `deps` of every run.")
    ] = None,
    metrics_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Serve Prometheus metrics on this port.")
    ] = None,
    metrics_host: Annotated[str, typer.Option(help="Serve them here.")] = "127.0.0.1",
) -> None:
    """Carry out the runs that a ClusterClient submits, until SIGTERM or Ctrl-C."""
    from prometheus_client import start_http_server

    from ai_sdk.cluster.worker import serve

    agents = [load_agent(reference) for reference in references]
    dependencies = load_object(deps) if deps else None
    if metrics_port:
        agents = [agent.to_builder().with_metrics().build() for agent in agents]
        start_http_server(metrics_port, metrics_host)
    names = ", ".join(agent.name for agent in agents)
    stop = asyncio.Event()

    def begin_draining() -> None:
        stop.set()
        asyncio.get_running_loop().remove_signal_handler(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        typer.echo(f"Draining for up to {drain:g} s. Ctrl-C stops at once.", err=True)

    def on_ready() -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, begin_draining)
        typer.echo(f"Serving {names} on the queue {queue}.", err=True)

    asyncio.run(
        serve(
            agents,
            address=address,
            queue=queue,
            concurrency=concurrency,
            drain=drain,
            deps=dependencies,
            stop=stop,
            on_ready=on_ready,
        )
    )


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


@app.command()
def copy(
    source: Annotated[str, typer.Argument(help="A folder of sessions, or a postgresql:// URL.")],
    target: Annotated[str, typer.Argument(help="A postgresql:// URL, or a folder.")],
) -> None:
    """Copy every session, whole, into another store. Run it again to copy what is new."""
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
