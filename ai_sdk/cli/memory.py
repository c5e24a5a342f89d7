"""`ai-sdk memory`: what agents remember, in the terminal."""

from __future__ import annotations

import json as json_module
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ai_sdk.cli import browsing, memory_learning
from ai_sdk.cli.browsing import Embedder, Json, Limit, Output
from ai_sdk.cli.loading import DEFAULT_MEMORY
from ai_sdk.cli.memory_learning import Agent, Place, Scope, print_found
from ai_sdk.core.bridge import wait
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.display import words
from ai_sdk.memory.notes.note import is_note_id
from ai_sdk.viewer.memories import Memories

if TYPE_CHECKING:
    from ai_sdk.memory.episode import Episode

app = typer.Typer(name="memory", help="Browse and manage agents' memory.", no_args_is_help=True)
app.add_typer(memory_learning.app)

_HEADINGS = ("Episode", "Outcome", "Verdict", "Agent", "Scope", "Task")
_MAX_IMPORT_BYTES = 1024**3


@app.command("list")
def list_episodes(
    memory: Place = DEFAULT_MEMORY,
    agent: Agent = None,
    scope: Scope = None,
    limit: Limit = 50,
    json: Json = False,
) -> None:
    """List episodes, newest first."""
    found = wait(Memories(memory).latest(agent, scope, limit + 1))
    data = [episode.model_dump(mode="json") for episode in found[:limit]]
    _print(data if json else None, _HEADINGS, [_cells(episode) for episode in found[:limit]])
    if found[limit:]:
        browsing.note(f"These are the latest {limit:,}; --limit shows more.")


@app.command()
def search(
    text: Annotated[str, typer.Argument(help="A task, as a user would put it.")],
    memory: Place = DEFAULT_MEMORY,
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
    _print(data if json else None, ("Match", *_HEADINGS), rows)


@app.command()
def forget(
    id: Annotated[
        str | None, typer.Argument(help="A run's, session's, note's or routine's id.")
    ] = None,
    memory: Place = DEFAULT_MEMORY,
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
    memory: Place = DEFAULT_MEMORY,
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
    memory: Place = DEFAULT_MEMORY,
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
    from ai_sdk.memory.episode import from_lines
    from ai_sdk.memory.programs import programs_in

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


def _print(data: object, headings: tuple[str, ...], rows: list[list[str]]) -> None:
    print_found(data, headings, rows, "No episodes were found.")


def _report(done: str, count: int, json: bool, kind: str = "episode") -> None:
    print(browsing.as_json({done: count}) if json else f"{words.count(count, kind)} {done}.")
