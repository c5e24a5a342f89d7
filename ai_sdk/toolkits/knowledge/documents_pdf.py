"""Reads a PDF's pages with PDFium, including what was filled in on a form."""

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw as pdfium

from ai_sdk.core.errors import ToolError
from ai_sdk.core.text import shorten, well_formed
from ai_sdk.toolkits.textfile import plain_newlines

_STAMP_CHARS = 200  # a scanner or a court may print a line of real text on each scanned page
_BUTTONS = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_lock = threading.Lock()  # PDFium is not thread-safe, even for different files

_Insertion = tuple[int, str]  # a text, and the index of the character that it goes before


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


def read_pdf(file: Path) -> tuple[list[str], str]:
    """Return the text of each page, and a sentence on any pages that are scans."""
    pages, scans = [], []
    with _lock, closing(pypdfium2.PdfDocument(file)) as document:
        if document.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
            raise ToolError(
                "it is an XFA form, which only Adobe's reader shows. Print it to a PDF."
            )
        document.init_forms()
        for number, page in enumerate(document, 1):
            with closing(page), closing(page.get_textpage()) as text:
                pages.append(_page_text(page, text, document.formenv))
                if _is_scan(page, pages[-1]):
                    scans.append(str(number))
    if not any(map(str.strip, pages)):
        raise ToolError("it has no text, as a scan has none. Run OCR on it first.")
    which = f"{'pages' if scans[1:] else 'page'} {shorten(', '.join(scans), 200)}"
    unread = f"{which}: a picture without text, such as a scan. Run OCR on it."
    return pages, unread if scans else ""


def _page_text(page: Any, text: Any, form: Any) -> str:
    parts, position, count = [], 0, text.count_chars()
    insertions = sorted([*_superscripts(text), *_entries(page, text, form)], key=lambda it: it[0])
    for index, insertion in [*insertions, (count, "")]:
        if index > position:
            parts.append(text.get_text_range(position, index - position))
        parts.append(insertion)
        position = index
    # PDFium leaves this mark where it joined a word that a hyphen had broken over two lines.
    return plain_newlines(well_formed("".join(parts))).replace("\ufffe", "")


def _is_scan(page: Any, text: str) -> bool:
    if len(text) > _STAMP_CHARS:
        return False
    area = sum(map(_scale, page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE])))
    return bool(area > (page.get_width() * page.get_height() / 2 if text.strip() else 0))


def _scale(item: Any) -> float:
    """Return the area that an object's unit square, which an image fills, has on the page."""
    a, b, c, d, _, _ = item.get_matrix().get()
    return float(abs(a * d - b * c)) * (_scale(item.container) if item.container else 1)


def _characters(text: Any) -> str:
    """Return one character for each of PDFium's indexes, which its running text may not do."""
    handle = text.raw
    return "".join(chr(pdfium.FPDFText_GetUnicode(handle, n)) for n in range(text.count_chars()))


def _superscripts(text: Any) -> Iterator[_Insertion]:
    """Put `^` before a small raised figure that would otherwise join the number before it."""
    characters = _characters(text)
    for index in range(1, len(characters)):
        if characters[index - 1].isdecimal() and characters[index] in "0123456789-\u2212":
            base, box = (_Box(*text.get_charbox(n, loose=True)) for n in (index - 1, index))
            height = base.top - base.bottom
            is_raised = box.bottom > base.bottom + height / 5 and box.left > base.left + height / 5
            if is_raised and box.top - box.bottom < 0.9 * height:
                yield index, "^"


def _entries(page: Any, text: Any, form: Any) -> Iterator[_Insertion]:
    """Put what was typed or ticked where it stands on the page, so that its label is beside it."""
    boxes: dict[int, _Box] = {}
    for number in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation, rect = pdfium.FPDFPage_GetAnnot(page, number), pdfium.FS_RECTF()
        try:
            pdfium.FPDFAnnot_GetRect(annotation, rect)
            name, value, is_button = _entry(annotation, form)
        finally:
            pdfium.FPDFPage_CloseAnnot(annotation)
        if not value:
            continue
        boxes = boxes or {
            index: _Box(*text.get_charbox(index, loose=True))
            for index, character in enumerate(_characters(text))
            if not character.isspace()
        }
        low, high = sorted((rect.bottom, rect.top))
        level = [n for n, box in boxes.items() if low <= (box.bottom + box.top) / 2 <= high]
        before = [n for n in level if boxes[n].left < rect.left]
        above = [
            n for n, box in boxes.items() if box.top > high and rect.left < box.right < rect.right
        ]
        named = f"{name}: {value}" if name else value
        if before:
            yield max(before, key=lambda n: boxes[n].left) + 1, f" {value}"
        elif level and is_button:
            yield min(level, key=lambda n: boxes[n].left), f"{value} "
        elif above:
            yield min(above, key=lambda n: (round(boxes[n].bottom), -n)) + 1, f" [{named}]"
        else:
            yield text.count_chars(), f"\n{named}"


def _entry(annotation: Any, form: Any) -> tuple[str, str, bool]:
    """Return an annotation's name and value, and whether it is a box to tick."""
    if pdfium.FPDFAnnot_GetFlags(annotation) & pdfium.FPDF_ANNOT_FLAG_HIDDEN:
        return "", "", False
    if pdfium.FPDFAnnot_GetSubtype(annotation) == pdfium.FPDF_ANNOT_FREETEXT:
        return "", _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"), False
    field = (form, annotation)
    if not form or (kind := pdfium.FPDFAnnot_GetFormFieldType(*field)) < 0:
        return "", "", False
    name = _string(pdfium.FPDFAnnot_GetFormFieldAlternateName, *field)
    name = name or _string(pdfium.FPDFAnnot_GetFormFieldName, *field)
    if kind in _BUTTONS:
        return name, "[x]" if pdfium.FPDFAnnot_IsChecked(*field) else "[ ]", True
    if pdfium.FPDFAnnot_GetFormFieldFlags(*field) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD:
        return "", "", False
    chosen = [
        _string(pdfium.FPDFAnnot_GetOptionLabel, *field, option)
        for option in range(pdfium.FPDFAnnot_GetOptionCount(*field))
        if pdfium.FPDFAnnot_IsOptionSelected(*field, option)
    ]
    return name, ", ".join(chosen) or _string(pdfium.FPDFAnnot_GetFormFieldValue, *field), False


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's getters, first for the size of its text and then for the text."""
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "replace")
