"""Drives one session for `run`, `chat` and `resume`: shows it, asks, and says how to go on."""

import shlex
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, TextIO

from rich.console import Console

from ai_sdk.agents import Agent
from ai_sdk.cli import approval
from ai_sdk.cli import settings as config
from ai_sdk.cli.loading import DEFAULT_STATE, load_agent, open_store
from ai_sdk.cli.steps import StepPrinter
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.events import Event, RunEnded
from ai_sdk.core.execution import INTERRUPTED, Execution
from ai_sdk.core.ids import check_session_id, new_id
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.stores import StateStore

PAUSED = 3
_EXIT_CODES = {"completed": 0, "paused": PAUSED, "cancelled": 130}

Start = Callable[..., Execution[Any]]


@dataclass
class Terminal:
    """`execute` and `resume` return the exit code."""

    agent: Agent[Any]
    store: StateStore
    session_id: str
    settings: config.Settings
    finders: list[str]  # the options with which another process finds this session
    timeout: float | None
    printer: StepPrinter
    json_output: TextIO | None

    @property
    def can_ask(self) -> bool:
        return all(stream and stream.isatty() for stream in (sys.stdin, sys.__stderr__))

    def latest_run(self) -> RunState | None:
        return SessionState(self.store.read(self.session_id)).latest

    def execute(self, task: str) -> int:
        if not task.strip():
            raise ConfigurationError("The task is empty: say what the agent is to do.")
        self._remember_settings()
        return self._drive(partial(self.agent.execute, task, session_id=self.session_id))

    def resume(self, approve: Sequence[str], deny: Mapping[str, str]) -> int:
        self._remember_settings()
        return self._drive(self._resuming(approve, deny))

    def _remember_settings(self) -> None:
        settings = self.settings.storable()
        if settings != config.stored_settings(self.store.read(self.session_id)):
            self.store.append(self.session_id, config.RECORD, asdict(settings))

    def _resuming(self, approve: Sequence[str], deny: Mapping[str, str]) -> Start:
        run = self.latest_run()
        scope = run.started.scope if run else None  # who holds the store may act for any user
        return partial(self.agent.resume, self.session_id, approve=approve, deny=deny, scope=scope)

    def _drive(self, start: Start) -> int:
        """Run, and go on after each round of approvals. Time at the prompt is not counted."""
        left = self.timeout
        while True:
            began = time.monotonic()
            execution = self._watch(start, left)
            left = left and max(0.001, left - (time.monotonic() - began))
            if execution.status != "paused" or not self.can_ask:
                return self._report(execution)
            try:
                start = self._resuming(*self._ask(execution))
            except (EOFError, KeyboardInterrupt):
                return self._report(execution, calls_are_shown=True)

    def _watch(self, start: Start, timeout: float | None) -> Execution[Any]:
        ended: list[Execution[Any]] = []

        def hear(event: Event) -> None:
            if isinstance(event, RunEnded) and event.parent_id is None:
                ended.append(event.execution)
            self.printer(event)

        try:
            with self.printer:
                return start(timeout=timeout, on_event=hear)
        except AgentError as error:
            if error.execution is None:
                raise
            return error.execution
        except KeyboardInterrupt:
            if not ended:  # it had not begun, or a second Ctrl-C would not wait for its end
                raise
            return ended[0]

    def _ask(self, execution: Execution[Any]) -> tuple[list[str], dict[str, str]]:
        console, approve, deny = Console(stderr=True), [], {}
        for call in execution.pending:
            approval.show_call(console, call)
            allowed, reason = approval.ask(console)
            if allowed:
                approve.append(call.id)
            else:
                deny[call.id] = reason
        return approve, deny

    def _report(self, execution: Execution[Any], calls_are_shown: bool = False) -> int:
        if self.json_output:
            print(execution.model_dump_json(indent=2, ensure_ascii=True), file=self.json_output)
        if execution.status == "paused" and not calls_are_shown:
            for call in execution.pending:
                approval.show_call(self.printer.console, call)
        self.printer.outcome(execution)
        if execution.status == "failed":
            StepPrinter(Console(stderr=True)).say(f"Error: {execution.error}", "red")
        elif execution.error and execution.status not in INTERRUPTED:
            self.printer.say(execution.error)
        if execution.status == "paused":
            approvals = [word for call in execution.pending for word in ("--approve", call.id)]
            self.hint("To go on (write --deny for --approve to refuse):", "resume", *approvals)
        elif execution.status in INTERRUPTED:
            when = "once that is mended" if execution.status == "failed" else "from here"
            self.hint(f"To go on {when}:", "resume")
        return _EXIT_CODES.get(execution.status, 1)

    def hint(self, purpose: str, command: str, *options: str) -> None:
        """Print the command that takes this session up again."""
        words = [*self.finders, *options]
        if command != "resume":
            words = [f"--session={self.session_id}", *words]
        elif self.session_id.startswith("-"):
            words = [*words, "--", self.session_id]
        else:
            words = [self.session_id, *words]
        again = "".join(f" (give {flag} again)" for flag in self.settings.unstored_flags())
        self.printer.say(purpose.replace(":", f"{again}:"), "dim")
        self.printer.say("  " + shlex.join(["ai-sdk", command, *words]), "bold")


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
    session_id = new_id(4) if session_id is None else check_session_id(session_id)
    json_output = sys.stdout if as_json else None
    with ExitStack() as stack:
        _stop_on_signals(stack)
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
        records = store.read(session_id)
        earlier = config.stored_settings(records)
        if not is_new and SessionState(records).latest is None:
            raise ConfigurationError(
                f"There is no run in a session {session_id!r} here: check the id with "
                "`ai-sdk runs list`, or say where it is kept with --state."
            )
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
    builder = agent.to_builder().with_state_store(store)
    if settings.memory:
        memory = config.open_memory(settings.memory, agent.id)
        stack.callback(memory.close)
        builder = builder.with_memory_manager(memory)
    return builder.build()


def _stop_on_signals(stack: ExitStack) -> None:
    """Stop as on Ctrl-C, so that the end is recorded and no shell command is left running."""
    for number in (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP")):
        if number and signal.getsignal(number) is signal.SIG_DFL:  # under nohup it is ignored
            signal.signal(number, signal.default_int_handler)
            stack.callback(signal.signal, number, signal.SIG_DFL)
