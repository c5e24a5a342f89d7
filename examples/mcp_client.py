"""An agent that uses an MCP server's tools. Run with --serve, this file is also that server."""

import os
import sys

from mcp.server import MCPServer

from ai_sdk import ReactAgentBuilder
from ai_sdk.toolkits import mcp_tools

server = MCPServer("warehouse")


@server.tool()
def count_stock(item: str) -> int:
    """Say how many of an item are in stock."""
    return {"bolts": 412, "nuts": 96}.get(item.lower(), 0)


if "--serve" in sys.argv:
    server.run()
else:
    with mcp_tools([sys.executable, __file__, "--serve"]) as tools:
        agent = (
            ReactAgentBuilder("clerk")
            .with_model(os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"))
            .with_tools(*tools)
            .build()
        )
        execution = agent.execute("How many bolts are in stock?")
    print(execution.status, execution.final_output)
