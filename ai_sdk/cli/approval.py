"""Shows a call that waits, exactly and in full, and asks for its approval or its result."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.text import Text

from ai_sdk.core.execution import Approval
from ai_sdk.core.text import as_json

Answers = dict[str, dict[str, Any]]  # the options of `resume`


def show_call(console: Console, call: Approval) -> None:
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
