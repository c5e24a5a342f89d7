"""The AG-UI endpoint: finds the user and the thread, and streams a run's events."""

import contextlib
import hashlib
import logging
from collections.abc import AsyncGenerator, Callable
from functools import partial
from typing import Any

from ag_ui import core as ui
from pydantic import ValidationError
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ai_sdk.agents import Agent
from ai_sdk.core.bridge import call
from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.core.ids import is_session_id
from ai_sdk.core.state import RunState
from ai_sdk.core.text import printable
from ai_sdk.serve.ag_ui_input import events_for
from ai_sdk.serve.ag_ui_output import Screen
from ai_sdk.stores import InMemoryStateStore

MAX_REQUEST_BYTES = 32 * 1024 * 1024
_LOG = logging.getLogger("ai_sdk.serve")
_FromRequest = Callable[[Request], Any] | None


class Endpoint:
    def __init__(self, agent: Agent[Any], scope: _FromRequest, deps: _FromRequest) -> None:
        if not isinstance(agent, Agent):
            raise ConfigurationError(f"Pass a built agent, not a {type(agent).__name__}.")
        for name, given in {"scope": scope, "deps": deps}.items():
            if given is not None and not callable(given):
                raise ConfigurationError(f"{name} is a function of the request, not {given!r:.80}.")
        self._store = agent.state_store or InMemoryStateStore()
        self._agent = agent.to_builder().with_state_store(self._store).build()
        self._scope, self._deps = scope, deps

    def application(self) -> Starlette:
        routes = [Route("/", self._respond, methods=["POST"])]
        return Starlette(routes=routes, max_body_size=MAX_REQUEST_BYTES)

    async def _respond(self, request: Request) -> Response:
        body = await request.body()  # first, so that `scope` and `deps` may read it too
        user = await call(self._scope, request) if self._scope else None
        if self._scope and not user:
            raise HTTPException(401, "The request names no user.")
        asked = _parsed(request, body)
        session_id = _session_id(asked.thread_id)
        latest = (await self._store.aread_state(session_id)).latest
        if latest and latest.started.scope != user:
            raise HTTPException(403, "The thread belongs to another user.")
        deps = await call(self._deps, request) if self._deps else None
        lines = self._lines(asked, session_id, latest, scope=user, deps=deps)
        # A client that leaves stops the iteration; closing it cancels the run.
        return EventSourceResponse(
            lines, sep="\n", background=BackgroundTask(partial(_close, lines))
        )

    async def _lines(
        self, asked: ui.RunAgentInput, session_id: str, latest: RunState | None, **options: Any
    ) -> AsyncGenerator[str, None]:
        screen = Screen(asked, self._agent, list(latest.pending()) if latest else [])
        yield _line(screen.started())
        try:
            events = events_for(self._agent, asked, session_id, latest, **options)
            async with contextlib.aclosing(events):
                async for event in events:
                    for shown in screen.show(event):
                        yield _line(shown)
            ending = screen.ended()
        except ConfigurationError as error:
            ending = screen.failed(error.code, error.message)
        except Exception as error:  # its text may name servers and files, so only the log gets it
            _LOG.error("The thread %s failed: %s", session_id, printable(describe(error)))
            code = error.code if isinstance(error, AgentError) else "internal"
            ending = screen.failed(code, f"The run failed ({code}). The server's log says why.")
        for shown in ending:
            yield _line(shown)


def _parsed(request: Request, body: bytes) -> ui.RunAgentInput:
    # Another site's form can post any text with the user's cookies, but not as JSON.
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "Send the request as application/json.")
    try:
        return ui.RunAgentInput.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "body"
        raise HTTPException(422, f"This is no AG-UI request: {place}: {fault['msg']}.") from None


def _session_id(thread_id: str) -> str:
    if not thread_id:
        raise HTTPException(422, "The threadId is empty.")
    return thread_id if is_session_id(thread_id) else hashlib.sha256(thread_id.encode()).hexdigest()


def _line(event: ui.BaseEvent) -> str:
    return event.model_dump_json(by_alias=True)


async def _close(lines: AsyncGenerator[str, None]) -> None:
    await lines.aclose()
