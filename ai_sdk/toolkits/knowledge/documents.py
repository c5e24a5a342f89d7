"""A file as passages, each with its place."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ai_sdk.core.errors import ToolError
from ai_sdk.core.text import well_formed
from ai_sdk.toolkits.textfile import MIB, check_regular, open_text, plain_newlines

_MARKDOWN = (".md", ".markdown", ".mdx")
_HTML = (".html", ".htm", ".xhtml")
SUFFIXES = (".txt", ".text", ".rst", ".adoc", ".csv", ".tsv", *_MARKDOWN, *_HTML, ".pdf")

_MAX_TEXT_BYTES = 32 * MIB
_MAX_PDF_BYTES = 512 * MIB
_PASSAGE_BYTES = 800  # about 200 tokens in any script; the default embedder reads 256
_HEADING_CHARS = 100
_HEADING_OR_FENCE = re.compile(r"^ {0,3}(?:(#{1,6})[ \t]++(.++)|(`{3,}+|~{3,}+)[^`\n]*+$)", re.M)
# The splitter takes quadratic time on text with few breaks, so it gets this much at a time.
_BLOCK = re.compile(r".{1,16000}\Z|.{8000,16000}\n\n|.{8000,16000}\n|.{8000,16000} |.{16000}", re.S)
_LINK = re.compile(r"\[([^][]*+)\]\([^()]*+\)")
_pdfium = threading.Lock()  # it is not thread-safe, even for different files


@dataclass(frozen=True, slots=True)
class Passage:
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


def read_document(file: Path, size: int = _PASSAGE_BYTES) -> Contents:
    """Read a file as passages of about `size` bytes."""
    return Contents(read_passages(file, size))


def check_size(file: Path) -> None:
    limit = _MAX_PDF_BYTES if file.suffix.lower() == ".pdf" else _MAX_TEXT_BYTES
    if check_regular(file).st_size > limit:
        raise ToolError(f"it is larger than {limit // MIB} MiB. Split it.")


def read_passages(file: Path, size: int = _PASSAGE_BYTES) -> list[Passage]:
    suffix, title = file.suffix.lower(), well_formed(re.sub(r"[-_]+", " ", file.stem))
    if suffix == ".pdf":
        return [
            Passage(text, f"page {number}", title)
            for number, page in enumerate(_pdf_pages(file), 1)
            for _, text in _split(page, size)
        ]
    text = _html_as_markdown(file) if suffix in _HTML else _text_of(file)
    passages, line, counted = [], 1, 0
    has_headings = suffix in (*_MARKDOWN, *_HTML)
    for start, end, headings in _sections(text) if has_headings else [(0, len(text), "")]:
        for offset, part in _split(text[start:end], size):
            line, counted = line + text.count("\n", counted, start + offset), start + offset
            last = line + part.count("\n")
            lines = f"lines {line}-{last}" if last > line else f"line {line}"
            place = headings if suffix in _HTML else ", ".join(filter(None, (lines, headings)))
            passages.append(Passage(part, place, f"{title}: {headings}".removesuffix(": ")))
    return passages


def _text_of(file: Path) -> str:
    with open_text(file, _MAX_TEXT_BYTES) as stream:
        return stream.read()


def _split(text: str, size: int) -> Iterator[tuple[int, str]]:
    """At paragraphs where they fit, else at lines, sentences or words."""
    from semantic_text_splitter import TextSplitter

    # Steps of a hundred, so that a small edit does not move every cut.
    size = max(round(size * len(text) // max(len(text.encode()), 1), -2), 200)
    splitter = TextSplitter(size, overlap=size // 8)
    for block in _BLOCK.finditer(text):
        for offset, part in splitter.chunk_indices(block[0]):
            yield block.start() + offset, part


def _sections(markdown: str) -> Iterator[tuple[int, int, str]]:
    """Where each section starts and ends, and its headings. An empty one joins its subsection."""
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


def _html_as_markdown(file: Path) -> str:
    from bs4 import BeautifulSoup
    from bs4.dammit import EncodingDetector
    from markdownify import MarkdownConverter

    try:
        html = _text_of(file)
    except ToolError:  # a legacy encoding is never guessed, but a page may name its own
        data = file.read_bytes()
        if not (encoding := EncodingDetector.find_declared_encoding(data, is_html=True)):
            raise
        html = data.decode("cp1252" if encoding == "iso-8859-1" else encoding)  # as browsers do
    with warnings.catch_warnings(action="ignore"):  # about XHTML, and pages that look like a URL
        page = BeautifulSoup(html, "html.parser")
    for hidden in page.select("script, style, template, nav, svg"):
        hidden.extract()
    for anchor in page.select('a[href^="#"]'):  # such as a heading's link to itself
        del anchor["href"]
    converter = MarkdownConverter(
        heading_style="ATX", strip=["img"], escape_underscores=False, escape_asterisks=False
    )
    try:
        text = converter.convert_soup(page)
    except RecursionError:  # hundreds of tags that were never closed
        text = page.get_text("\n")
    return plain_newlines(well_formed(text))


def _pdf_pages(file: Path) -> list[str]:
    import pypdfium2

    pages = []
    with _pdfium, closing(pypdfium2.PdfDocument(file)) as document:
        for page in document:
            with closing(page), closing(page.get_textpage()) as text:
                pages.append(text.get_text_range())
    if not any(map(str.strip, pages)):
        raise ToolError("it has no text, as a scan has none. Run OCR on it first.")
    # PDFium leaves this mark where it joined a word that a hyphen had broken over two lines.
    return [plain_newlines(well_formed(page)).replace("\ufffe", "") for page in pages]
