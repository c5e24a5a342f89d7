"""Reads an HTML page as Markdown."""

import re
from itertools import takewhile
from pathlib import Path
from typing import Any

from ai_sdk.core.errors import ToolError
from ai_sdk.toolkits.textfile import plain_newlines, read_text

_CHARSET = re.compile(
    rb"""<(?:meta|\?xml)[^>]{0,200}?(?:charset|encoding) ?= ?["']?([\w-]+)""", re.I
)
_IMAGE = re.compile(r"!\[([^][]*+)\]\([^()]*+\)")
_MAX_SPANNED_CELLS = 200_000


def read_html(file: Path) -> tuple[str, str]:
    """Return the page as Markdown, and a sentence on what could not be read of it, if anything."""
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        sup_symbol="^",  # or a footnote's mark would turn $49 into $491
        sub_symbol="~",
        compact_tables=True,
        hidden_content="reachable",
        inline_data_media="alt_text_only",
        exclude_selectors=["nav", "svg"],
        preprocessing=PreprocessingOptions(enabled=False),  # it would drop forms and side notes
        extract_metadata=False,
        include_document_structure=True,
    )
    page = convert(_decoded(file), options)
    markdown, parts, position = page.content or "", [], 0
    for table in page.tables:
        start = markdown.find(table.markdown, position)
        if start >= 0 and (rows := _explicit_rows(table.grid, table.markdown)):
            parts += [markdown[position:start], rows]
            position = start + len(table.markdown)
    text = _IMAGE.sub(r"\1", "".join(parts) + markdown[position:])
    return plain_newlines(text), " ".join({warning.message for warning in page.warnings})


def _decoded(file: Path) -> str:
    try:
        return read_text(file)
    except ToolError:  # a legacy encoding is never guessed, but a page may name its own
        data = file.read_bytes()
        if not (named := _CHARSET.search(data[:4096])):
            raise
        encoding = named[1].decode().lower()
        return data.decode("cp1252" if encoding == "iso-8859-1" else encoding)  # as browsers do


def _explicit_rows(grid: Any, markdown: str) -> str:
    """Rewrite a table so that each row can be read alone, or return "" if it already can.

    A merged cell is repeated in each place that it covers, and several rows of headings become
    one. This also restores a table that was flattened because it stood inside another.
    """
    spans = sum(cell.row_span * cell.col_span - 1 for cell in grid.cells)
    is_flattened = "| --- |" not in markdown and any(cell.is_header for cell in grid.cells)
    if not (spans or is_flattened) or spans > _MAX_SPANNED_CELLS:
        return ""
    places: list[dict[int, Any]] = [{} for _ in range(grid.rows)]
    for cell in grid.cells:
        column = cell.col  # it does not count the cells that reach down from earlier rows
        while column in places[cell.row]:
            column += 1
        for row in places[cell.row : cell.row + cell.row_span]:
            row.update(dict.fromkeys(range(column, column + cell.col_span), cell))
    columns = range(max(max(row, default=0) for row in places) + 1)
    rows = [[row[n].content if n in row else "" for n in columns] for row in places]
    depth = len([*takewhile(lambda row: all(c.is_header for c in row.values()), places[:-1])]) or 1
    headings = [
        ": ".join(filter(None, dict.fromkeys(row[n] for row in rows[:depth]))) for n in columns
    ]
    lines = [headings, ["---"] * len(columns), *rows[depth:]]
    table = "\n".join(" ".join(f"| {' | '.join(cells)} |".split()) for cells in lines)
    caption = "" if is_flattened else markdown.rpartition("\n\n|")[0]
    return f"{caption}\n\n{table}\n\n"
