"""What stands before the conversation: the system text, the tools on offer, and their search."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ai_sdk.core.bridge import call, in_thread, resolve
from ai_sdk.core.context import RunContext, ToolContext
from ai_sdk.core.errors import AgentError, describe
from ai_sdk.core.records import ProtocolName, Warned
from ai_sdk.core.text import one_line, well_formed
from ai_sdk.runtime.calls import running_call
from ai_sdk.runtime.config import SystemPrompt, ToolFilter
from ai_sdk.runtime.run import Run
from ai_sdk.tools import Tool
from ai_sdk.tools.search import search_tools

FIND_TOOLS = "find_tools"
_Tool = Tool[..., Any]
_FOUND_AT_ONCE = 5
_SUMMARY_CHARACTERS = 200


async def begin_prompt(run: Run, step: int) -> None:
    """Set the prompt of an agent that begins its work at `step`, or takes it up again."""
    agent = run.agent
    await agent.model.prepare()
    default: ProtocolName = "native" if agent.model.supports_tools else "text"
    instructions = None
    if callable(agent.system_prompt):
        is_resumed = len(run.state.steps) >= run.first_step
        instructions = run.prompt.instructions if is_resumed else None
        if instructions is None:
            instructions = await _instructions(run, agent.system_prompt, step)
    await _set_prompt(run, step, agent.protocol or default, instructions)


async def update_prompt(
    run: Run, step: int, *, protocol: ProtocolName | None = None, found: Sequence[str] = ()
) -> None:
    """Ask the filter again, with another protocol or further tools that a search found."""
    await _set_prompt(run, step, protocol or run.prompt.protocol, run.prompt.instructions, found)


async def _set_prompt(
    run: Run, step: int, protocol: ProtocolName, instructions: str | None, new: Sequence[str] = ()
) -> None:
    agent, current = run.agent, run.state.conversation.prompt
    names = tuple(agent.tools)
    found = tuple(dict.fromkeys((*(current.found if current else ()), *new)))
    if agent.kept_tools is not None:
        names = tuple(n for n in dict.fromkeys((*agent.kept_tools, *found)) if n in agent.tools)
    if agent.tool_filter:
        search = () if agent.kept_tools is None else (FIND_TOOLS,)  # ours, so not the filter's
        own = [agent.tools[name] for name in names if name not in search]
        allowed = {*search, *(tool.name for tool in await allowed_tools(run, step, own))}
        names = tuple(name for name in names if name in allowed)
    wanted = agent.prompt(protocol, instructions, names, found)
    if current is None or replace(current, run_id="", parent_id=None, at=0.0) != wanted:
        await run.record(wanted)


async def _instructions(run: Run, write: SystemPrompt, step: int) -> str:
    try:
        text = await call(write, RunContext(**run.context_fields(step)))
        if isinstance(text, str):
            return well_formed(text)
        raise TypeError(f"it returned a {type(text).__name__}, not text")
    except Exception as error:
        message = f"The system prompt's function failed: {describe(error)}"
        raise AgentError(message, code="system_prompt") from error


async def callable_tool(run: Run, step: int, name: str) -> _Tool | None:
    """The tool of that name, unless it is filtered out. It need not have been searched for."""
    tool = run.agent.tools.get(name)
    if tool is None or not run.agent.tool_filter or name in run.offered_tools:
        return tool
    is_unsearched = run.agent.kept_tools is not None
    return tool if is_unsearched and await allowed_tools(run, step, [tool]) else None


async def allowed_tools(run: Run, step: int, tools: Sequence[_Tool]) -> Sequence[_Tool]:
    """Those that pass the agent's filter. One on which the filter fails does not."""
    allows = run.agent.tool_filter
    if allows is None:
        return tools
    context: RunContext[Any] = RunContext(**run.context_fields(step))
    if inspect.iscoroutinefunction(allows):
        verdicts = _verdicts(allows, context, tools)
    else:  # one trip to a thread for all: there may be hundreds
        verdicts = await in_thread(_verdicts, allows, context, tools)
    allowed = []
    for tool, verdict in zip(tools, verdicts, strict=True):
        try:
            if isinstance(verdict, Exception):
                raise verdict
            if await resolve(verdict):
                allowed.append(tool)
        except Exception as error:
            message = f"The tool filter failed, so a tool was left out: {describe(error)}"
            if message not in run.state.warnings:
                await run.record(Warned(message=message))
    return allowed


def _verdicts(allows: ToolFilter, context: RunContext[Any], tools: Sequence[_Tool]) -> list[Any]:
    verdicts: list[Any] = []
    for tool in tools:
        try:
            verdicts.append(allows(context, tool))
        except Exception as error:
            verdicts.append(error)
    return verdicts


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
    lines = [f"- {t.name}: {one_line(t.description, _SUMMARY_CHARACTERS)}" for t in found]
    return "\n".join(["You can now call:", *lines]) if found else "No tool found. Try other words."


def find_tools() -> Tool[..., Any]:
    description = (
        "You have many more tools than those listed. Search for the ones that the task needs; "
        "you can then call them."
    )
    return Tool(FIND_TOOLS, description, _find_tools, idempotent=True, side_effect=False)
