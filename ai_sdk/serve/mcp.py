"""An agent as an MCP server with one tool."""

import itertools
import os
import socket
import sys
from collections.abc import Callable
from typing import Any, TextIO

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings

from ai_sdk.agents import Agent
from ai_sdk.core.errors import AgentError, ConfigurationError, ToolError
from ai_sdk.core.events import Event
from ai_sdk.core.execution import Execution, ExecutionStatus
from ai_sdk.core.records import ModelReplied
from ai_sdk.core.text import as_json, shorten, well_formed
from ai_sdk.tools import render_result

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_SHUTDOWN_SECONDS = 2


def agent_server(agent: Agent[Any], resume_command: Callable[[str], str]) -> Server[Any]:
    """Make the server. `resume_command` gives the command that resumes a paused session."""
    tool = agent.as_tool()
    listed = types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters)

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[listed])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name != tool.name:
            raise MCPError(types.INVALID_PARAMS, f"The only tool here is {tool.name}.")
        steps = itertools.count(1)  # sub-agents' steps count too: progress may only grow

        async def report(event: Event) -> None:
            if isinstance(event, ModelReplied):
                doing = ", ".join(action.tool for action in event.actions) or "answering"
                await context.session.report_progress(next(steps), None, well_formed(doing))

        try:
            task = tool.validate(params.arguments or {})["task"]
            execution = await agent.aexecute(task, on_event=report)
        except (AgentError, ToolError) as error:
            return _result(f"The run failed: {error}", is_error=True)
        if execution.status is ExecutionStatus.COMPLETED:
            return _result(render_result(execution.final_output)[0], is_error=False)
        return _result(_unfinished(execution, resume_command), is_error=True)

    return Server(agent.name, on_list_tools=list_tools, on_call_tool=call_tool)


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    content = types.TextContent(type="text", text=well_formed(text))
    return types.CallToolResult(content=[content], is_error=is_error)


def _unfinished(execution: Execution[Any], resume_command: Callable[[str], str]) -> str:
    lines = [f"The run ended {execution.status}: {execution.error or 'it did not complete.'}"]
    if execution.final_output is not None:
        lines.append(f"Its best answer, unverified: {render_result(execution.final_output)[0]}")
    for call in execution.pending:
        arguments = shorten(as_json(call.arguments), 2000)
        lines.append(f"Waiting for approval {call.id}: {call.tool} {arguments} {call.message}")
    if execution.pending:
        approvals = " ".join(f"--approve {call.id}" for call in execution.pending)
        lines.append(
            "Do not send the task again. To go on, a person runs this in the server's folder "
            f"(or with --deny):\n{resume_command(execution.session_id)} {approvals}"
        )
    return "\n".join(lines)


def claim_stdout() -> TextIO:
    """Take stdout for the protocol. All else that is written to it goes to stderr, for good."""
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return wire


async def serve_stdio(server: Server[Any], wire: TextIO) -> None:
    async with stdio_server(stdout=anyio.wrap_file(wire)) as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def serve_http(server: Server[Any], host: str, port: int) -> None:
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ConfigurationError(
            f"Cannot listen on {name}:{port} ({error.strerror}); pass another --host or --port."
        ) from None
    # Checking both keeps a web page from reaching the agent through its visitor's browser.
    hosts = [known + any_port for known in {name, *_LOOPBACK} for any_port in ("", ":*")]
    security = TransportSecuritySettings(
        allowed_hosts=hosts, allowed_origins=[f"http://{known}" for known in hosts]
    )
    config = uvicorn.Config(
        server.streamable_http_app(transport_security=security),
        log_level="warning",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    print(
        f"Serving {server.name} at http://{name}:{listener.getsockname()[1]}/mcp", file=sys.stderr
    )
    if name not in _LOOPBACK:
        print("Warning: whoever can reach this port can use the agent.", file=sys.stderr)
    uvicorn.Server(config).run([listener])
