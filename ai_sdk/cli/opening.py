"""Finds the store, the session and the agent that `run`, `chat` and `resume` work with."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from rich.console import Console

from ai_sdk.agents import Agent, ReactAgentBuilder
from ai_sdk.cli import signals
from ai_sdk.cli.loading import DEFAULT_STATE, load_agent, model_name, open_store
from ai_sdk.cli.options import Options, absolute, stored_options
from ai_sdk.cli.steps import StepPrinter
from ai_sdk.cli.terminal import Terminal
from ai_sdk.core.context import Decision
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.ids import new_id, session_of
from ai_sdk.core.secrets import redact_address
from ai_sdk.core.state import SessionState
from ai_sdk.llm import LLMManager, Model
from ai_sdk.stores import StateStore
from ai_sdk.toolkits import bash_tool, file_tools, python_tool

_HOW_TO_FIND = "see `ai-sdk runs list`, or say where it is kept with --state."


@contextmanager
def open_terminal(
    given: Options, session_id: str | None, *, as_json: bool = False, is_new: bool = True
) -> Iterator[Terminal]:
    """Set up the agent for a session, which must already have a run unless it may be new."""
    json_output = sys.stdout if as_json else None
    with signals.as_ctrl_c(), ExitStack() as stack:
        # The steps show each warning, so it need not also be logged to the terminal.
        logging.getLogger("ai_sdk.run").addHandler(logging.NullHandler())
        if as_json:  # the steps go to stderr, and so does whatever the user's own code prints
            stack.enter_context(redirect_stdout(sys.stderr))
        own = load_agent(given.agent) if given.agent else None
        place = absolute(given.state) or DEFAULT_STATE
        store_flags = ["--state", redact_address(place)] if given.state else []
        if own and own.state_store and not given.state:
            store, store_flags = own.state_store, ["--agent", str(given.agent)]
        else:
            store = stack.enter_context(closing(open_store(place)))
        if session_id is None:
            session_id = new_id(4) if is_new else _last_begun_here(store)
        elif not is_new:
            session_id = _named(store, session_id)
        earlier = stored_options(store.read(session_id))
        if not is_new and not earlier and not own:
            raise ConfigurationError(
                "An application began this session: name its agent with --agent module:name."
            )
        options = given.continuing(earlier)
        own = own or (load_agent(options.agent) if options.agent else None)
        agent = _configured(own or _built_in_agent(options, place), options, store, stack)
        printer = StepPrinter(Console(file=sys.stdout))
        about = [options.agent, options.model, options.workspace, f"session {session_id}"]
        printer.say(" · ".join(filter(None, about)), "dim")
        yield Terminal(agent, store, session_id, options, store_flags, printer, json_output)


def _last_begun_here(store: StateStore) -> str:
    """Find the command line's latest session. An application's is resumed only by name."""
    for session in store.list_sessions():
        if session.runs and not session.error and stored_options(store.read(session.id)):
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


def _built_in_agent(options: Options, state: str) -> Agent[Any]:
    """Build an agent with Python, and in a workspace files and a shell, that asks before writes."""
    tools = [python_tool()]
    if options.workspace:
        own = [Path(place) for place in (state, options.memory) if place and "://" not in place]
        tools += [*file_tools(options.workspace, exclude=own), bash_tool(options.workspace)]
    return (
        ReactAgentBuilder("assistant")
        .with_llm_manager(LLMManager(base_url=options.base_url or None))
        .with_model(model_name(options.model))
        .with_tools(*tools)
        .with_max_iterations(25 if options.workspace else 10)
        .with_policy(lambda call: Decision.ask() if call.side_effect else Decision.allow())
        .build()
    )


def _configured(
    agent: Agent[Any], options: Options, store: StateStore, stack: ExitStack
) -> Agent[Any]:
    """Replace those of the agent's settings for which there is an option."""
    builder = agent.to_builder().with_state_store(store)
    if options.agent and options.model:
        builder = builder.with_model(Model(options.model, base_url=options.base_url or None))
    if options.reflection_interval is not None:
        builder = builder.with_reflection_interval(options.reflection_interval)
    if options.confidence_threshold is not None:
        stop_after = agent._settings.stop_after
        builder = builder.with_confidence_threshold(options.confidence_threshold, stop_after)
    if options.memory:
        from ai_sdk.viewer.memories import Memories

        memory = stack.enter_context(Memories(options.memory).manager(agent.id))
        builder = builder.with_memory_manager(memory)
    return builder.build()
