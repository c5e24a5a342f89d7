"""The AG-UI endpoint: finds the user and the thread, takes the turn, and streams its events."""

import contextlib
import logging
from collections.abc import AsyncGenerator, Callable
from dataclasses import replace
from hashlib import sha256
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ai_sdk.agents import Agent
from ai_sdk.agents.conversations import transcript_to
from ai_sdk.agents.options import RunOptions, answers_in, check_options
from ai_sdk.agents.sessions import latest_run, open_session
from ai_sdk.agents.streams import EventStream
from ai_sdk.core.bridge import call
from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.core.events import EventHandler
from ai_sdk.core.execution import Execution
from ai_sdk.core.ids import is_session_id, new_run_id
from ai_sdk.core.messages import Message
from ai_sdk.core.records import MessageReceived
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.core.text import checked_text, printable
from ai_sdk.runtime.decisions import Answer, decisions_for
from ai_sdk.runtime.interrupts import Inbox
from ai_sdk.runtime.lifecycle import resume, start
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.session import Session
from ai_sdk.serve.ag_ui_input import ChatRequest
from ai_sdk.serve.ag_ui_output import Screen
from ai_sdk.stores import InMemoryStateStore, StateStore
from ai_sdk.tools import Tool

MAX_REQUEST_BYTES = 32 * 1024 * 1024
_LOG = logging.getLogger("ai_sdk.serve")
_FromRequest = Callable[[Request], Any] | None


def application(agent: Agent[Any], scope: _FromRequest, deps: _FromRequest) -> Starlette:
    if not isinstance(agent, Agent):
        raise ConfigurationError(f"Pass a built agent, not a {type(agent).__name__}.")
    for name, given in {"scope": scope, "deps": deps}.items():
        if given is not None and not callable(given):
            raise ConfigurationError(f"{name} is a function of the request, not {given!r:.80}.")
    store = agent.state_store or InMemoryStateStore()

    async def respond(request: Request) -> Response:
        body = await request.body()  # first, so that `scope` and `deps` may read it too
        user = await call(scope, request) if scope else None
        if scope and not user:
            raise HTTPException(401, "The request names no user.")
        # Another site's form can post any text with the user's cookies, but not as JSON.
        if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
            raise HTTPException(415, "Send the request as application/json.")
        try:
            asked = ChatRequest(body)
        except ValueError as error:
            raise _malformed(error) from None
        if not asked.input.thread_id:
            raise HTTPException(422, "The threadId is empty.")
        options: RunOptions = {"scope": user, "deps": await call(deps, request) if deps else None}
        lines = _lines(_Turn(agent, store, asked, options))
        await anext(lines)

        async def close() -> None:  # A client that leaves stops the iteration. This ends the run.
            await lines.aclose()

        return EventSourceResponse(lines, sep="\n", background=BackgroundTask(close))

    routes = [Route("/", respond, methods=["POST"])]
    return Starlette(routes=routes, max_body_size=MAX_REQUEST_BYTES)


