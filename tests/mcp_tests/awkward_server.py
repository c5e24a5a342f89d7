"""An MCP server with paged tools and every kind of result. With `http` it prints its port."""

import base64
import os
import socket
import subprocess
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from starlette.responses import Response

NAMES = ["echo", "fail", "refuse", "weather", "picture", "setting", "helper", "hang", "die"]
NAMES += ["nothing", "no_rows"]
HINTS = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, destructive_hint=False)
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}
SCHEMA["properties"]["name"] = {"type": "string", "pattern": r"^(?<word>\p{L}+)$"}


async def list_tools(_, params):
    start = int((params and params.cursor) or 0)
    tools = [types.Tool(name=it, input_schema=SCHEMA, annotations=HINTS) for it in NAMES[start:]]
    if "faulty" in sys.argv:
        tools[0].input_schema = {"type": "object", "properties": {"a": {"type": "float"}}}
    for tool in tools:
        tool.output_schema = SCHEMA if tool.name == "echo" else None
    return types.ListToolsResult(tools=tools[:2], next_cursor=str(start + 2) if tools[2:] else None)


def say(text, *more, **fields):
    return types.CallToolResult(content=[types.TextContent(text=text), *more], **fields)


async def call_tool(context, params):
    text = (params.arguments or {}).get("text", "")
    match params.name:
        case "echo":
            return say(text, structured_content={"result": text})
        case "nothing":
            return types.CallToolResult(content=[])
        case "no_rows":
            return say("Rows:", structured_content={"rows": []})
        case "fail":
            return say("No such city.", is_error=True)
        case "refuse":
            raise MCPError(types.INVALID_PARAMS, "Not today.")
        case "weather":
            return say("Forecast for 2021.", structured_content={"celsius": 21})
        case "picture":
            image = types.ImageContent(
                data=base64.b64encode(b"p" * 2_000_000), mime_type="image/png"
            )
            return say("A cat.", image, types.AudioContent(data="AAAA", mime_type="audio/wav"))
        case "setting":
            return say((context.request.headers if context.request else os.environ).get(text, "-"))
        case "helper":
            return say(f"{os.getpid()} {subprocess.Popen(['sleep', '600']).pid}")
        case "hang":
            try:
                Path(f"{text}.begun").write_text("yes")
                await anyio.sleep_forever()
            finally:
                Path(f"{text}.ended").write_text("yes")
        case "die":
            os._exit(1)


server = Server("awkward", on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def with_sessions(app):
    """The server as it was before the protocol dropped sessions, behind a host that can be down."""

    async def serve(scope, receive, send):
        if scope["type"] == "http":
            version = dict(scope["headers"]).get(b"mcp-protocol-version", b"")
            if version >= b"2026":
                return await Response(status_code=400)(scope, receive, send)
            if not version and Path(sys.argv[2], "down").exists():
                return await Response(status_code=503)(scope, receive, send)
        return await app(scope, receive, send)

    return serve


if "http" in sys.argv:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.streamable_http_app()
    app = with_sessions(app) if sys.argv[2:] else app
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
else:
    anyio.run(serve_stdio)
