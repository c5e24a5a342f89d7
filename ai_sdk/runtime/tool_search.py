"""`find_tools`: lets a model look for the tools it needs, instead of being sent them all."""

from typing import Any

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.context import ToolContext
from ai_sdk.runtime.calls import running_call
from ai_sdk.runtime.prompt import FIND_TOOLS, allowed_tools, update_prompt
from ai_sdk.tools import Tool
from ai_sdk.tools.search import search_tools

_FOUND_AT_ONCE = 5
_SUMMARY_CHARACTERS = 200


async def _find_tools(query: str, context: ToolContext[Any]) -> str:
    """Search the tools.

    Args:
        query: What the tool should do, in a few words, or the names of tools.
    """
    run = running_call(context).run
    others = [tool for name, tool in run.agent.tools.items() if name != FIND_TOOLS]
    allowed = await allowed_tools(run, context.step, others)
    found = await in_thread(search_tools, query, allowed, _FOUND_AT_ONCE)
    await update_prompt(run, context.step, found=[tool.name for tool in found])
    lines = [f"- {t.name}: {' '.join(t.description.split())[:_SUMMARY_CHARACTERS]}" for t in found]
    return "\n".join(["You can now call:", *lines]) if found else "No tool found. Try other words."


def find_tools() -> Tool[..., Any]:
    description = (
        "You have many more tools than those listed. Search for the ones that the task needs; "
        "you can then call them."
    )
    return Tool(FIND_TOOLS, description, _find_tools, idempotent=True, side_effect=False)
