"""What `runs`, `memory` and `ui` share: their options, and how they print."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from ai_sdk.cli.loading import open_store
from ai_sdk.core.errors import AgentError
from ai_sdk.core.text import printable
from ai_sdk.display import words
from ai_sdk.display.terminal import text
from ai_sdk.stores import JsonlStateStore, StateStore

Cell = str | Text

State = Annotated[str, typer.Option(metavar="DIR|DSN", help="A folder or a PostgreSQL address.")]
Embedder = Annotated[
    str | None, typer.Option(metavar="NAME", help="The memory's embedder, if not the default.")
]
Limit = Annotated[int, typer.Option(min=1, metavar="N", help="Show at most this many.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Else standard output.")
]
Json = Annotated[bool, typer.Option("--json", help="Give JSON.")]


@contextmanager
def existing_store(place: str) -> Iterator[StateStore]:
    with closing(open_store(place)) as store:
        if isinstance(store, JsonlStateStore) and not store.path.is_dir():
            message = f"There is no folder {place}. Name the one with your runs with --state."
            raise AgentError(message, code="not_found")
        yield store


def as_json(data: object, indent: int | None = 2) -> str:
    """Write JSON in ASCII, so that no control character is left in it."""
    return json.dumps(data, indent=indent, default=words.plain)


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def write(content: str, output: Path | None) -> None:
    if output:
        output.write_bytes(content.encode())
        note(f"Wrote {output}.")
    else:
        sys.stdout.buffer.write(content.encode())


def print_list(
    data: object, headings: Sequence[str], rows: Sequence[Sequence[Cell]], if_none: str
) -> None:
    """Print `data` as JSON or, if it is `None`, the rows as a table."""
    if data is not None:
        print(as_json(data))
    elif rows:
        _print_table(headings, rows)
    else:
        note(if_none)


def _print_table(headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    """Print each row as one line, which a terminal cuts at the end so that ids can be copied."""
    table = [[Text(it, "bold") for it in headings]]
    table += [[text(it) if isinstance(it, str) else it for it in row] for row in rows]
    for column in list(zip(*table, strict=True))[:-1]:
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("left", width)
    console = Console()
    for row in table:
        line = Text("  ").join(row)
        if console.is_terminal:
            line.truncate(console.width, overflow="ellipsis")
        console.print(line, soft_wrap=True)
