"""`ai-sdk mcp`: serve an agent as an MCP tool."""

import asyncio
import shlex
from typing import Annotated

import typer

from ai_sdk.cli.loading import load_agent

app = typer.Typer()


@app.command()
def mcp(
    reference: Annotated[str, typer.Argument(metavar="MODULE:NAME", help="The agent to serve.")],
    http: Annotated[bool, typer.Option("--http", help="Serve HTTP instead of stdio.")] = False,
    host: Annotated[str | None, typer.Option(help="Serve HTTP here. Else 127.0.0.1.")] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve HTTP on this port. Else 8000.")
    ] = None,
) -> None:
    """Serve an agent as an MCP tool, over stdio or HTTP."""
    from ai_sdk.serve.mcp import agent_server, claim_stdout, serve_http, serve_stdio

    wire = claim_stdout()  # before the agent's module is imported, which may print
    server = agent_server(
        load_agent(reference),
        lambda session: shlex.join(["ai-sdk", "resume", session, "--agent", reference]),
    )
    if http or host is not None or port is not None:
        serve_http(server, host or "127.0.0.1", 8000 if port is None else port)
    else:
        asyncio.run(serve_stdio(server, wire))
