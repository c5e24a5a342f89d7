"""Finds the store, the session and the agent that `run`, `chat` and `resume` work with."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

from rich.console import Console

from ai_sdk.agents import Agent
from ai_sdk.cli import settings as config
from ai_sdk.cli import signals
from ai_sdk.cli.loading import DEFAULT_STATE, load_agent, open_store
from ai_sdk.cli.steps import StepPrinter
from ai_sdk.cli.terminal import Terminal
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.ids import new_id, session_of
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.state import SessionState
from ai_sdk.stores import StateStore

_HOW_TO_FIND = "see `ai-sdk runs list`, or say where it is kept with --state."


@contextmanager
def open_terminal(
    given: config.Settings,
    state: str | None,
    session_id: str | None,
    timeout: float | None,
    *,
    as_json: bool = False,
    is_new: bool = True,
) -> Iterator[Terminal]:
    """Set up the agent for a session, which must already have a run unless it may be new."""
    json_output = sys.stdout if as_json else None
    with signals.as_ctrl_c(), ExitStack() as stack:
        # The steps show each warning, so it need not also be logged to the terminal.
        logging.getLogger("ai_sdk.run").addHandler(logging.NullHandler())
        if as_json:  # the steps go to stderr, and so does whatever the user's own code prints
            stack.enter_context(redirect_stdout(sys.stderr))
        own = load_agent(given.agent) if given.agent else None
        place = config.absolute(state) or DEFAULT_STATE
        finders = ["--state", redact_keys(place)] if state else []
        if own and own.state_store and not state:
            store, finders = own.state_store, ["--agent", str(given.agent)]
        else:
            store = open_store(place)
            stack.callback(store.close)
        if not is_new:
            session_id = (
                _last_begun_here(store) if session_id is None else _named(store, session_id)
            )
        elif session_id is None:
            session_id = new_id(4)
        earlier = config.stored_settings(store.read(session_id))
        if not is_new and not earlier and not own:
            raise ConfigurationError(
                "An application began this session: name its agent with --agent module:name."
            )
        settings = given.continuing(earlier)
        agent = _assemble(settings, own, store, place, stack)
        printer = StepPrinter(Console(file=sys.stdout))
        about = [settings.agent, settings.model, settings.workspace, f"session {session_id}"]
        printer.say(" · ".join(filter(None, about)), "dim")
        yield Terminal(agent, store, session_id, settings, finders, timeout, printer, json_output)


def _last_begun_here(store: StateStore) -> str:
    """An application's sessions are other people's, and are resumed only by name."""
    for session in store.list_sessions():
        if session.runs and not session.error and config.stored_settings(store.read(session.id)):
            return session.id
    raise ConfigurationError(f"The command line has begun no session here: {_HOW_TO_FIND}")


def _named(store: StateStore, id: str) -> str:
    """The session with this id, or the one whose last run has it, as `runs list` shows."""
    if SessionState(store.read(id)).latest:
        return id
    session_id = session_of(id)
    state = SessionState(store.read(session_id) if session_id else ())
    if state.latest is None or id not in state.runs:
        raise ConfigurationError(f"There is no run or session {id!r} here: {_HOW_TO_FIND}")
    if state.latest.id != id:
        raise ConfigurationError(
            f"Only a session's last task can be resumed, which here is {state.latest.id}."
        )
    return session_id


def _assemble(
    settings: config.Settings,
    own: Agent[Any] | None,
    store: StateStore,
    place: str,
    stack: ExitStack,
) -> Agent[Any]:
    if settings.agent:
        agent = config.with_model(own or load_agent(settings.agent), settings)
    else:
        agent = config.built_in_agent(settings, place)
    builder = config.with_gate(agent, settings).to_builder().with_state_store(store)
    if settings.memory:
        from ai_sdk.viewer.memories import Memories

        memory = Memories(settings.memory).manager(agent.id)
        stack.callback(memory.close)
        builder = builder.with_memory_manager(memory)
    return builder.build()
