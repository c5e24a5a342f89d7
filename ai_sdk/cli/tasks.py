"""`ai-sdk run`, `chat` and `resume`: the commands that give an agent work."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

import typer
from pydantic_core import from_json

from ai_sdk.cli import piped
from ai_sdk.cli.opening import open_terminal
from ai_sdk.cli.options import Options, takes_options
from ai_sdk.cli.terminal import Terminal
from ai_sdk.core.errors import ConfigurationError

app = typer.Typer()

Session = Annotated[str | None, typer.Option(metavar="ID", help="Begin or continue this session.")]
Json = Annotated[bool, typer.Option("--json", help="Print only the execution, as JSON, on stdout.")]


@app.command()
@takes_options
def run(
    options: Options,
    task: Annotated[
        str | None, typer.Argument(help="What the agent is to do. Piped text is added to it.")
    ] = None,
    session: Session = None,
    json: Json = False,
    stdin: Annotated[
        bool | None,
        typer.Option("--stdin/--no-stdin", help="Wait for piped text however long, or read none."),
    ] = None,
) -> None:
    """Run a task, showing each step. Exits with 0 only if the run completed."""
    task = piped.whole_task(task, stdin)
    with open_terminal(options, session, as_json=json) as terminal:
        raise typer.Exit(terminal.execute(task))


@app.command()
@takes_options
def chat(options: Options, session: Session = None) -> None:
    """Talk with an agent, one task a line, in a session that is kept."""
    with open_terminal(options, session) as terminal:
        for line in _typed_lines(terminal) if terminal.can_ask else piped.lines():
            if line in ("/exit", "/quit"):
                break
            code = _take(terminal, line)
            if code and not terminal.can_ask:  # a script's next task may build on this one
                raise typer.Exit(code)
        if terminal.can_ask and terminal.latest_run():
            terminal.hint("\nTo come back:", "chat")


def _typed_lines(terminal: Terminal) -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives input() line editing and history)
    terminal.printer.say("Ctrl-C stops a task. Ctrl-D or /exit leaves.", "dim")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if (run := terminal.latest_run()) and not run.is_finished:
                terminal.printer.say("The last task is unfinished: /resume goes on with it.", "dim")
            yield input("\n> ").strip()


def _take(terminal: Terminal, line: str) -> int:
    if line != "/resume":
        return terminal.execute(line) if line else 0
    if terminal.latest_run():
        return terminal.resume({})
    terminal.printer.say("There is nothing to resume yet.")
    return 1


@app.command()
@takes_options
def resume(
    options: Options,
    session: Annotated[
        str | None,
        typer.Argument(help="A session's id, or its last run's. Else the latest begun here."),
    ] = None,
    approve: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Allow a waiting call. Repeatable.")
    ] = None,
    deny: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Refuse a waiting call. Repeatable.")
    ] = None,
    edit: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=JSON", help="Allow a call with these arguments. Repeatable."),
    ] = None,
    result: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=TEXT", help="Give an external tool's result. Repeatable."),
    ] = None,
    json: Json = False,
) -> None:
    """Go on with a session's last run, with the settings that it had."""
    edited = {id: _arguments(text) for id, text in _by_id(edit, "--edit ID=JSON").items()}
    answers: dict[str, dict[str, Any]] = {
        "approve": dict.fromkeys(approve or ()) | edited,
        "deny": dict.fromkeys(deny or (), ""),
        "results": _by_id(result, "--result ID=TEXT"),
    }
    with open_terminal(options, session, as_json=json, is_new=False) as terminal:
        raise typer.Exit(terminal.resume(answers))


def _by_id(pairs: list[str] | None, form: str) -> dict[str, str]:
    if not all("=" in pair for pair in pairs or ()):
        raise ConfigurationError(f"Write {form}, with the id of the waiting call.")
    return dict(pair.split("=", 1) for pair in pairs or ())


def _arguments(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(arguments := from_json(text), dict):
            return arguments
    raise ConfigurationError(f"--edit takes all the arguments as a JSON object, not {text!r:.80}.")
