"""An agent's tools, by name."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import ToolSpec
from ai_sdk.tools.decorator import tool
from ai_sdk.tools.definition import Tool
from ai_sdk.tools.signature import name_of

_NAMES_TOOL = re.compile(r"\bTool\[")


class ToolRegistry(Mapping[str, Tool[..., Any]]):
    """A read-only mapping in the order given. Plain functions become tools."""

    def __init__(self, tools: Iterable[Callable[..., Any]] = ()) -> None:
        self._tools: dict[str, Tool[..., Any]] = {}
        problems = []
        for item in tools:
            try:
                self._add(item)
            except ConfigurationError as error:
                problems.append(error.message)
        if problems:
            raise ConfigurationError(" ".join(dict.fromkeys(problems)))
        self._specs = tuple(made.spec for made in self._tools.values())

    def _add(self, item: Callable[..., Any]) -> None:
        if not callable(item):
            advice = " Pass its as_tool()." if hasattr(item, "as_tool") else ""
            if not advice and hasattr(item, "__enter__"):
                advice = " If it holds tools, open it first: `with ... as tools:`."
            raise ConfigurationError(f"{item!r:.80} is neither a Tool nor a function.{advice}")
        if _NAMES_TOOL.search(str(getattr(item, "__annotations__", {}).get("return"))):
            raise ConfigurationError(f"{name_of(item)} makes tools: pass what a call of it gives.")
        made = item if isinstance(item, Tool) else tool(item)
        if made._is_unbound:
            raise ConfigurationError(f"Tool {made.name!r} is a method: take it from an instance.")
        if made.name in self._tools:
            raise ConfigurationError(
                f"Duplicate tool name {made.name!r}: rename one with tool(func, name=...)."
            )
        self._tools[made.name] = made

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        return self._specs

    def __getitem__(self, name: str) -> Tool[..., Any]:
        return self._tools[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)

    def __repr__(self) -> str:
        return f"ToolRegistry({list(self._tools)})"
