"""Functions that a model may call."""

from ai_sdk.tools.decorator import tool
from ai_sdk.tools.definition import Tool
from ai_sdk.tools.registry import ToolRegistry
from ai_sdk.tools.results import render_result

__all__ = ["Tool", "ToolRegistry", "render_result", "tool"]
