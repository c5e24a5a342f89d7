"""The tools that find files and text."""

import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ToolError
from ai_sdk.toolkits.output import DEFAULT_OUTPUT, is_for_program
from ai_sdk.toolkits.textfile import open_text
from ai_sdk.toolkits.workspace import CLOSED_FOLDERS, Workspace

SEARCH_SECONDS = 10
_MAX_ENTRIES = 200
_MAX_FOR_PROGRAM = 10_000
_MAX_MATCHES = 100
_MAX_SKIPPED_NAMES = 5
_LINE_WIDTH = 300
_BLOCK = 64 * 1024
_WINDOW = 4 * _BLOCK


class Finder:
    """Its methods are the tools `list_files` and `grep`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def list_files(
        self, path: str = ".", glob: str | None = None, context: ToolContext[Any] | None = None
    ) -> str | list[str]:
        """List the files under a folder. Do not use it to look inside files; use grep or read.

        Called from code, it returns a list.

        Args:
            path: The folder, relative to the workspace.
            glob: Only names like this, such as *.py.
        """
        with self._workspace.at(path) as folder:
            if folder.is_file():
                raise ToolError(f"{path} is a file, not a folder. Use read to see it.")
            entries = map(self._describe, self._workspace.walk(folder, glob))
            if is_for_program(context):
                return sorted(_all_of(entries))
            lines, more = _fit(entries, _MAX_ENTRIES)
        if not lines:
            return f"No file under {path} matches {glob}." if glob else f"{path} is empty."
        notes = ["[There are more. To see them, pass a deeper path or a glob.]"] if more else []
        return "\n".join([*sorted(lines), *notes])

    def grep(
        self,
        pattern: str,
        path: str = ".",
        glob: str | None = None,
        ignore_case: bool = False,
        context: ToolContext[Any] | None = None,
    ) -> str | list[str]:
        """Find text in files, as path:line:text. Do not use it for file names; use list_files.

        Called from code, it returns a list.

        Args:
            pattern: A regular expression, matched within one line.
            path: A file or folder, relative to the workspace.
            glob: Only files named like this, such as *.py.
        """
        search = _Search(pattern, ignore_case)
        with self._workspace.at(path) as place:
            if place.is_dir():
                found = self._search_folder(search, place, glob)
            else:
                found = search.lines(place, self._workspace.name(place))
            as_data = is_for_program(context)
            lines, more = (_all_of(found), False) if as_data else _fit(found, _MAX_MATCHES)
        if search.is_late() and (as_data or not lines):
            raise ToolError(f"The search took over {SEARCH_SECONDS} s. Narrow the path or glob.")
        if as_data:
            return lines
        lines = lines or ["No matches."]
        if more or search.is_late():
            lines.append("[Stopped here. For the rest, narrow the pattern, path or glob.]")
        if skipped := search.skipped:
            names = ", ".join(skipped[:_MAX_SKIPPED_NAMES])
            others = len(skipped) - _MAX_SKIPPED_NAMES
            lines.append(
                f"[Not searched (binary, too large or not UTF-8; read says which): {names}"
                + (f" and {others} more]" if others > 0 else "]")
            )
        return "\n".join(lines)

    def _describe(self, entry: os.DirEntry[str]) -> str:
        name = self._workspace.name(entry.path)
        if entry.is_symlink():
            return f"{name} (link)"
        if entry.is_dir():
            return f"{name}/ (not listed)" if entry.name in CLOSED_FOLDERS else f"{name}/"
        return name

    def _search_folder(self, search: "_Search", folder: Path, glob: str | None) -> Iterator[str]:
        for entry in self._workspace.walk(folder, glob):
            if search.is_late():
                return
            if entry.is_file(follow_symlinks=False):
                name = self._workspace.name(entry.path)
                try:
                    yield from search.lines(Path(entry.path), name)
                except (ToolError, OSError):
                    search.skipped.append(name)


class _Search:
    def __init__(self, pattern: str, ignore_case: bool) -> None:
        self._regex = _compile(pattern, ignore_case)
        self._deadline = time.monotonic() + SEARCH_SECONDS
        self.skipped: list[str] = []

    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def lines(self, file: Path, name: str) -> Iterator[str]:
        """Yield the matching lines. Searching by blocks is many times faster than by lines."""
        with open_text(file) as stream:
            number = 1
            while not self.is_late() and (text := stream.read(_BLOCK) + stream.readline()):
                block, position = text.removesuffix("\n").encode(), 0
                while match := self._next_match(block, position):
                    start = block.rfind(b"\n", 0, match.start()) + 1
                    end = block.find(b"\n", match.start()) % (len(block) + 1)
                    line = number + block.count(b"\n", 0, start)
                    yield f"{name}:{line}:{_around(block[start:end], match.start() - start)}"
                    position = end + 1
                number += block.count(b"\n") + 1

    def _next_match(self, block: bytes, position: int) -> Any:
        """Search in overlapping windows, so that the deadline also holds within a huge line."""
        for start in range(position, len(block) + 1, _WINDOW - _BLOCK):
            if (match := self._regex.search(block, start, start + _WINDOW)) or self.is_late():
                return match
        return None


def _compile(pattern: str, ignore_case: bool) -> Any:
    import re2  # linear in the text whatever the pattern, which `re` is not

    options = re2.Options()
    options.case_sensitive = not ignore_case
    options.never_nl = options.never_capture = True
    options.log_errors = False
    try:
        re2.compile(pattern.encode(), options)  # alone, so that an error quotes only the pattern
        return re2.compile(b"(?m)" + pattern.encode(), options)
    except re2.error as error:
        raise ToolError(
            f"The pattern is not a valid regular expression ({os.fsdecode(error.args[0])[:200]}). "
            "Put a backslash before ( [ { * + ? to find the character itself. "
            "Lookarounds and backreferences are not supported."
        ) from None


def _around(line: bytes, match: int) -> str:
    start = max(0, min(match - _LINE_WIDTH // 3, len(line) - _LINE_WIDTH))
    end = start + _LINE_WIDTH
    part = line[start:end].decode(errors="ignore")
    return ("..." if start else "") + part + ("..." if end < len(line) else "")


def _all_of(lines: Iterator[str]) -> list[str]:
    """Return every line, or fail: a program would not notice that a list was cut short."""
    kept = [*islice(lines, _MAX_FOR_PROGRAM + 1)]
    if len(kept) > _MAX_FOR_PROGRAM:
        raise ToolError(f"There are over {_MAX_FOR_PROGRAM:,} results. Narrow the path or glob.")
    return kept


def _fit(lines: Iterator[str], most: int) -> tuple[list[str], bool]:
    """Return the lines that fit in one result, and whether there are more."""
    kept: list[str] = []
    room = DEFAULT_OUTPUT
    for line in lines:
        room -= len(line) + 1
        if room < 0 or len(kept) == most:
            return kept, True
        kept.append(line)
    return kept, False
