"""Agent Skills (https://agentskills.io): instructions that a model loads when a task needs them."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ai_sdk.core.bridge import call
from ai_sdk.core.context import RunContext, ToolContext
from ai_sdk.core.errors import ConfigurationError, ToolError
from ai_sdk.core.extras import require
from ai_sdk.runtime.config import SystemPrompt
from ai_sdk.toolkits.output import room_for
from ai_sdk.toolkits.textfile import read_text
from ai_sdk.toolkits.workspace import Workspace
from ai_sdk.tools import Tool, tool

_FILE = "SKILL.md"
_MAX_DEPTH = 4
_MAX_NAME = 64
_MAX_DESCRIPTION = 1024
_MAX_LISTED_FILES = 100
_NAME = re.compile(r"[^\W_]+(-[^\W_]+)*")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)
_UNQUOTED_COLON = re.compile(r"^([\w-]+): +([^\s'\"|>].*: .*)$", re.M)
_INTRODUCTION = (
    "These skills hold instructions for particular tasks. When a task fits a skill's description, "
    "call load_skill with its name before you begin, and follow what it says."
)


@dataclass(frozen=True)
class _Skill:
    name: str
    description: str
    body: str
    folder: Path
    is_offered: bool


class Skills:
    """The skills in some folders, as a list for the system prompt and the tool `load_skill`.

    Each folder is a skill or holds skills. Of two with the same name, the first is used.
    """

    def __init__(self, folders: Iterable[str | os.PathLike[str]]) -> None:
        require("toolkits")
        skills: dict[str, _Skill] = {}
        for skill in (skill for folder in folders for skill in _skills_in(folder)):
            if (first := skills.setdefault(skill.name, skill)).folder != skill.folder:
                warnings.warn(f"The skill {first.folder} hides {skill.folder}.", stacklevel=1)
        self._skills = {name: skill for name, skill in skills.items() if skill.is_offered}
        if not self._skills:
            raise ConfigurationError("Each of the skills sets disable-model-invocation.")

    def listed_after(self, prompt: str | SystemPrompt) -> str | SystemPrompt:
        """Return the system prompt, followed by each skill's name and description."""
        entries = (f"- {skill.name}: {skill.description}" for skill in self._skills.values())
        listing = "\n".join([_INTRODUCTION, *entries])
        if not callable(prompt):
            return f"{prompt}\n\n{listing}".lstrip()

        async def write(context: RunContext[Any]) -> Any:
            own = await call(prompt, context)
            return self.listed_after(own) if isinstance(own, str) else own  # the run refuses it

        return write

    def tool(self) -> Tool[..., Any]:
        """Make the tool `load_skill`."""
        return tool(self.load_skill, side_effect=False, idempotent=True, parallel=True)

    def load_skill(
        self,
        name: str,
        file: str | None = None,
        part: Annotated[int, Field(ge=1)] = 1,
        context: ToolContext[Any] | None = None,
    ) -> str:
        """Get a skill's instructions, or a text file that they refer to.

        Args:
            name: The skill's name.
            file: A path inside the skill, such as references/forms.md.
            part: Which part to get, if a result said that there are more.
        """
        if not (skill := self._skills.get(name)):
            raise ToolError(
                f"There is no skill {name!r:.80}. There are: {', '.join(self._skills)}."
            )
        workspace = Workspace(skill.folder)
        if file:
            with workspace.at(file) as path:
                text = read_text(path)
        else:
            found = (workspace.name(it.path) for it in workspace.walk(skill.folder) if it.is_file())
            others = [*islice((path for path in found if path != _FILE), _MAX_LISTED_FILES)]
            text = skill.body
            if others:
                text += f"\n\n[Its other files, in {skill.folder}: {', '.join(others)}]"
        size = room_for(context)
        shown = text[(part - 1) * size : part * size]
        if len(text) > part * size:
            return f"{shown}\n[For the rest, call load_skill with part={part + 1}.]"
        return shown or "(no text)"


def _skills_in(given: object) -> list[_Skill]:
    """Read a folder's skills. A faulty one is a warning, or an error if none is usable."""
    if not isinstance(given, str | os.PathLike) or not Path(given).expanduser().is_dir():
        raise ConfigurationError(f"with_skills takes folders, and {given!r:.200} is none.")
    skills, faults = [], []
    for folder in _skill_folders(Path(given).expanduser().resolve(), _MAX_DEPTH):
        try:
            skills.append(_read_skill(folder))
        except (ValueError, OSError, ToolError) as error:
            faults.append(f"Cannot use {folder / _FILE}: {error}")
    if not skills:
        raise ConfigurationError(" ".join(faults) or f"There is no {_FILE} in or under {given}.")
    for fault in faults:
        warnings.warn(fault, stacklevel=1)
    return skills


def _skill_folders(folder: Path, depth: int) -> Iterator[Path]:
    if (folder / _FILE).exists():
        yield folder.resolve()
    elif depth:
        for inner in sorted(folder.iterdir()):
            if inner.is_dir() and not inner.name.startswith(".") and inner.name != "node_modules":
                yield from _skill_folders(inner, depth - 1)


def _read_skill(folder: Path) -> _Skill:
    text = read_text(folder / _FILE)
    if not (front := _FRONT_MATTER.match(text)):
        raise ValueError("it must begin with its name and description between two lines of ---.")
    fields = _parse_yaml(front[1])
    name, description = (_required(fields, key) for key in ("name", "description"))
    if not (_NAME.fullmatch(name) and name == name.lower() == folder.name[:_MAX_NAME]):
        rule = f"its folder's name, in up to {_MAX_NAME} lower-case letters, digits and hyphens"
        warnings.warn(f"The name in {folder / _FILE} should be {rule}.", stacklevel=1)
    if len(description) > _MAX_DESCRIPTION:
        warnings.warn(f"The description of {name} is cut at {_MAX_DESCRIPTION}.", stacklevel=1)
    is_offered = str(fields.get("disable-model-invocation")).lower() != "true"
    body = text[front.end() :].strip()
    return _Skill(name, description[:_MAX_DESCRIPTION], body, folder, is_offered)


def _parse_yaml(source: str) -> dict[str, object]:
    """Parse front matter, also with the common `description: Use when: ...` that YAML refuses."""
    import yaml

    try:
        try:
            fields = yaml.load(source, yaml.BaseLoader)  # it builds only texts, lists and dicts
        except yaml.YAMLError:
            fields = yaml.load(_UNQUOTED_COLON.sub(r"\1: >-\n \2", source), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"its front matter is not valid YAML: {error}") from None
    return fields if isinstance(fields, dict) else {}


def _required(fields: dict[str, object], key: str) -> str:
    if not isinstance(value := fields.get(key), str) or not value.strip():
        raise ValueError(f"its front matter needs a {key}, as text.")
    return " ".join(value.split())
