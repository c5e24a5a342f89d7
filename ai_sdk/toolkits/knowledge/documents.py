"""Reads a document as passages, each with its place in the file."""

import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ai_sdk.core.errors import ToolError
from ai_sdk.core.text import shorten, well_formed
from ai_sdk.toolkits.knowledge.documents_html import read_html, to_markdown
from ai_sdk.toolkits.textfile import MAX_WHOLE_SIZE, MIB, check_regular, read_text

_MARKDOWN = (".md", ".markdown", ".mdx")
_HTML = (".html", ".htm", ".xhtml")
_CSV = (".csv", ".tsv")
SUFFIXES = (".txt", ".text", ".rst", ".adoc", *_CSV, *_MARKDOWN, *_HTML, ".pdf")

_MAX_PDF_BYTES = 512 * MIB
_PASSAGE_BYTES = 800  # about 200 tokens in any script; the default embedder reads 256
_HEADING_CHARS = 100
_HEADING_OR_FENCE = re.compile(r"^ {0,3}(?:(#{1,6})[ \t]++(.++)|(`{3,}+|~{3,}+)[^`\n]*+$)", re.M)
# The splitter takes quadratic time on text with few breaks, so it gets this much at a time.
_BLOCK = re.compile(r".{1,16000}\Z|.{8000,16000}\n\n|.{8000,16000}\n|.{8000,16000} |.{16000}", re.S)
_LINK = re.compile(r"\[([^][]*+)\]\([^()]*+\)")
_TABLE = re.compile(r"^(.*+\n(?=.*\|)[ >|:]*+-[ \t|:-]*+\n)(?:(?=.*\|).++\n?)++", re.M)
_FENCE_OR_HTML_TABLE = re.compile(
    r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|^ {0,3}<table\b.*?(?:(</table>)|\Z)", re.M | re.S | re.I
)
_TABLE_ROW = re.compile(r".++\n?")
_CSV_ROW = re.compile(r'(?:"[^"]*+"|[^"\n]++|")++\n?')  # a quoted cell may have several lines
_ROWS_TO_SAMPLE = 50
_MAX_HEADER_CHARS = 2000

_Part = tuple[int, str, str]  # an offset, the table headings to put first, and the text from there


@dataclass(frozen=True, slots=True)
class Passage:
    """A part of a document that a search can return."""

    text: str
    place: str
    subject: str  # the file's name and the headings above it, which the text seldom repeats

    @property
    def searched(self) -> str:
        return f"{self.subject}\n{self.text}"


@dataclass(frozen=True)
class Contents:
    """What a file holds. `unread` says which part of it could not be read, if any."""

    passages: list[Passage]
    unread: str = ""


def check_size(file: Path) -> None:
    """Refuse a file that is too large to read, before any time is spent on it."""
    limit = _MAX_PDF_BYTES if file.suffix.lower() == ".pdf" else MAX_WHOLE_SIZE
    if check_regular(file).st_size > limit:
        raise ToolError(f"it is larger than {limit // MIB} MiB. Split it.")


def read_document(file: Path) -> Contents:
    """Read a file as passages of about `_PASSAGE_BYTES`."""
    suffix, title = file.suffix.lower(), well_formed(re.sub(r"[-_]+", " ", file.stem))
    if suffix == ".pdf":
        from ai_sdk.toolkits.knowledge.documents_pdf import read_pdf

        pages, unread = read_pdf(file)
        parts = ((n, text) for n, page in enumerate(pages, 1) for *_, text in _split(page))
        return Contents([Passage(text, f"page {n}", title) for n, text in parts], unread)
    text, unread = read_html(file) if suffix in _HTML else (read_text(file), "")
    split = _split_csv if suffix in _CSV else _split_around_tables
    split = _split_markdown if suffix in _MARKDOWN else split
    passages, line, counted = [], 1, 0
    has_headings = suffix in (*_MARKDOWN, *_HTML)
    for start, end, headings in _sections(text) if has_headings else [(0, len(text), "")]:
        for offset, header, part in split(text[start:end]):
            line, counted = line + text.count("\n", counted, start + offset), start + offset
            last = line + part.count("\n")
            lines = f"lines {line}-{last}" if last > line else f"line {line}"
            place = headings if suffix in _HTML else ", ".join(filter(None, (lines, headings)))
            subject = f"{title}: {headings}".removesuffix(": ")
            passages.append(Passage(header + part, place, subject))
    return Contents(passages, unread)


