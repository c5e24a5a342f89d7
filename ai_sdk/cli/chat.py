"""`ai-sdk chat`: a conversation."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import typer

from ai_sdk.cli import options
from ai_sdk.core.errors import ConfigurationError

if TYPE_CHECKING:
    from ai_sdk.cli.terminal import Terminal

app = typer.Typer()


@app.command()
def chat(
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    agent: options.Agent = None,
    workspace: options.Workspace = None,
    state: options.State = None,
    session: options.Session = None,
    memory: options.Memory = None,
    interval: options.Interval = None,
    threshold: options.Threshold = None,
    timeout: options.Timeout = None,
) -> None:
    """Talk with an agent, one task a line, in a session that is kept."""
    from ai_sdk.cli.opening import open_terminal
    from ai_sdk.cli.settings import Settings

    settings = Settings(agent, model, base_url, workspace, memory, interval, threshold)
    with open_terminal(settings, state, session, timeout) as terminal:
        if not terminal.can_ask:
            raise typer.Exit(_read_script(terminal))
        _converse(terminal)


def _converse(terminal: Terminal) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives input() line editing and history)
    terminal.printer.say("Ctrl-C stops a task. Ctrl-D or /exit leaves.", "dim")
    while True:
        run = terminal.latest_run()
        if run and not run.is_finished:
            terminal.printer.say("The last task is unfinished: /resume goes on with it.", "dim")
        try:
            line = input("\n> ").strip()
        except (EOFError, KeyboardInterrupt):
            break
        if line in ("/exit", "/quit"):
            break
        _take(terminal, line)
    if run:
        terminal.hint("\nTo come back:", "chat")


def _read_script(terminal: Terminal) -> int:
    """Stop at the first task that does not complete: the next may build on it."""
    for line in _piped_lines():
        if line in ("/exit", "/quit"):
            break
        if code := _take(terminal, line):
            return code
    return 0


def _piped_lines() -> Iterator[str]:
    for number, raw in enumerate(sys.stdin.buffer, 1):
        try:
            yield from map(str.strip, raw.decode("utf-8-sig").splitlines())
        except UnicodeDecodeError:
            raise ConfigurationError(
                f"Line {number} of the input is not UTF-8 text: save it as UTF-8."
            ) from None


def _take(terminal: Terminal, line: str) -> int:
    if line != "/resume":
        return terminal.execute(line) if line else 0
    if terminal.latest_run():
        return terminal.resume({})
    terminal.printer.say("There is nothing to resume yet.")
    return 1
