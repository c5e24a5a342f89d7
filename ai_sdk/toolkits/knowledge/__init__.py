"""The tool that searches documents."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ConfigurationError, ToolError
from ai_sdk.core.extras import require
from ai_sdk.core.text import printable
from ai_sdk.toolkits.knowledge.sources import Source, StrPath
from ai_sdk.tools import Tool, tool

_RESULTS = 5
_FILES_NAMED = 10
_MAX_QUERY_CHARS = 2000


def knowledge_tool(
    source: StrPath | Iterable[StrPath],
    *,
    path: StrPath | None = None,
    embedder: str | Callable[[list[str]], Any] | None = None,
) -> Tool[..., Any]:
    """Index text, Markdown, HTML and PDF files, and give the tool `search_knowledge`.

    Only what has changed is indexed, now and before each search. A file that cannot be read is
    named in a warning.

    Args:
        source: A folder, a file, or a list of them.
        path: The folder for the index; by default `.ai-sdk/knowledge`.
        embedder: A sentence-transformers model's name, or a function from texts to vectors.
    """
    require("knowledge")
    from ai_sdk.toolkits.knowledge.library import Library
    from ai_sdk.toolkits.knowledge.ranking import absent_codes, best_passages

    if not (embedder is None or isinstance(embedder, str) or callable(embedder)):
        raise ConfigurationError(f"embedder is a model's name or a function, not {embedder!r:.80}.")
    if not isinstance(path, str | os.PathLike | None) or "://" in str(path):
        raise ConfigurationError(f"path must name a folder for the index, not {path!r:.80}.")
    folder = Path(path or ".ai-sdk/knowledge").expanduser().resolve()
    library = Library(Source(source, folder), folder, embedder)
    for name, reason in library.refreshed(_print_progress).unread.items():
        warnings.warn(printable(f"Cannot read {name}: {reason}"), stacklevel=2)

    @tool(side_effect=False, idempotent=True, parallel=True)
    def search_knowledge(query: str, context: ToolContext[Any] | None = None) -> str:
        """Search the documents. It gives the best passages, each with its file and place.

        Args:
            query: A question, some keywords or an exact code, in the documents' language.
        """
        query = " ".join(query[:_MAX_QUERY_CHARS].split())
        if not query:
            raise ToolError("The query is empty. Say what to look for.")
        shelf = library.refreshed(context.report if context else _print_progress)
        if not shelf.passages:
            raise ToolError(f"There are no documents to search. {_unread(shelf.unread)}".strip())
        found = best_passages(query, shelf, _RESULTS)
        parts = [f"[{', '.join(filter(None, (name, p.place)))}]\n{p.text}" for name, p in found]
        if not found:
            parts = ["No results. Try other words."]
        elif codes := absent_codes(query, shelf):
            parts.insert(0, f"No passage has {' or '.join(codes)}. These are the nearest:")
        return "\n\n".join(filter(None, [*parts, _unread(shelf.unread)]))

    return search_knowledge


def _unread(unread: dict[str, str]) -> str:
    names = ", ".join([*unread][:_FILES_NAMED]) + (" and more" * (len(unread) > _FILES_NAMED))
    return names and f"(Not searched, as all or part of them cannot be read: {names}.)"


def _print_progress(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
