"""Functions that a model may call."""

from ai_sdk.tools.definition import Tool, ToolRegistry, tool
from ai_sdk.tools.results import render_result

__all__ = ["Tool", "ToolRegistry", "render_result", "tool"]
