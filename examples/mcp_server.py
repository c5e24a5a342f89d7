"""An agent to serve as an MCP tool. In this folder: ai-sdk mcp mcp_server:agent"""

import os

from ai_sdk import ReactAgentBuilder
from ai_sdk.toolkits import python_tool

agent = (
    ReactAgentBuilder("calculator")
    .with_description("Answers a question that needs exact arithmetic.")
    .with_model(os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"))
    .with_tools(python_tool())
    .build()
)
