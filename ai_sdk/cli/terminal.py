"""Drives one session for `run`, `chat` and `resume`: shows it, asks, and says how to go on."""

import json
import shlex
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TextIO

from rich.console import Console
from rich.text import Text

from ai_sdk.agents import Agent
from ai_sdk.cli.options import RECORD, Options, stored_options
from ai_sdk.cli.steps import StepPrinter
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.events import Event, RunEnded
from ai_sdk.core.execution import INTERRUPTED, Approval, Execution
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.core.text import as_json
from ai_sdk.display.words import line
from ai_sdk.stores import StateStore

_EXIT_CODES = {"completed": 0, "paused": 3, "cancelled": 130}
Answers = dict[str, dict[str, Any]]  # the options of `resume`


@dataclass
class Terminal:
    """A session in the terminal. `execute` and `resume` return the exit code."""

    agent: Agent[Any]
    store: StateStore
    session_id: str
    options: Options
    store_flags: list[str]  # With these, another process finds the session's store.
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
        return self._drive(task, {})

    def resume(self, answers: Answers) -> int:
        if run := self.latest_run():
            doing = "Nothing is left to do for" if run.is_finished else "Going on with"
            self.printer.say(f"{doing}: {line(run.started.task)}", "dim")
        return self._drive(None, answers)

    def _drive(self, task: str | None, answers: Answers) -> int:
        """Run, and go on after each round of approvals. Time at the prompt is not counted."""
        if self.options.to_store() != stored_options(self.store.read(self.session_id)):
            self.store.append(self.session_id, RECORD, self.options.to_store())
        left, execution = self.options.timeout, None
        while True:
            began = time.monotonic()
            try:
                execution = self._run(task, timeout=left, **answers)
            except ConfigurationError as error:
                if execution is None:
                    raise
                self.printer.say(error.message, "red")  # a faulty edit: all is still pending
            left = left and max(0.001, left - (time.monotonic() - began))
            if execution.status != "paused" or not self.can_ask:
                return self._report(execution)
            try:
                task, answers = None, ask(Console(stderr=True), execution.pending)
            except (EOFError, KeyboardInterrupt):
                return self._report(execution, calls_are_shown=True)

    def _run(self, task: str | None, **options: Any) -> Execution[Any]:
        """Begin the task, or else resume, and return the execution however the run ends."""
        ended: list[Execution[Any]] = []

        def hear(event: Event) -> None:
            if isinstance(event, RunEnded) and event.parent_id is None:
                ended.append(event.execution)
            self.printer(event)

        try:
            with self.printer:
                if task:
                    options["session_id"] = self.session_id
                    return self.agent.execute(task, on_event=hear, **options)
                run = self.latest_run()
                scope = run.started.scope if run else None  # the store's holder acts for any user
                return self.agent.resume(self.session_id, scope=scope, on_event=hear, **options)
        except AgentError as error:
            if error.execution is None:
                raise
            return error.execution
        except KeyboardInterrupt:
            if not ended:  # it had not begun, or a second Ctrl-C would not wait for its end
                raise
            return ended[0]
        except Exception:  # a bug, as in the user's own back end: show where, then report the run
            if not ended:
                raise
            traceback.print_exc()
            return ended[0]

    def _report(self, execution: Execution[Any], calls_are_shown: bool = False) -> int:
        if self.json_output:
            print(execution.model_dump_json(indent=2, ensure_ascii=True), file=self.json_output)
        if execution.status == "paused" and not calls_are_shown:
            for call in execution.pending:
                show_call(self.printer.console, call)
        self.printer.outcome(execution)
        if execution.status == "failed":
            StepPrinter(Console(stderr=True)).say(f"Error: {execution.error}", "red")
        elif execution.error and execution.status not in INTERRUPTED:
            self.printer.say(execution.error)
        if execution.status == "paused":
            words = [word for call in execution.pending for word in _answer_to(call)]
            self.hint("To go on (each call takes --approve or --deny):", "resume", *words)
        elif execution.status in INTERRUPTED:
            when = "once that is fixed" if execution.status == "failed" else "from here"
            self.hint(f"To go on {when}:", "resume")
        return _EXIT_CODES.get(execution.status, 1)

    def hint(self, purpose: str, command: str, *options: str) -> None:
        """Print the command that takes this session up again."""
        words = [*self.store_flags, *options]
        if command != "resume":
            words = [f"--session={self.session_id}", *words]
        elif self.session_id.startswith("-"):
            words = [*words, "--", self.session_id]
        else:
            words = [self.session_id, *words]
        again = "".join(f" (give {flag} again)" for flag in self.options.withheld_flags())
        self.printer.say(purpose.replace(":", f"{again}:"), "dim")
        self.printer.say("  " + shlex.join(["ai-sdk", command, *words]), "bold")