class _Turn:
    """What one request does to its thread. It decides that while it holds the session's lock."""

    def __init__(
        self, agent: Agent[Any], store: StateStore, asked: ChatRequest, options: RunOptions
    ) -> None:
        self._agent, self._store, self._asked, self._options = agent, store, asked, options
        thread = asked.input.thread_id
        self.session_id = thread if is_session_id(thread) else sha256(thread.encode()).hexdigest()
        self._tools: list[Tool[..., Any]] = []
        self.screen = Screen(asked, agent)

    async def take(self, on_event: EventHandler) -> Execution[Any]:
        asked, options = self._asked, self._options.copy()
        options["on_event"] = on_event
        check_options(options, RunOptions)
        self._tools = asked.tools()
        if self._tools:  # through the builder, so that a planner's steps get them
            self._agent = self._agent.to_builder().with_tools(*self._tools).build()
        async with open_session(self._store, self.session_id, options) as session:
            latest = session.state.latest
            run = await self._place(session)
            if latest is None and asked.input.resume:
                raise ConfigurationError("The thread is unknown, so it has no interrupt to answer.")
            if run and latest and run.id == latest.id:
                return await self._go_on(session, latest)
            if asked.new:
                return await self._start(session, run)
            if run is None:
                raise ConfigurationError("The thread is new, so a message must be the user's.")
            self.screen.catch_up(run)
            return self._agent._config.execution_of(run)

    async def _place(self, session: Session) -> RunState | None:
        """Find the run that the request repeats or follows, in the recent runs if they suffice."""
        asked, state = self._asked, session.state
        if state.latest and asked.place_after(state.latest):
            return state.latest
        run = asked.place_in(recent := _turns(state))
        if state.last_compacted and not (run is state.latest and asked.begins_in(recent)):
            return asked.place_in(_turns(await self._store.aread_state(session.id)))
        return run

    async def _go_on(self, session: Session, latest: RunState) -> Execution[Any]:
        """Resume the latest run or, if the user has said something new, begin the next one."""
        asked = self._asked
        answers = answers_in(asked.answers(latest))
        if not asked.new:
            return await self._resume(session, answers, "")
        _, text, attachments = asked.news()
        if answers and not latest.is_finished and not attachments:
            return await self._resume(session, answers, checked_text(text, "A message"))
        if not answers and any(item.kind == "approval" for item in latest.pending()):
            raise ConfigurationError("The thread waits for approval: answer it in resume.")
        return await self._start(session, latest)

    async def _resume(
        self, session: Session, answers: dict[str, Answer], text: str
    ) -> Execution[Any]:
        run = latest_run(self._agent._config, session)
        run.passed_on = self._tools
        if said := "\n\n".join(filter(None, [self._asked.changed_context(run.state), text])):
            cursor = self._asked.cursor(run.state) if text else self._asked.cursor_like(run.state)
            run.inbox = Inbox()
            run.inbox._unread.append(MessageReceived(text=said, cursor=cursor))
        decisions = await decisions_for(run, answers)
        self.screen.catch_up(run.state)
        return await resume(run, decisions)

    async def _start(self, session: Session, previous: RunState | None) -> Execution[Any]:
        """Begin a run after `previous`. If that is not the latest one, the thread forks there."""
        asked, run = self._asked, Run(new_run_id(session.id), self._agent._config, session)
        run.passed_on = self._tools
        history, task, attachments = asked.news()
        # A compaction may have dropped the context. It is no more to be trusted than the user is.
        if context := asked.changed_context(None if previous and previous.compacted else previous):
            history.append(Message("user", context))
        started = replace(
            run.starting(checked_text(task, "The message", may_be_blank=bool(attachments))),
            attachments=tuple(attachments),
            history=tuple(history),
            cursor=asked.cursor(previous),
        )
        if session.scope is None:  # what one visitor's runs teach must not reach another's
            started = replace(started, scope=f"thread:{session.id}", is_anonymous=True)
        if (latest := session.state.latest) and not (previous and previous.id == latest.id):
            handoffs = run.stay_with_receiver(previous) if previous else ()
            kept = (*transcript_to(previous), *history)
            started = replace(started, restarts=True, history=kept, handoffs=handoffs)
        return await start(run, started)


async def _lines(turn: _Turn) -> AsyncGenerator[str, None]:
    """The response's events. An empty line comes first, once no HTTP error is due any more."""
    screen, has_begun = turn.screen, False
    try:
        async with contextlib.aclosing(EventStream(turn.take, None).batches()) as batches:
            async for batch in batches:
                if not has_begun:
                    has_begun = True
                    yield ""
                for shown in screen.show(batch):
                    yield _line(shown)
        ending = screen.ended()
    except Exception as error:
        code = error.code if isinstance(error, AgentError) else "internal"
        if code == "scope_mismatch" and not has_begun:
            raise HTTPException(403, "The thread belongs to another user.") from None
        if isinstance(error, ValidationError) and not has_begun:
            raise _malformed(error) from None
        if isinstance(error, AgentError) and code in ("invalid_configuration", "session_busy"):
            ending = screen.failed(code, error.message)
        else:  # its text may name servers and files, so only the log gets it
            _LOG.error("The thread %s failed: %s", turn.session_id, printable(describe(error)))
            ending = screen.failed(code, f"The run failed ({code}). The server's log says why.")
    if not has_begun:
        yield ""
    for shown in (*screen.show([]), *ending):
        yield _line(shown)


def _turns(state: SessionState) -> list[RunState]:
    return [run for run in state.runs.values() if run.parent is None]


def _malformed(error: ValueError) -> HTTPException:
    fault = str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}"
    return HTTPException(422, f"This is no AG-UI request: {fault}.")


def _line(event: object) -> str:
    return to_json(event, by_alias=True).decode()
