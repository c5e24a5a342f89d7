"""`ai-sdk audit`: what an agent's checks and judge would have held in recorded conversations."""

import gzip
import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from ai_sdk.agents.audit import Audit, Finding, Recording, audit, read_messages
from ai_sdk.agents.conversations import history_of
from ai_sdk.cli import browsing
from ai_sdk.cli.loading import load_agent
from ai_sdk.core.bridge import wait
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.messages import Message
from ai_sdk.core.text import as_json, printable
from ai_sdk.core.usage import Usage
from ai_sdk.stores import StateStore

app = typer.Typer()

# Where a conversation stands, its messages or why they cannot be had, and its scope.
_Source = tuple[str, Any, str | None]
_PROGRESS_LINES = 20  # where stderr is no terminal


@app.command("audit")
def audit_(
    agent: Annotated[str, typer.Argument(metavar="MODULE:NAME", help="Whose checks and judge.")],
    file: Annotated[
        Path | None,
        typer.Argument(help="JSON Lines or an array of Chat Completions conversations."),
    ] = None,
    state: Annotated[
        str | None, typer.Option(metavar="DIR|DSN", help="Audit this store's sessions instead.")
    ] = None,
    scope: Annotated[
        str | None, typer.Option(help="Whose notes apply to a file; of a store, only its sessions.")
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, help="Conversations at a time.")] = 1,
    as_json: browsing.Json = False,
) -> None:
    """Show what would have been held in conversations that you have logged. No tool runs."""
    if file and state is None:
        sources = [(place, content, scope) for place, content in _in_file(file)]
    elif state is not None and not file:
        with browsing.existing_store(state) as store:
            sources = wait(_in_store(store, scope))
    else:
        raise ConfigurationError("Name either a FILE of conversations or a store, with --state.")
    places = [place for place, _, _ in sources]
    recordings, unreadable = _read(sources)
    if not recordings:
        raise ConfigurationError(f"{file or 'The store'} has no conversation that can be read.")
    result = _play(agent, recordings, concurrency, None if as_json else places)
    for warning in result.warnings:
        browsing.note(warning)
    if as_json:
        report = {"conversations": len(recordings), **asdict(result), "unreadable": unreadable}
        for finding in report["findings"]:
            finding["source"] = places[finding["conversation"]]
        print(browsing.as_json(report))
    else:
        print(_summary(result, len(recordings), len(unreadable)))
    if unreadable or len(result.warnings) > bool(result.undeclared):  # that one is only a hint
        raise typer.Exit(1)


def _in_file(path: Path) -> Iterator[tuple[str, Any]]:
    text = _text_of(path)
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        lines = [(at, line) for at, line in enumerate(text.split("\n"), 1) if line.strip()]
        if lines and lines[0][1].strip() in ("[", "{"):
            raise ConfigurationError(f"{path} is not valid JSON: {error}.") from None
        items = [(f"line {at}", _parsed(line)) for at, line in lines]
    else:
        listed = whole if isinstance(whole, list) else [whole]
        items = [(f"item {at}", item) for at, item in enumerate(listed)]
    if items and all(isinstance(item, dict) and "role" in item for _, item in items):
        yield path.name, [item for _, item in items]  # the file is one conversation
    else:
        yield from items


def _text_of(path: Path) -> str:
    data = path.read_bytes()
    try:
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        return data.decode(json.detect_encoding(data))
    except (UnicodeDecodeError, EOFError, OSError) as error:
        raise ConfigurationError(
            f"{path} cannot be read as UTF-8 or UTF-16 text: {error}."
        ) from None


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        return ValueError(f"it is not valid JSON ({getattr(error, 'msg', 'nested too deeply')})")


async def _in_store(store: StateStore, scope: str | None) -> list[_Source]:
    sources: list[_Source] = []
    for session in await store.alist_sessions(... if scope is None else scope):
        content: list[Message] | ValueError
        try:
            content = await history_of(store, session.id, session.scope)
        except AgentError as error:
            content = ValueError(error.message.rstrip("."))
        if content:
            sources.append((f"session {session.id}", content, session.scope))
    return sources


def _read(sources: list[_Source]) -> tuple[list[Recording], list[dict[str, Any]]]:
    """Return the recordings and the faults. One that cannot be read does not stop the rest."""
    recordings, unreadable = [], []
    for index, (place, content, scope) in enumerate(sources):
        try:
            if isinstance(content, ValueError):
                raise content
            recordings.append(Recording(index, read_messages(content), scope))
        except ValueError as fault:
            browsing.note(f"Conversation {index} ({place}) cannot be read: {fault}.")
            unreadable.append({"conversation": index, "source": place, "reason": str(fault)})
    return recordings, unreadable


def _play(
    reference: str, recordings: list[Recording], concurrency: int, places: list[str] | None
) -> Audit:
    """Show the progress and, with `places`, each finding as it comes, so that a stop loses none."""
    out, total, done, spent = sys.stdout, len(recordings), 0, Usage()
    erase = "\r\x1b[K" if sys.stderr.isatty() else ""

    def on_done(part: Audit) -> None:
        nonlocal done, spent
        done, spent = done + 1, spent + part.usage
        print(erase, end="", file=sys.stderr, flush=True)
        if places:
            for finding in part.findings:
                print(_described(finding, places), file=out, flush=True)
        progress = f"Audited {done:,} of {total:,}" + (f", ${spent.cost:.4f}" if spent.cost else "")
        if erase and done < total:
            print(progress, end="", file=sys.stderr, flush=True)
        elif done == total or done % (total // _PROGRESS_LINES + 1) == 0:
            browsing.note(progress)

    with redirect_stdout(sys.stderr):  # what the application prints must not mix with the report
        agent = load_agent(reference)
        return wait(audit(agent._config, agent._settings, recordings, None, concurrency, on_done))


def _described(finding: Finding, places: list[str]) -> str:
    where = f"Conversation {finding.conversation} ({places[finding.conversation]})"
    arguments = as_json(finding.arguments)
    what = f"{finding.tool} {arguments}" if finding.tool else "the answer"
    return printable(f"{where}, message {finding.message}: {what}\n  {finding.reason}")


def _summary(result: Audit, read: int, unreadable: int) -> str:
    held, usage = sum(finding.tool is not None for finding in result.findings), result.usage
    cost = "" if usage.cost is None else f", ${usage.cost:.4f}"
    return (
        f"Conversations: {read:,}{f', and {unreadable:,} unreadable' if unreadable else ''}\n"
        f"Calls that would be held: {held:,} of {result.calls:,}\n"
        f"Answers that would be sent back: {len(result.findings) - held:,} of {result.answers:,}\n"
        f"The judge's requests: {usage.model_calls:,} ({usage.total_tokens:,} tokens{cost})"
    )
