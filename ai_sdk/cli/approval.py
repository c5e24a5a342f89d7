"""Shows a call that waits for approval, exactly and in full, and asks about it."""

import json
import sys
from typing import Any

from rich.console import Console
from rich.text import Text

from ai_sdk.core.execution import Approval


def show_call(console: Console, approval: Approval) -> None:
    heading = Text.assemble(("\nApprove ", "bold yellow"), (_visible(approval.tool), "bold"))
    console.print(heading + Text(f"  {_visible(approval.message)}".rstrip()), soft_wrap=True)
    for name, value in approval.arguments.items():
        console.print(_argument(name, value), soft_wrap=True)


def ask(console: Console) -> tuple[bool, str]:
    """Whether the call may run and, if not, what the model is to be told."""
    _discard_typed_input()
    console.print(Text("Allow? [y/N, or say what to do instead] ", "bold yellow"), end="")
    answer = input().strip()
    if answer.lower() in ("y", "yes"):
        return True, ""
    return False, "" if answer.lower() in ("n", "no") else answer


def _discard_typed_input() -> None:
    """A "y" typed or pasted earlier must not approve a call that nobody has seen."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _argument(name: str, value: Any) -> Text:
    text = Text(f"  {_visible(name)}: ", "cyan")
    if not isinstance(value, str) or not value.strip() or value != value.strip(" "):
        return Text.assemble(text, _visible(json.dumps(value, ensure_ascii=False)))
    if "\n" not in value:
        return Text.assemble(text, _visible(value))
    lines = [Text.assemble(("\n  │ ", "dim"), _visible(line)) for line in value.split("\n")]
    return Text.assemble(text, *lines)


def _visible(text: str) -> str:
    """Spell out all that would not be seen, zero-width characters and tabs included."""
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in text)
