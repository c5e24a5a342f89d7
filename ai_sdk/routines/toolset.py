"""What routines need to know of an agent's tools."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ai_sdk.core.messages import ToolSpec
from ai_sdk.routines.cues import FILLERS
from ai_sdk.routines.text import stems
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.run import Run

_QUOTED_OPTION = re.compile(r"""["'`]([\w -]{1,40})["'`]""")


@dataclass(frozen=True, eq=False)
class Toolset:
    """A tool that declares nothing, and whose name tells nothing, is in neither set."""

    specs: Mapping[str, ToolSpec] = field(default_factory=dict)
    reading: frozenset[str] = frozenset()
    writing: frozenset[str] = frozenset()

    @classmethod
    def of(cls, run: Run) -> "Toolset":
        effects = {name: effect_of(tool) for name, tool in run.agent.tools.items()}
        return cls(
            {spec.name: spec for spec in run.prompt.tools},
            frozenset(name for name, effect in effects.items() if effect == "read"),
            frozenset(name for name, effect in effects.items() if effect == "write"),
        )

    def description(self, tool: str) -> str:
        return self.specs[tool].description if tool in self.specs else ""

    def parameters(self, tool: str) -> dict[str, Any]:
        return self.specs[tool].parameters.get("properties", {}) if tool in self.specs else {}

    def options(self, tool: str, argument: str) -> list[str]:
        """The values that a parameter lists, as an enum or in its description."""
        schema = self.parameters(tool).get(argument)
        if not isinstance(schema, dict):
            return []
        options = schema.get("enum") or _QUOTED_OPTION.findall(str(schema.get("description")))
        return [option for option in options if isinstance(option, str)]

    def siblings(self, tool: str) -> list[str]:
        """The tools that only read, and take the same parameters."""
        wanted = self.parameters(tool).keys()
        readers = (name for name in self.specs if name in self.reading)
        return [name for name in readers if self.parameters(name).keys() == wanted]

    def finder(self, tool: str, argument: str) -> str | None:
        """The look-up of one parameter whose name says that it gives such an argument."""
        wanted = stems_of([argument, str(self.parameters(tool).get(argument))]) - FILLERS
        readers = [name for name in self.reading if len(self.parameters(name)) == 1]
        shared = {name: len(wanted.intersection(stems(name))) for name in sorted(readers)}
        return next((name for name in shared if shared[name] == max(2, *shared.values())), None)

    @cached_property
    def words(self) -> frozenset[str]:
        """Those of the tools' and their parameters' names."""
        return stems_of(name for tool in self.specs for name in (tool, *self.parameters(tool)))

    @cached_property
    def action_words(self) -> frozenset[str]:
        """The words that only the names of writes have."""
        return stems_of(self.writing) - stems_of(self.reading)

    @cached_property
    def option_words(self) -> frozenset[str]:
        listed = (self.options(tool, name) for tool in self.specs for name in self.parameters(tool))
        return stems_of(option for options in listed for option in options) - self.action_words


def stems_of(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(stem for text in texts for stem in stems(text))
