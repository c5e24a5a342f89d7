"""Serves agents to other programs: to a chat front end here, and over MCP with `ai-sdk mcp`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from ai_sdk.core.extras import require

if TYPE_CHECKING:
    from starlette.applications import Starlette
    from starlette.requests import Request

    from ai_sdk.agents import Agent

__all__ = ["ag_ui_app"]


def ag_ui_app(
    agent: Agent[Any],
    scope: Callable[[Request], str | Awaitable[str | None] | None] | None = None,
    *,
    deps: Callable[[Request], Any] | None = None,
) -> Starlette:
    """An ASGI application that speaks AG-UI at `POST /`. A thread is a session of the agent.

    Args:
        agent: Without a state store, its threads last as long as the process.
        scope: From the HTTP request to its user, who alone can use the threads that they began.
            A request for which it gives no user is refused. Without it, each thread has a
            memory scope of its own.
        deps: From the HTTP request to the run's `deps`.
    """
    require("ag-ui")
    from ai_sdk.serve.ag_ui import application

    return application(agent, scope, deps)
