"""Ready-made tools: files, a shell, Python, documents, web search and MCP servers."""

from ai_sdk.toolkits.bash import bash_tool
from ai_sdk.toolkits.files import file_tools
from ai_sdk.toolkits.knowledge import knowledge_tool
from ai_sdk.toolkits.mcp import mcp_tools
from ai_sdk.toolkits.memory import memory_tools
from ai_sdk.toolkits.python import python_tool
from ai_sdk.toolkits.web import web_search_tool

__all__ = [
    "bash_tool",
    "file_tools",
    "knowledge_tool",
    "mcp_tools",
    "memory_tools",
    "python_tool",
    "web_search_tool",
]
