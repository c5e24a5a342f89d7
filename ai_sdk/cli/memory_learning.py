"""`ai-sdk memory note`, `notes`, `routines` and `calibration`: what memory has learnt."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from ai_sdk.cli import browsing
from ai_sdk.cli.browsing import Embedder, Json
from ai_sdk.cli.loading import DEFAULT_MEMORY
from ai_sdk.core.bridge import wait
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.text import printable
from ai_sdk.display import words
from ai_sdk.viewer.memories import Memories

if TYPE_CHECKING:
    from ai_sdk.core.routines import Routine
    from ai_sdk.memory import MemoryManager

T = TypeVar("T")

app = typer.Typer()

Place = Annotated[str, typer.Option(metavar="DIR|URL", help="A folder or a memory server.")]
Agent = Annotated[str | None, typer.Option(metavar="ID", help="Only this agent's.")]
Scope = Annotated[str | None, typer.Option(metavar="NAME", help="Only this scope's.")]


@app.command()
def note(
    text: Annotated[str, typer.Argument(help="A fact or a rule.")],
    memory: Place = DEFAULT_MEMORY,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="Whose note it is.")] = None,
    scope: Annotated[str | None, typer.Option(metavar="NAME", help="Its scope.")] = None,
    always: Annotated[bool, typer.Option("--always", help="Show it in every run.")] = False,
    embedder: Embedder = None,
    json: Json = False,
) -> None:
    """Store a note, and print its id."""
    memories = Memories(memory, embedder)
    with memories.manager(_only_agent(memories) if agent is None else agent) as manager:
        id = manager.note(text, scope, always)
    print(browsing.as_json({"id": id}) if json else id)


@app.command()
def notes(
    memory: Place = DEFAULT_MEMORY, agent: Agent = None, scope: Scope = None, json: Json = False
) -> None:
    """List notes, oldest first."""
    found = _of_each(memory, agent, lambda manager: manager.anotes(scope, all_scopes=scope is None))
    data = [{"agent_id": owner} | each.model_dump(mode="json") for owner, each in found]
    rows = [
        [each.id, each.origin, "always" if each.always else "by relevance", owner]
        + [words.line(text, 200) for text in (each.scope or "", each.text)]
        for owner, each in found
    ]
    headings = ("Note", "From", "Shown", "Agent", "Scope", "Text")
    print_found(data if json else None, headings, rows, "No notes were found.")


@app.command()
def routines(
    memory: Place = DEFAULT_MEMORY, agent: Agent = None, scope: Scope = None, json: Json = False
) -> None:
    """Show how each kind of task is done."""

    async def by_scope(manager: MemoryManager) -> list[tuple[str | None, Routine]]:
        scopes = await manager.ascopes() if scope is None else [scope]
        return [(name, routine) for name in scopes for routine in await manager.aroutines(name)]

    found = [(owner, *pair) for owner, pair in _of_each(memory, agent, by_scope)]
    if json:
        data = [{"agent_id": owner, "scope": name} | asdict(each) for owner, name, each in found]
        print(browsing.as_json(data))
    elif found:
        print("\n\n".join(printable(_described(*each)) for each in found))
    else:
        browsing.note("No routines yet. They are learnt from runs that feedback confirmed.")


@app.command()
def calibration(
    memory: Place = DEFAULT_MEMORY, agent: Agent = None, scope: Scope = None, json: Json = False
) -> None:
    """Say what each confidence threshold would have cost, on the runs that have feedback."""
    found = _of_each(
        memory, agent, lambda manager: manager.acalibration(scope, all_scopes=scope is None)
    )
    data = [{"agent_id": owner} | asdict(point) for owner, point in found]
    rows = [
        [
            f"{p.threshold:.2f}",
            f"{p.right_refused:.0%}",
            f"{p.wrong_accepted:.0%}",
            f"{p.runs:,}",
            owner,
        ]
        for owner, p in found
    ]
    if_none = "This needs both kinds of feedback: runs that were right, and runs that were wrong."
    headings = ("Threshold", "Right refused", "Wrong accepted", "Runs", "Agent")
    print_found(data if json else None, headings, rows, if_none)


def print_found(data: object, headings: Sequence[str], rows: list[list[str]], if_none: str) -> None:
    if data is not None:
        print(browsing.as_json(data))
    elif rows:
        browsing.print_table(headings, rows)
    else:
        browsing.note(if_none)


def _of_each(
    place: str, agent: str | None, read: Callable[[MemoryManager], Awaitable[Sequence[T]]]
) -> list[tuple[str, T]]:
    """What `read` gives for each agent's memory, with the agent's id."""

    async def work() -> list[tuple[str, T]]:
        async with Memories(place).managers(agent) as managers:
            return [
                (manager.agent_id, item) for manager in managers for item in await read(manager)
            ]

    return wait(work())


def _only_agent(memories: Memories) -> str:
    memories.check()
    with memories.manager("") as manager:
        known = manager.agent_ids()
    if len(known) != 1:
        names = ", ".join(known) or "none"
        raise ConfigurationError(f"Say whose note it is with --agent. These have memory: {names}.")
    return known[0]


def _described(owner: str, scope: str | None, routine: Routine) -> str:
    place = owner if scope is None else f"{owner}, scope {scope}"
    record = f"{routine.confirmed} confirmed, {routine.failed} failed ({place})"
    withdrawn = routine.withdrawn and f"Withdrawn. {routine.withdrawn}"
    lines = [words.line(routine.example, 200), record, routine.id, withdrawn, routine.describe()]
    return "\n".join(filter(None, lines))
