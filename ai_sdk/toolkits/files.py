"""The tools that read and change files."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO

from pydantic import Field

from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ToolError
from ai_sdk.core.extras import require
from ai_sdk.core.text import MAX_CHARACTERS
from ai_sdk.toolkits import edits, textfile
from ai_sdk.toolkits.finding import SEARCH_SECONDS, Finder
from ai_sdk.toolkits.output import DEFAULT_OUTPUT, is_for_program, room_for
from ai_sdk.toolkits.textfile import MIB, TextFile, check_hash, file_hash, plain_newlines
from ai_sdk.toolkits.workspace import Workspace
from ai_sdk.tools import Tool, tool

_HASH_LENGTH = 16


def file_tools(
    root: str | os.PathLike[str], *, exclude: Iterable[str | Path] = (), allow: Iterable[str] = ()
) -> list[Tool[..., Any]]:
    """Make the tools `read`, `write`, `edit`, `list_files` and `grep`, confined to `root`.

    They neither show nor touch stored sessions, or the files in which keys are usually kept.

    Args:
        exclude: What else to keep from them: name patterns such as `"*.db"`, and `Path`s.
        allow: Name patterns, such as `".env"`, to open to them although they are private.
    """
    require("toolkits")
    workspace = Workspace(root, exclude, allow)
    files, finder = _Files(workspace), Finder(workspace)
    writing = tool(builtin=True)
    reading = tool(
        side_effect=False, idempotent=True, parallel=True, timeout=3 * SEARCH_SECONDS, builtin=True
    )
    return [
        reading(files.read),
        writing(files.write),
        writing(files.edit),
        reading(finder.list_files),
        reading(finder.grep),
    ]


class _Files:
    """Its methods are the tools `read`, `write` and `edit`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def read(
        self,
        path: str,
        start_line: Annotated[int, Field(ge=1, le=10**9)] = 1,
        end_line: int | None = None,
        max_bytes: Annotated[int, Field(ge=1)] = DEFAULT_OUTPUT,
        expected_hash: str | None = None,
        context: ToolContext[Any] | None = None,
    ) -> str:
        """Read a text file, or some of its lines. Do not use it to search; use grep.

        Called from code, it returns only the text, all of it.

        Args:
            path: The file, relative to the workspace.
            end_line: The last line to show. Lines count from 1.
            expected_hash: Fail if the file no longer has this hash.
        """
        if end_line is not None and end_line < start_line:
            raise ToolError("end_line is before start_line. Leave it out to read to the end.")
        with self._workspace.at(path) as file, textfile.open_text(file) as stream:
            # Hashed first: a change during the read then makes the hash stale, not the text.
            status, digest = file.stat(), file_hash(file)
            check_hash(digest, expected_hash)
            skipped = sum(1 for _ in islice(stream, start_line - 1))
            wanted = None if end_line is None else end_line - skipped
            if is_for_program(context):
                return _whole_lines(stream, wanted)
            limit = min(max_bytes, room_for(context, len(path)))
            content, cut, after = _take_lines(stream, wanted, limit)
        last = skipped + _count_lines(content)
        total = last + after
        if start_line > max(total, 1):
            raise ToolError(f"{path} has only {total} lines. Pass a smaller start_line.")
        shown = f"lines {start_line}-{last} of {total}" if total else "empty, 0 lines"
        modified = datetime.fromtimestamp(status.st_mtime, UTC)
        notes = f"[Line {last} is cut at max_bytes. grep shows any part of it.]" if cut else ""
        if after:
            notes += f"[For the rest, call read with start_line={last + 1}.]"
        return (
            f"[{path}: {shown}, {status.st_size} bytes, modified {modified:%Y-%m-%d %H:%M:%S} UTC, "
            f"hash {digest[:_HASH_LENGTH]}]\n{content}" + ("\n" if cut else "") + notes
        )

    def write(
        self,
        path: str,
        content: str,
        expected_hash: str | None = None,
        create_parents: bool = False,
    ) -> str:
        """Create a file, or replace all of it. Do not use it to change a part; use edit.

        Args:
            path: The file, relative to the workspace.
            expected_hash: The hash from read. Nothing is written if the file has changed since.
            create_parents: Create missing folders.
        """
        if path.endswith("/"):
            raise ToolError("Name a file, not a folder. create_parents=true makes its folders.")
        data = content.encode()
        with self._workspace.at(path) as file:
            if file.exists():
                textfile.check_regular(file)
            elif expected_hash:
                raise ToolError(f"{path} does not exist. To create it, leave out expected_hash.")
            elif create_parents:
                file.parent.mkdir(parents=True, exist_ok=True)
            elif not file.parent.exists():
                raise ToolError(f"The folder of {path} does not exist. Pass create_parents=true.")
            with textfile.exclusive(file):
                old_hash = file_hash(file) if file.exists() else ""
                check_hash(old_hash, expected_hash)
                if old_hash and "\r" not in content:
                    with suppress(ToolError):  # what is not text has no form to keep
                        data = _in_form_of(file, content)
                textfile.save(file, data)
        return f"Wrote {len(data)} bytes to {path}. {_hashes(old_hash, data)}"

    def edit(
        self,
        path: str,
        mode: Literal["replace", "insert", "patch"] = "replace",
        old_text: str | None = None,
        new_text: str | None = None,
        line: int | None = None,
        position: Literal["before", "after"] = "before",
        text: str | None = None,
        patch: str | None = None,
        expected_hash: str | None = None,
    ) -> str:
        """Change part of a text file that you have read. Do not use it for a new file; use write.

        Args:
            path: The file, relative to the workspace.
            mode: replace takes old_text and new_text; insert takes line, position and text;
                patch takes patch.
            old_text: Exact text that occurs once in the file, without line numbers.
            text: The whole lines to insert.
            patch: A unified diff of this file.
            expected_hash: The hash from read. Nothing is changed if the file has changed since.
        """
        modes: dict[str, tuple[Callable[..., int], dict[str, object]]] = {
            "replace": (edits.replace, {"old_text": old_text, "new_text": new_text}),
            "insert": (edits.insert, {"line": line, "position": position, "text": text}),
            "patch": (edits.apply_patch, {"patch": patch}),
        }
        change, arguments = modes[mode]
        if missing := [name for name, value in arguments.items() if value is None]:
            raise ToolError(f"Mode {mode} needs {' and '.join(missing)}. Add that, or change mode.")
        plain = [plain_newlines(it) if isinstance(it, str) else it for it in arguments.values()]
        with self._workspace.at(path) as file:
            textfile.check_regular(file)
            with textfile.exclusive(file):
                document, old_hash = TextFile.load(file), file_hash(file)
                check_hash(old_hash, expected_hash)
                changed_line = change(document, *plain)
                data = document.encode()
                textfile.save(file, data)
        return f"Edited {path} at line {changed_line}. {_hashes(old_hash, data)}"


