"""`ai-sdk memory`: what agents remember, in the terminal."""

import json as json_module
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from ai_sdk.cli import browsing
from ai_sdk.cli.browsing import Embedder, Json, Limit, Output
from ai_sdk.core.bridge import wait
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.routines import Routine
from ai_sdk.core.text import printable
from ai_sdk.display import words
from ai_sdk.memory.episode import Episode, from_lines
from ai_sdk.memory.manager import DEFAULT_PATH, MemoryManager
from ai_sdk.memory.notes.note import is_note_id
from ai_sdk.memory.programs import programs_in
from ai_sdk.viewer.memories import Memories

app = typer.Typer(name="memory", help="Browse and manage agents' memory.", no_args_is_help=True)

T = TypeVar("T")
Place = Annotated[str, typer.Option(metavar="DIR|URL", help="A folder or a memory server.")]
Agent = Annotated[str | None, typer.Option(metavar="ID", help="Only this agent's.")]
Scope = Annotated[str | None, typer.Option(metavar="NAME", help="Only this scope's.")]

_HEADINGS = ("Episode", "Outcome", "Verdict", "Agent", "Scope", "Task")
_NO_EPISODES = "No episodes were found."
_MAX_IMPORT_BYTES = 1024**3


@app.command("list")
def list_episodes(
    memory: Place = DEFAULT_PATH,
    agent: Agent = None,
    scope: Scope = None,
    limit: Limit = 50,
    json: Json = False,
) -> None:
    """List episodes, newest first."""
    found = wait(Memories(memory).latest(agent, scope, limit + 1))
    data = [episode.model_dump(mode="json") for episode in found[:limit]]
    browsing.print_list(
        data if json else None, _HEADINGS, [*map(_cells, found[:limit])], _NO_EPISODES
    )
    if found[limit:]:
        browsing.note(f"These are the latest {limit:,}; --limit shows more.")


@app.command()
def search(
    text: Annotated[str, typer.Argument(help="A task, as a user would put it.")],
    memory: Place = DEFAULT_PATH,
    agent: Agent = None,
    scope: Scope = None,
    embedder: Embedder = None,
    limit: Limit = 10,
    json: Json = False,
) -> None:
    """Find the episodes whose tasks come nearest."""
    found = wait(Memories(memory, embedder).search(text, agent, scope, limit))
    data = [
        match.episode.model_dump(mode="json") | {"similarity": match.similarity} for match in found
    ]
    rows = [[words.score(match.similarity), *_cells(match.episode)] for match in found]
    browsing.print_list(data if json else None, ("Match", *_HEADINGS), rows, _NO_EPISODES)


@app.command()
def forget(
    id: Annotated[
        str | None, typer.Argument(help="A run's, session's, note's or routine's id.")
    ] = None,
    memory: Place = DEFAULT_PATH,
    agent: Agent = None,
    scope: Scope = None,
    json: Json = False,
) -> None:
    """Delete a note, a routine's program, or the episodes of a run, a session or a scope."""
    if id is None and scope is None:
        raise ConfigurationError(
            "Say what to forget: a run's, session's or note's id, or a --scope."
        )
    if not (count := wait(Memories(memory).forget(id, agent, scope))):
        message = "No episode or note matches, so nothing was forgotten. See `ai-sdk memory list`."
        raise AgentError(message, code="not_found")
    kind = "note" if id and is_note_id(id) else "episode"
    _report("forgotten", count, json, "routine" if id and id.startswith("routine-") else kind)


@app.command()
def export(
    memory: Place = DEFAULT_PATH,
    agent: Agent = None,
    scope: Scope = None,
    output: Output = None,
    json: Annotated[bool, typer.Option("--json", help="Give one JSON array.")] = False,
) -> None:
    """Write episodes and programs as JSON Lines, with their feedback and standing."""

    async def exported() -> list[str]:
        async with Memories(memory).managers(agent) as managers:
            return [await it.aexport_episodes(scope, all_scopes=scope is None) for it in managers]

    data = [json_module.loads(line) for line in "".join(wait(exported())).split("\n") if line]
    lines = [browsing.as_json(data)] if json else [browsing.as_json(item, None) for item in data]
    browsing.write("".join(f"{line}\n" for line in lines), output)


@app.command("import")
def import_episodes(
    file: Annotated[Path, typer.Argument(help="What `export` wrote.")],
    memory: Place = DEFAULT_PATH,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="Give all to this agent.")] = None,
    embedder: Embedder = None,
    json: Json = False,
) -> None:
    """Store exported episodes. A file with a bad line stores nothing."""
    count = 0
    for owner, lines in _by_agent(_read(file), agent).items():
        with Memories(memory, embedder).manager(owner) as manager:
            count += manager.import_episodes("\n".join(lines))
    _report("imported", count, json)


@app.command()
def note(
    text: Annotated[str, typer.Argument(help="A fact or a rule.")],
    memory: Place = DEFAULT_PATH,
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
    memory: Place = DEFAULT_PATH, agent: Agent = None, scope: Scope = None, json: Json = False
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
    browsing.print_list(data if json else None, headings, rows, "No notes were found.")


@app.command()
def routines(
    memory: Place = DEFAULT_PATH, agent: Agent = None, scope: Scope = None, json: Json = False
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
    memory: Place = DEFAULT_PATH, agent: Agent = None, scope: Scope = None, json: Json = False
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
    browsing.print_list(data if json else None, headings, rows, if_none)


def _read(file: Path) -> str:
    """The file as JSON Lines."""
    if file.stat().st_size > _MAX_IMPORT_BYTES:
        raise ConfigurationError(f"{file} is larger than 1 GiB. Import it in parts.")
    data = file.read_bytes()
    try:
        text = data.decode(json_module.detect_encoding(data))
        if text.lstrip().startswith("["):
            return "\n".join(map(json_module.dumps, json_module.loads(text)))
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(f"{file} is not JSON in UTF-8: {error}.") from None
    return text


def _by_agent(text: str, agent: str | None) -> dict[str, list[str]]:
    from_lines(programs_in(text)[0], "")  # refuses a bad line before any agent's are stored
    groups = defaultdict(list)
    for line in filter(str.strip, text.split("\n")):
        if not (owner := agent or json_module.loads(line).get("agent_id")):
            raise ConfigurationError("An episode has no agent_id. Say whose it is with --agent.")
        groups[owner].append(line)
    return groups


def _cells(episode: Episode) -> list[str]:
    outcome = f"{episode.outcome}, retired" if episode.retired else episode.outcome
    texts = (episode.agent_id, episode.scope or "", episode.task)
    return [episode.id, outcome, episode.verdict, *(words.line(text, 100) for text in texts)]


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


def _report(done: str, count: int, json: bool, kind: str = "episode") -> None:
    print(browsing.as_json({done: count}) if json else f"{words.count(count, kind)} {done}.")
