"""Confines the paths that a model gives to one folder, and keeps private files from it."""

import difflib
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase, translate
from itertools import islice, product
from pathlib import Path

from ai_sdk.core.errors import ConfigurationError, ToolError

# Listed but not entered, unless a call's path points into them.
CLOSED_FOLDERS = frozenset({".git", ".venv", "node_modules", "__pycache__"})
# Whatever is read goes to the model's provider and into the log, so these need `allow`.
_PRIVATE = (
    *(".ai-sdk", ".env", ".env[._-]*", ".env~", "*.env", ".envrc", ".dev.vars", "secrets.toml"),
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", "id_rsa", "id_ecdsa", "id_ed25519", "*.pem"),
    *("*.key", ".netrc", ".pgpass", ".my.cnf", ".npmrc", ".pypirc", ".git-credentials"),
    ".flaskenv",
)
_TEMPLATES = (".env*example", ".env*sample", ".env*template")
_FIRST_RECORD = re.compile(rb'\{"format":\d+,"type":"')
_MAX_PATH = 4096
_NAMES_TO_COMPARE = 5000
_MAX_PATTERNS = 64
_CHOICE = re.compile(r"\{([^{},]*,[^{}]*)\}")


class Workspace:
    """The folder `root`, without what `exclude` names and without private files."""

    def __init__(
        self,
        root: str | os.PathLike[str],
        exclude: Iterable[str | Path] = (),
        allow: Iterable[str] = (),
    ) -> None:
        self.root = Path(os.path.realpath(os.path.expanduser(root)))
        if not self.root.is_dir():
            raise ConfigurationError(f"The workspace {root} is not a folder; create it first.")
        items = [exclude] if isinstance(exclude, str | Path) else list(exclude)
        names = [item for item in items if isinstance(item, str)]
        if any("/" in name for name in names):
            raise ConfigurationError("In exclude, a string is a name pattern; pass a path as Path.")
        allowed = [allow] if isinstance(allow, str | Path) else list(allow)
        if not all(isinstance(name, str) and "/" not in name for name in allowed):
            raise ConfigurationError('allow takes name patterns such as ".env", and no paths.')
        self._excluded_paths = [_folded(item.resolve()) for item in items if isinstance(item, Path)]
        self._excluded, self._private = _any_of(names), _any_of(_PRIVATE)
        self._allowed = _any_of([*_TEMPLATES, *allowed])

    def _resolve(self, path: str) -> Path:
        """Return where `path` really leads, which need not exist, or refuse it."""
        if "\0" in path or len(path) > _MAX_PATH:
            raise ToolError("That is not a path. Give one such as notes/todo.txt.")
        real = os.path.realpath(self.root / path)
        # realpath stops following links at a loop, so only its fixed point is known to be real.
        if os.path.realpath(real) != real or not Path(real).is_relative_to(self.root):
            raise ToolError(
                f"{path} leads outside the workspace. Give a path relative to its root, "
                "such as one that list_files shows."
            )
        is_excluded = any(map(self._is_excluded, (real, os.path.abspath(self.root / path))))
        if is_excluded or any(map(self._is_closed_session, (real, *map(str, Path(real).parents)))):
            raise ToolError(f"{path} is excluded from these tools. Go on without it.")
        return Path(real)

    @contextmanager
    def at(self, path: str) -> Iterator[Path]:
        """Resolve `path`, and put the system's errors about it into words for the model."""
        try:
            yield self._resolve(path)
        except FileNotFoundError:
            raise ToolError(f"{path} does not exist. {self._near(path)}") from None
        except OSError as error:
            raise ToolError(
                f"Cannot use {path}: {error.strerror}. Try another path, or report this."
            ) from None

    def name(self, path: str | Path) -> str:
        return Path(path).relative_to(self.root).as_posix()

    def walk(self, folder: Path, glob: str | None = None) -> Iterator[os.DirEntry[str]]:
        """Yield all that is under `folder`, shallowest first, without following links."""
        waiting, patterns = deque([_entries(folder)]), _patterns(glob or "")
        while waiting:
            for entry in waiting.popleft():
                is_folder = entry.is_dir(follow_symlinks=False)
                if self._is_excluded(entry.path) or (
                    is_folder and self._is_closed_session(entry.path)
                ):
                    continue
                if is_folder and entry.name not in CLOSED_FOLDERS:
                    waiting.append(_entries_if_allowed(entry.path))
                if not glob or any(_matches(entry, base, patterns) for base in (folder, self.root)):
                    yield entry

    def _is_excluded(self, path: str) -> bool:
        place = _folded(path)
        parts = place.removeprefix(_folded(self.root)).split(os.sep)
        return place.startswith(tuple(self._excluded_paths)) or any(
            self._excluded.match(part)
            or (self._private.match(part) and not self._allowed.match(part))
            for part in parts
        )

    def _is_closed_session(self, folder: str) -> bool:
        """Whether this is a stored session, known by its log since a store may have any name."""
        log = os.path.join(folder, "records.jsonl")
        if not os.path.isfile(log) or not os.access(log, os.R_OK):
            return False
        with open(log, "rb") as stream:
            is_session = bool(_FIRST_RECORD.match(stream.read(32)))
        return is_session and not any(map(self._allowed.match, _folded(folder).split(os.sep)))

    def _near(self, path: str) -> str:
        wanted = Path(path).name.lower()
        paths: dict[str, list[str]] = {}
        for entry in islice(self.walk(self.root), _NAMES_TO_COMPARE):
            paths.setdefault(entry.name.lower(), []).append(entry.path)
        names = difflib.get_close_matches(wanted, paths)
        near = [self.name(found) for name in names for found in paths[name]][:5]
        return f"Near names: {', '.join(near)}." if near else "list_files shows what there is."


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(translate(pattern.casefold()) for pattern in patterns) or "(?!)")


def _folded(path: str | Path) -> str:
    """Make a path comparable by prefix, and without case, as on macOS and Windows."""
    return os.path.join(path, "").casefold()


def _entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        ordered = sorted(entries, key=lambda entry: entry.name)
    yield from ordered


def _entries_if_allowed(folder: str) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError):
        yield from _entries(folder)


def _patterns(glob: str) -> set[str]:
    """Expand a glob for `fnmatch`, which knows neither {a,b} nor that ** may be no folder."""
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
