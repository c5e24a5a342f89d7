"""`ai-sdk runs`: stored runs in the terminal."""

from dataclasses import asdict
from typing import Annotated

import typer
from rich.console import Console

from ai_sdk.cli import browsing
from ai_sdk.cli.browsing import Json, Limit, Output, State
from ai_sdk.cli.loading import DEFAULT_STATE
from ai_sdk.core.bridge import wait
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.display import terminal, words
from ai_sdk.display.endings import STATUSES
from ai_sdk.display.view import RunView
from ai_sdk.viewer.catalog import NOT_COMPLETED, Catalog, Filter, Row

app = typer.Typer(name="runs", help="List, show and export stored runs.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(help="A run's id, or a session's for its latest run.")]
Level = Annotated[float | None, typer.Option(min=0, max=1, metavar="0..1")]


@app.command("list")
def list_runs(
    state: State = DEFAULT_STATE,
    search: Annotated[str, typer.Option(help="Words in the task, agent, scope or id.")] = "",
    agent: Annotated[str | None, typer.Option(help="Only this agent's runs.")] = None,
    status: Annotated[str | None, typer.Option(help=f"A status, or {NOT_COMPLETED}.")] = None,
    min_confidence: Level = None,
    max_confidence: Level = None,
    hours: Annotated[float | None, typer.Option(min=0, help="Only runs this recent.")] = None,
    limit: Limit = 50,
    json: Json = False,
) -> None:
    """List runs, newest first."""
    if status not in (None, NOT_COMPLETED, *STATUSES):
        raise ConfigurationError(f"--status is one of {', '.join(STATUSES)} and {NOT_COMPLETED}.")
    within = None if hours is None else hours * 3600
    with browsing.existing_store(state) as store:
        rows, damaged = wait(Catalog(store).rows())
    rows = Filter(search, agent, status, min_confidence, max_confidence, within).select(rows)
    data = [_row_data(row) for row in rows[:limit]] if json else None
    headings = ("Run", "Status", "Conf.", "Time", "Cost", "Agent", "Task")
    browsing.print_list(data, headings, [*map(_cells, rows[:limit])], "No runs were found.")
    if rows[limit:]:
        browsing.note(f"These are {limit:,} of {len(rows):,} runs; --limit shows more.")
    for session in damaged:
        browsing.note(f"The session {session.id} is left out: {session.error}")


@app.command()
def show(id: Id, state: State = DEFAULT_STATE, json: Json = False) -> None:
    """Show a run's steps, and why it ended."""
    run = _find(id, state)
    if json:
        print(browsing.as_json(_run_data(run)))
    else:
        Console().print(terminal.render_view(run))


@app.command()
def export(id: Id, state: State = DEFAULT_STATE, output: Output = None, json: Json = False) -> None:
    """Write a run as one self-contained HTML page."""
    from ai_sdk.display.html import page_of

    run = _find(id, state)
    browsing.write((browsing.as_json(_run_data(run)) if json else page_of(run)) + "\n", output)


def _find(id: str, state: str) -> RunView:
    with browsing.existing_store(state) as store:
        run = wait(Catalog(store).load(id))
    if run.execution.id != id and run.log and run.log.previous:
        browsing.note("This is the session's latest run; `ai-sdk runs list` has the earlier ones.")
    return run


def _run_data(run: RunView) -> dict[str, object]:
    return run.execution.model_dump() | {
        "status": run.status,
        "error": run.reason or None,
        "children": [_run_data(child) for child in run.children],
    }


def _row_data(row: Row) -> dict[str, object]:
    return asdict(row.run) | {
        "status": row.status,
        "confidence": row.confidence,
        "session_id": row.session.id,
        "scope": row.session.scope,
    }


def _cells(row: Row) -> list[browsing.Cell]:
    return [
        row.run.id,
        terminal.status_text(row.status),
        words.score(row.confidence),
        words.seconds(row.run.duration),
        words.dollars(row.run.usage.cost),
        words.line(row.run.agent_name, 20),
        words.line(row.run.task, 100),
    ]
