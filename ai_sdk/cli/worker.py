"""`ai-sdk worker`: serve agents from a Temporal task queue."""

import signal
from typing import Annotated

import typer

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
    import asyncio

    from prometheus_client import start_http_server

    from ai_sdk.cli.loading import load_agent, load_object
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