def _split_markdown(text: str) -> Iterator[_Part]:
    """Read an HTML table as a page's is. Its passages are placed at the table's first line."""
    position = 0
    for block in _FENCE_OR_HTML_TABLE.finditer(text):
        table, unread = to_markdown(block[0]) if block[2] else ("", "")
        if table and not unread:
            yield from _split_around_tables(text[position : block.start()], position)
            for _, header, part in _split_around_tables(table):
                yield block.start(), header + part, ""
            position = block.end()
    yield from _split_around_tables(text[position:], position)


def _split_around_tables(text: str, start: int = 0) -> Iterator[_Part]:
    """Split a long Markdown table by rows. A short one stays with the text around it."""
    position = 0
    for table in _TABLE.finditer(text):
        if len(table[0].encode()) > _PASSAGE_BYTES * 3 // 4:
            yield from _split(text[position : table.start()], start + position)
            rows = _TABLE_ROW.finditer(text, *table.span())
            for offset, header, part in _split_rows([*rows], table[1], table.end(1)):
                yield start + offset, header, part
            position = table.end()
    yield from _split(text[position:], start + position)


def _split_csv(text: str) -> Iterator[_Part]:
    """Split by rows. The headings are the first row of the usual width, and any title above."""
    if not (rows := [*_CSV_ROW.finditer(text)]):
        return
    sample = [re.sub(r'"[^"]+"', "x", row[0]) for row in rows[:_ROWS_TO_SAMPLE]]
    mark = max("\t;|,", key=lambda mark: _regularity([row.count(mark) for row in sample]))
    widths = [row.rstrip(f'{mark}" \n').count(mark) for row in sample]
    last = next(n for n, width in enumerate(widths) if width >= statistics.median_low(widths))
    header = "".join(row[0] for row in rows[: last + 1] if row[0].strip('\t;|," \n'))
    header = header if len(header) < _PASSAGE_BYTES // 2 else rows[last][0]
    yield from _split_rows(rows, header, rows[last].end())


def _regularity(counts: list[int]) -> int:
    """Count the rows that have a mark as often as most do. A delimiter is in the headings too."""
    usual = statistics.median_low(counts)
    return counts.count(usual) if usual else 0


def _split_rows(rows: list[re.Match[str]], header: str, body: int) -> Iterator[_Part]:
    """Group whole rows, and give `header` to each group that begins at `body` or later."""
    header = shorten(header, _MAX_HEADER_CHARS)
    room = max(_PASSAGE_BYTES - len(header.encode()), _PASSAGE_BYTES // 2)
    text, start, used = rows[0].string, rows[0].start(), 0
    for row, following in zip(rows, [*rows[1:], None], strict=True):
        if row.start() >= body:
            used += len(row[0].encode())
        if following and (not used or used + len(following[0].encode()) <= room):
            continue
        group = text[start : row.end()].rstrip("\n")
        is_long = len(group) > 2 * _PASSAGE_BYTES
        parts = _split(group, start, room) if is_long else [(start, "", group)]
        for offset, _, part in parts:
            if part.strip():
                yield offset, header if offset >= body else "", part
        start, used = following.start() if following else 0, 0


def _split(text: str, start: int = 0, size: int = _PASSAGE_BYTES) -> Iterator[_Part]:
    """Split at paragraphs where they fit, else at lines, sentences or words."""
    from semantic_text_splitter import TextSplitter

    # Steps of a hundred, so that a small edit does not move every cut.
    size = max(round(size * len(text) // max(len(text.encode()), 1), -2), 200)
    splitter = TextSplitter(size, overlap=size // 8)
    for block in _BLOCK.finditer(text):
        for offset, part in splitter.chunk_indices(block[0]):
            yield start + block.start() + offset, "", part


def _sections(markdown: str) -> Iterator[tuple[int, int, str]]:
    """Yield each section's start, end and headings. An empty one joins its subsection."""
    trail: dict[int, str] = {}
    start, body, fence = 0, 0, ""
    for mark in _HEADING_OR_FENCE.finditer(markdown):
        if mark[3] and (not fence or mark[3].startswith(fence)):
            fence = "" if fence else mark[3]
        elif mark[1] and not fence:
            level = len(mark[1])
            if markdown[body : mark.start()].strip() or level <= max(trail, default=0):
                yield start, mark.start(), " > ".join(trail.values())
                start = mark.start()
            trail = {above: title for above, title in trail.items() if above < level}
            trail[level] = _LINK.sub(r"\1", mark[2]).strip(" \t#¶")[:_HEADING_CHARS]
            body = mark.end()
    yield start, len(markdown), " > ".join(trail.values())