def _answer_to(call: Approval) -> list[str]:
    """A call in doubt is denied, so that pasting the command never runs it."""
    if call.kind == "result":
        return ["--result", f"{call.id}=TEXT"]
    return ["--deny" if call.doubts else "--approve", call.id]


def show_call(console: Console, call: Approval) -> None:
    """Show a call that waits, exactly and in full, since a person decides by what they see."""
    verb = "Approve" if call.kind == "approval" else "Carry out"
    heading = Text.assemble((f"\n{verb} ", "bold yellow"), (_visible(call.tool), "bold"))
    console.print(heading + Text(f"  {_visible(call.message)}".rstrip()), soft_wrap=True)
    for name, value in call.arguments.items():
        console.print(_argument(name, value), soft_wrap=True)
    for doubt in call.doubts:
        console.print(Text(f"  ! {_visible(doubt.reason)}", "yellow"), soft_wrap=True)


def ask(console: Console, calls: Sequence[Approval]) -> Answers:
    answers: Answers = {"approve": {}, "deny": {}, "results": {}}
    for call in calls:
        option, value = (_decision if call.kind == "approval" else _result)(console, call)
        answers[option][call.id] = value
    return answers


def _decision(console: Console, call: Approval) -> tuple[str, Any]:
    shown = call
    while True:
        show_call(console, shown)
        answer = _prompt(console, "Allow? [y/N, e to edit, or say what to do instead] ").strip()
        if answer.lower() in ("y", "yes"):
            return "approve", None if shown == call else shown.arguments
        if answer.lower() not in ("e", "edit"):
            return "deny", "" if answer.lower() in ("n", "no") else answer
        edited = {name: _edited(console, name, value) for name, value in shown.arguments.items()}
        shown = call.model_copy(update={"arguments": edited})


def _edited(console: Console, name: str, value: Any) -> Any:
    """Text is taken as typed, and any other value as JSON."""
    typed = _prompt(console, f"{_visible(name)} [Enter keeps it]: ")
    if typed and not isinstance(value, str):
        with suppress(ValueError):
            return json.loads(typed)
    return typed or value


def _result(console: Console, call: Approval) -> tuple[str, Any]:
    show_call(console, call)
    typed = _prompt(console, "Its result? [Enter refuses the call] ").strip()
    return "results" if typed else "deny", typed


def _prompt(console: Console, question: str) -> str:
    """Ask, after dropping earlier input, so that a stray "y" approves no unseen call."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    console.print(Text(question, "bold yellow"), end="")
    return input()


def _argument(name: str, value: Any) -> Text:
    text = Text(f"  {_visible(name)}: ", "cyan")
    if not isinstance(value, str) or not value.strip() or value != value.strip(" "):
        return Text.assemble(text, _visible(as_json(value)))
    if "\n" not in value:
        return Text.assemble(text, _visible(value))
    lines = [Text.assemble(("\n  │ ", "dim"), _visible(line)) for line in value.split("\n")]
    return Text.assemble(text, *lines)


def _visible(text: str) -> str:
    """Spell out all that would not be seen, zero-width characters and tabs included."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
