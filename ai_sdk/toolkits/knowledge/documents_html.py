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
_OPEN_ROWSPAN = re.compile(r"""(<t[dh]\s[^<>]*?\browspan\s*=\s*["']?)0\b""", re.I)
_BEFORE_FIGURE = re.compile(r"<(span|small|font|i|b|em)\b([^<>]*+)>(?=[-\u2212]?\d)", re.I)
_CLASSES = re.compile(r"""\bclass\s*=\s*("[^"]*|'[^']*|\S*)""", re.I)
_CLASS_RULE = re.compile(r"\.([\w-]++)\s*+\{([^{}]*+)\}")
_RAISED_STYLE = re.compile(r"vertical-align\s*:\s*(super|top|text-top)", re.I)
_RAISED_CLASSES = {"sup", "super", "superscript", "footnote"}  # their style sheet may be elsewhere
_MAX_SPANNED_CELLS = 200_000


def read_html(file: Path) -> tuple[str, str]:
    """Return the page as Markdown, and a sentence on what could not be read of it, if anything."""
    return to_markdown(_decoded(file))


def to_markdown(html: str) -> tuple[str, str]:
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
    # A rowspan of 0 reaches to the end, but the converter takes it for 1.
    page = convert(_OPEN_ROWSPAN.sub(r"\g<1>65534", _with_raised_figures(html)), options)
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


def _with_raised_figures(html: str) -> str:
    """Put `^` before a figure that a style sets apart, as the converter does only for `<sup>`."""
    rules = _CLASS_RULE.findall(html)
    raised = _RAISED_CLASSES | {name for name, style in rules if _RAISED_STYLE.search(style)}

    def marked(tag: re.Match[str]) -> str:
        classes = re.findall(r"[\w-]+", " ".join(_CLASSES.findall(tag[2])))
        is_cents = tag[1].lower() == "small" and html[tag.start() - 1].isdigit()
        if is_cents or _RAISED_STYLE.search(tag[2]) or raised.intersection(classes):
            return f"{tag[0]}^"
        return tag[0]

    return _BEFORE_FIGURE.sub(marked, html)


def _explicit_rows(grid: Any, markdown: str) -> str:
    """Rewrite a table so that each row can be read alone, or return "" if it already can.

    A merged cell is repeated in each place that it covers, and several rows of headings become
    one. This also restores a table that was flattened because it stood inside another.
    """
    spans = sum(min(cell.row_span, grid.rows - cell.row) * cell.col_span - 1 for cell in grid.cells)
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
    depth = _heading_rows(places[:-1])
    headings = [
        ": ".join(filter(None, dict.fromkeys(row[n] for row in rows[:depth]))) for n in columns
    ]
    lines = [headings, ["---"] * len(columns), *rows[depth:]]
    table = "\n".join(" ".join(f"| {' | '.join(cells)} |".split()) for cells in lines)
    caption = "" if is_flattened else markdown.rpartition("\n\n|")[0]
    return f"{caption}\n\n{table}\n\n"


def _heading_rows(rows: list[dict[int, Any]]) -> int:
    """Count the rows of headings. The first row below any title is one, even without `<th>`."""
    titles = takewhile(lambda row: len(row) > 1 and row.get(0) is row[max(row)], rows)
    marked = takewhile(lambda row: all(it.is_header or not it.content for it in row.values()), rows)
    return max(min(len([*titles]) + 1, len(rows)), len([*marked]), 1)
