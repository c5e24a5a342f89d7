"""A folder that no path leaves."""

import difflib
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import islice, product
from pathlib import Path

from ai_sdk.core.errors import ConfigurationError, ToolError

# Listed but not entered, unless a call's path points into them.
CLOSED_FOLDERS = frozenset({".git", ".venv", ".ai-sdk", "node_modules", "__pycache__"})
_MAX_PATH = 4096
_NAMES_TO_COMPARE = 5000
_MAX_PATTERNS = 64
_CHOICE = re.compile(r"\{([^{},]*,[^{}]*)\}")


class Workspace:
    def __init__(self, root: str | os.PathLike[str], exclude: Iterable[str | Path] = ()) -> None:
        self.root = Path(os.path.realpath(os.path.expanduser(root)))
        if not self.root.is_dir():
            raise ConfigurationError(f"The workspace {root} is not a folder; create it first.")
        items = [exclude] if isinstance(exclude, str | Path) else list(exclude)
        self._excluded_names = [item.casefold() for item in items if isinstance(item, str)]
        self._excluded_paths = [_folded(item.resolve()) for item in items if isinstance(item, Path)]
        if any("/" in name for name in self._excluded_names):
            raise ConfigurationError("In exclude, a string is a name pattern; pass a path as Path.")

    def resolve(self, path: str) -> Path:
        """Where `path` really leads, which need not exist."""
        if "\0" in path or len(path) > _MAX_PATH:
            raise ToolError("That is not a path. Give one such as notes/todo.txt.")
        real = os.path.realpath(self.root / path)
        # realpath stops following links at a loop, so only its fixed point is known to be real.
        if os.path.realpath(real) != real or not Path(real).is_relative_to(self.root):
            raise ToolError(
                f"{path} leads outside the workspace. Give a path relative to its root, "
                "such as one that list_files shows."
            )
        if any(self._is_excluded(place) for place in (real, os.path.abspath(self.root / path))):
            raise ToolError(f"{path} is excluded from these tools. Go on without it.")
        return Path(real)

    @contextmanager
    def at(self, path: str) -> Iterator[Path]:
        """Resolve `path`, and put the system's errors about it into words for the model."""
        try:
            yield self.resolve(path)
        except FileNotFoundError:
            raise ToolError(f"{path} does not exist. {self._near(path)}") from None
        except OSError as error:
            raise ToolError(
                f"Cannot use {path}: {error.strerror}. Try another path, or report this."
            ) from None

    def name(self, path: str | Path) -> str:
        return Path(path).relative_to(self.root).as_posix()

    def walk(self, folder: Path, glob: str | None = None) -> Iterator[os.DirEntry[str]]:
        """All that is under `folder`, shallowest first, without following links."""
        waiting, patterns = deque([_entries(folder)]), _patterns(glob or "")
        while waiting:
            for entry in waiting.popleft():
                if self._is_excluded(entry.path):
                    continue
                if entry.is_dir(follow_symlinks=False) and entry.name not in CLOSED_FOLDERS:
                    waiting.append(_entries_if_allowed(entry.path))
                if not glob or any(_matches(entry, base, patterns) for base in (folder, self.root)):
                    yield entry

    def _is_excluded(self, path: str) -> bool:
        place = _folded(path)
        parts = place.removeprefix(_folded(self.root)).split(os.sep)
        return place.startswith(tuple(self._excluded_paths)) or any(
            fnmatchcase(part, pattern) for part in parts for pattern in self._excluded_names
        )

    def _near(self, path: str) -> str:
        wanted = Path(path).name.lower()
        paths: dict[str, list[str]] = {}
        for entry in islice(self.walk(self.root), _NAMES_TO_COMPARE):
            paths.setdefault(entry.name.lower(), []).append(entry.path)
        names = difflib.get_close_matches(wanted, paths)
        near = [self.name(found) for name in names for found in paths[name]][:5]
        return f"Near names: {', '.join(near)}." if near else "list_files shows what there is."


def _folded(path: str | Path) -> str:
    """A path to compare by prefix, and without case, as macOS and Windows do."""
    return os.path.join(path, "").casefold()


def _entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        ordered = sorted(entries, key=lambda entry: entry.name)
    yield from ordered


def _entries_if_allowed(folder: str) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError):
        yield from _entries(folder)


def _patterns(glob: str) -> set[str]:
    """A glob as `fnmatch` takes it, which knows no {a,b}, nor that ** may be no folder at all."""
    parts = _CHOICE.split(glob.removeprefix("./"))
    choices = product(
        *(part.split(",") if index % 2 else [part] for index, part in enumerate(parts))
    )
    globs = ["".join(choice) for choice in islice(choices, _MAX_PATTERNS + 1)]
    if len(globs) > _MAX_PATTERNS:
        raise ToolError(f"The glob has over {_MAX_PATTERNS} alternatives. Use * for some of them.")
    return {*globs, *(glob.replace("**/", "") for glob in globs)}


def _matches(entry: os.DirEntry[str], base: Path, patterns: set[str]) -> bool:
    relative = entry.path.removeprefix(os.path.join(base, "")).replace(os.sep, "/")
    return any(
        fnmatchcase(text, pattern) for text in (entry.name, relative) for pattern in patterns
    )
