"""The three ways to edit a text. Each returns the line at which its change begins."""

import json
import re
from dataclasses import dataclass, field
from unicodedata import normalize

from ai_sdk.core.errors import ToolError
from ai_sdk.toolkits.textfile import TextFile

_HUNK_HEADER = re.compile(r"@@(?: -(\d{1,12}))?")
_FILE_HEADER = re.compile(r"^--- .*\n\+\+\+ .*\n(?=@@)", re.M)


def replace(file: TextFile, old_text: str, new_text: str) -> int:
    if not old_text:
        raise ToolError("old_text is empty. To add text, use mode insert.")
    if old_text == new_text:
        raise ToolError("old_text and new_text are the same, so there is nothing to change.")
    start = _only_place(file.text, old_text, "old_text")
    file.splice(start, start + len(old_text), new_text)
    return file.line_at(start)


def insert(file: TextFile, line: int, position: str, text: str) -> int:
    if not text:
        raise ToolError('text is empty. For a blank line, pass "\\n".')
    starts = file.line_starts()
    count = len(starts) - 1
    index = line if position == "after" else line - 1
    if not 0 <= index <= count:
        raise ToolError(
            f"Cannot insert {position} line {line}: the file has {count} lines. "
            f'To append, pass line={count} and position="after".'
        )
    if starts[index] > len(file.text):  # the last line has no ending yet
        file.splice(len(file.text), len(file.text), "\n" + text)
    else:
        file.splice(starts[index], starts[index], text.removesuffix("\n") + "\n")
    return index + 1


def apply_patch(file: TextFile, patch: str) -> int:
    hunks = _parse(patch)
    final_newline = file.text.endswith("\n") or not file.text
    if not final_newline:
        file.splice(len(file.text), len(file.text), "\n")
    text, starts = file.text, file.line_starts()
    placed = sorted(((hunk.locate(text, starts), hunk) for hunk in hunks), key=lambda part: part[0])
    end = len(text)
    for start, hunk in reversed(placed):
        if start + len(hunk.old) > end:
            raise ToolError(f"Hunk {hunk.number} overlaps another. Join the two into one.")
        if hunk.final_newline is not None and start + len(hunk.old) == len(text):
            final_newline = hunk.final_newline
        file.splice(start, start + len(hunk.old), hunk.new)
        end = start
    if not final_newline and file.text:
        file.splice(len(file.text) - 1, len(file.text), "")
    return file.line_at(end)


@dataclass
class _Hunk:
    number: int
    line: int | None
    lines: list[str] = field(default_factory=list)
    final_newline: bool | None = None

    @property
    def old(self) -> str:
        return "".join(line[1:] + "\n" for line in self.lines if line[0] != "+")

    @property
    def new(self) -> str:
        return "".join(line[1:] + "\n" for line in self.lines if line[0] != "-")

    def locate(self, text: str, starts: list[int]) -> int:
        """Find the hunk at its stated line or, since models miscount, in one other place."""
        if self.line is not None:
            index = self.line - 1 if self.old else self.line
            if 0 <= index < len(starts) and text.startswith(self.old, starts[index]):
                return starts[index]
        if not self.old:
            raise ToolError(f"Hunk {self.number} has no place in the file. Add context lines.")
        what = f"The old text of the patch's hunk {self.number}"
        return _only_place(text, self.old, what, whole_lines=True)


def _parse(patch: str) -> list[_Hunk]:
    if len(_FILE_HEADER.findall(patch)) > 1:
        raise ToolError("The patch changes several files. Call edit once for each.")
    hunks: list[_Hunk] = []
    for line in patch.rstrip("\n").split("\n"):
        if header := _HUNK_HEADER.match(line):
            hunks.append(_Hunk(len(hunks) + 1, int(header[1]) if header[1] else None))
        elif not hunks or line == "```":
            continue
        elif line.startswith("\\") and hunks[-1].lines:  # "\ No newline at end of file"
            hunks[-1].final_newline = hunks[-1].lines[-1][0] == "-"
        elif line[:1] in ("", " ", "-", "+"):
            hunks[-1].lines.append(line or " ")
        else:
            raise ToolError(
                f"Each line of a patch's hunk starts with a space, - or +. Mend {line[:80]!r}."
            )
    if all(hunk.old == hunk.new and hunk.final_newline is None for hunk in hunks):
        raise ToolError(
            "The patch changes nothing. Write a unified diff: a line such as @@ -3,2 +3,2 @@, "
            "then lines that start with a space (keep), - (remove) or + (add)."
        )
    return hunks


def _only_place(text: str, wanted: str, what: str, *, whole_lines: bool = False) -> int:
    anchor = "\n" if whole_lines else ""
    haystack, needle = anchor + text, anchor + wanted
    places = [haystack.find(needle)]
    if places[0] < 0:
        raise ToolError(f"{what} was not found, so nothing changed. {_hint(text, wanted)}")
    while len(places) <= 5 and (place := haystack.find(needle, places[-1] + 1)) >= 0:
        places.append(place)
    if len(places) > 1:
        lines = ", ".join(str(text.count("\n", 0, place) + 1) for place in places[:5])
        raise ToolError(
            f"{what} is ambiguous: it matches more than once (lines {lines}"
            f"{', ...' if len(places) > 5 else ''}), so nothing changed. Include more of the "
            "lines around it."
        )
    return places[0]


def _hint(text: str, wanted: str) -> str:
    # NFKC makes alike what a model cannot tell apart: no-break spaces, separate accents.
    folded, first = normalize("NFKC", text), wanted.strip().partition("\n")[0].strip()
    place = folded.find(normalize("NFKC", first)) if first else -1
    if place < 0:
        return "Read the file and copy the text exactly, without line numbers."
    line = folded.count("\n", 0, place)
    shown = "\n".join(text.split("\n")[line : line + wanted.count("\n") + 1])[:1000]
    if normalize("NFKC", shown) != shown:
        return (
            f"From line {line + 1} the file has characters that look like others. Copy them with "
            f"these JSON escapes:\n{json.dumps(shown)}"
        )
    return f"Copy it exactly, spaces included. From line {line + 1} the file has:\n{shown}"
