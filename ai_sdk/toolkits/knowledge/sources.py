"""Which files there are to search."""

import mimetypes
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.text import well_formed
from ai_sdk.toolkits.knowledge.documents import SUFFIXES

StrPath = str | os.PathLike[str]

_MAX_FILES = 50_000
_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "__MACOSX")
_ASSET_TYPES = ("image/", "audio/", "video/", "font/", "text/css", "text/javascript")


@dataclass
class Listing:
    """Files by the name that the model sees, and why others are left out."""

    files: dict[str, Path] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)


class Source:
    """The folders and files that the application named, without the index's own folder."""

    def __init__(self, source: StrPath | Iterable[StrPath], index: Path) -> None:
        is_one = isinstance(source, str | os.PathLike) or not isinstance(source, Iterable)
        given: list[object] = [source] if is_one else [*source]  # type: ignore[misc]
        paths = [Path(item) for item in given if isinstance(item, str | os.PathLike) and item]
        if not paths or len(paths) < len(given):
            raise ConfigurationError(
                f"knowledge_tool needs a folder or a list of files, not {source!r:.80}."
            )
        self._paths = [Path(os.path.abspath(path.expanduser())) for path in paths]
        if not any(map(os.path.exists, self._paths)):
            raise ConfigurationError(f"There is no file or folder {self._paths[0]}.")
        if str(index) in map(os.path.realpath, self._paths):
            raise ConfigurationError("path is where the index is written; give it its own folder.")
        folders = [path if path.is_dir() else path.parent for path in self._paths]
        self._root = Path(os.path.commonpath(folders))
        self._index = index

    def listing(self) -> Listing:
        listing = Listing()
        for path in self._paths:
            for file, reason in self._walk(path) if path.is_dir() else [(path, None)]:
                name = well_formed(file.relative_to(self._root).as_posix())
                if reason:
                    listing.unread[name] = reason
                else:
                    listing.files[name] = file
                if len(listing.files) + len(listing.unread) > _MAX_FILES:
                    raise ConfigurationError(
                        f"{self._root} has more than {_MAX_FILES:,} files; name a smaller folder."
                    )
        listing.unread = {
            name: why for name, why in listing.unread.items() if name not in listing.files
        }
        return listing

    def _walk(self, folder: Path) -> Iterator[tuple[Path, str | None]]:
        """Each file, with the reason if it is left out. Hidden files and assets go unmentioned."""
        inside, errors = folder.resolve(), list[OSError]()
        for parent, folders, files in os.walk(folder, onerror=errors.append):
            folders[:] = sorted(
                name
                for name in folders
                if not _is_hidden(name) and os.path.realpath(Path(parent, name)) != str(self._index)
            )
            links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
            for path in (Path(parent, name) for name in sorted(files) + links):
                if _is_hidden(path.name):
                    continue
                if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(inside):
                    yield path, "it links to a place outside the folder. List it by itself."
                elif path.name.lower().endswith(SUFFIXES):
                    yield path, None
                elif path.name not in links and not _is_asset(path.name):
                    yield path, "it is not named as text, Markdown, HTML or PDF. Save it as one."
        yield from ((Path(error.filename), f"{error.strerror}.") for error in errors)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _SKIPPED_FOLDERS  # ~$ marks Office's locks


def _is_asset(name: str) -> bool:
    return (mimetypes.guess_type(name)[0] or "").startswith(_ASSET_TYPES)