def _take_lines(stream: TextIO, wanted: int | None, limit: int) -> tuple[str, bool, int]:
    """Return the lines that fit, whether even the first had to be cut, and how many follow."""
    ahead = stream.read(limit + 1)
    content = ahead.encode()[:limit].decode(errors="ignore")
    cut = content != ahead and "\n" not in content
    if cut:
        content = content or ahead[0]
    elif content != ahead:
        content = content[: content.rindex("\n") + 1]
    if wanted is not None and wanted <= content.count("\n"):
        content = "\n".join(content.split("\n")[:wanted]) + "\n"
    newlines, block = 0, ahead
    while following := stream.read(MIB):
        newlines, block = newlines + block.count("\n"), following
    return content, cut, newlines + _count_lines(block) - _count_lines(content)


def _whole_lines(stream: TextIO, wanted: int | None) -> str:
    content, cut, after = _take_lines(stream, wanted, MAX_CHARACTERS)
    if cut or (after and _count_lines(content) != wanted):
        raise ToolError(
            f"A program can read {MAX_CHARACTERS:,} bytes at a time. Pass start_line and end_line."
        )
    return content


def _count_lines(text: str) -> int:
    return text.count("\n") + (text[-1:] not in ("", "\n"))


def _in_form_of(file: Path, content: str) -> bytes:
    """Encode `content` with the file's encoding and line endings, which `read` does not show."""
    old = TextFile.load(file)
    text = old.bom + content.removeprefix(old.bom).replace("\n", old.usual_ending)
    return text.encode(old.encoding)


def _hashes(old_hash: str, data: bytes) -> str:
    new_hash = hashlib.sha256(data).hexdigest()
    return f"Old hash {old_hash[:_HASH_LENGTH] or 'none'}, new hash {new_hash[:_HASH_LENGTH]}."
