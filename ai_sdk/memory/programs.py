"""The verified programs that a memory stores, and what feedback and forgetting do to them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.memory.episode import Episode, Scopes
from ai_sdk.memory.selection import is_marked
from ai_sdk.memory.store import VectorStore, digest, document
from ai_sdk.programs.signature import Signature, signature_of
from ai_sdk.runtime.effects import effect_of
from ai_sdk.tools import Tool

_EXPORTED = '{"routine":'


class TaughtRun(BaseModel):
    """A run that a program repeats, with the arguments for it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str
    task: str
    arguments: dict[str, Any]


class StoredProgram(BaseModel):
    """A verified program. Its fields are the stored format, and runs go by their ids' digests.

    Attributes:
        tools: A fingerprint of each tool that it calls.
        runs: The runs that verified it. Of another scope's run, nothing more is kept.
        untested: Confirmed runs of its kind that looked things up in another way.
        takes_today: In each of those runs, its `today` was the date that the system prompt stated.
        marks: The runs that speak against it: marked wrong, or no longer confirmed.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    source: str
    scope: str | None = None
    is_shared: bool = False
    tools: dict[str, str]
    runs: dict[str, TaughtRun | None]
    untested: list[str] = []
    takes_today: bool = False
    marks: dict[str, Literal["wrong", "unconfirmed"]] = {}

    @property
    def signature(self) -> Signature:
        return signature_of(self.source)

    @property
    def id(self) -> str:
        return f"routine-{digest(self.scope, self.signature.name)[:16]}"

    @property
    def taught(self) -> list[TaughtRun]:
        return [run for key, run in self.runs.items() if run and key not in self.marks]

    @property
    def withdrawn(self) -> str:
        if "wrong" in self.marks.values():
            return "A run that used or verified it was marked wrong."
        return "None of its runs is confirmed." if self.runs.keys() <= self.marks.keys() else ""

    def is_valid_for(self, tools: Mapping[str, Tool[..., Any]]) -> bool:
        """Whether it stands, and its tools are as they were when it was verified."""
        present = {name: fingerprint(tools[name]) for name in self.tools if name in tools}
        return present == self.tools and not self.withdrawn

    def covers(self, episode: Episode) -> bool:
        """Whether a run is known to be of its kind."""
        key = digest(episode.id)
        return key in self.runs or key in self.untested or self.was_used_by(episode)

    def was_used_by(self, episode: Episode) -> bool:
        return any(each.source == digest(self.source) for each in episode.programs)


class RoutineBook:
    """An agent's programs in a store. Every method blocks."""

    def __init__(self, store: VectorStore, agent_id: str) -> None:
        self._store, self._agent_id = store, agent_id
        self._name = f"routines-{digest(agent_id)}"

    def programs(self, scope: Scopes) -> list[StoredProgram]:
        return self._read(None if scope is ... else ("scope", digest(scope)))

    def scopes(self) -> set[str | None]:
        return {program.scope for program in self.programs(...)}

    def add(self, programs: Sequence[StoredProgram]) -> None:
        """Store programs, each in place of the one of its name in its scope."""
        for program in programs:
            fields = {
                "scope": digest(program.scope),
                "shared": json.dumps(program.is_shared),
                "program": program.model_dump_json(exclude={"marks"}),
                "marks": json.dumps(program.marks),  # apart, so that a mark undoes no other write
            }
            self._store.put(self._name, [document(program.id, fields)])

    def follow_feedback(self, episode: Episode) -> None:
        """Withdraw or restore the programs that a run used or verified, as its mark now says."""
        key = digest(episode.id)
        for program in self._within_reach(episode):
            marks = {other: mark for other, mark in program.marks.items() if other != key}
            if is_marked(episode, False) and (key in program.runs or program.was_used_by(episode)):
                marks[key] = "wrong"
            elif key in program.runs and not episode.feedback:
                marks[key] = "unconfirmed"
            if marks != program.marks:
                self._store.put(self._name, [document(program.id, {"marks": json.dumps(marks)})])

    def forget_run(self, episode: Episode) -> None:
        """Remove a run from its scope's programs, and with it a program that has no other."""
        key = digest(episode.id)
        for program in self.programs(episode.scope):
            if key in program.runs or key in program.marks:
                runs = {other: run for other, run in program.runs.items() if other != key}
                marks = {other: mark for other, mark in program.marks.items() if other != key}
                if runs:
                    self.add([program.model_copy(update={"runs": runs, "marks": marks})])
                else:
                    self._delete([program])

    def forget(self, id: str, scope: Scopes) -> int:
        found = self._get([id]) if id.startswith("routine-") else []
        return self._delete([program for program in found if scope in (..., program.scope)])

    def forget_scope(self, scope: str | None) -> int:
        return self._delete(self.programs(scope))

    def export(self, scope: Scopes) -> str:
        dumped = (program.model_dump(mode="json") for program in self.programs(scope))
        lines = (json.dumps({"routine": it, "agent_id": self._agent_id}) for it in dumped)
        return "".join(f"{line}\n" for line in lines)

    def _within_reach(self, episode: Episode) -> Iterable[StoredProgram]:
        found = [*self.programs(episode.scope), *self._read(("shared", "true"))]
        return {program.id: program for program in found}.values()

    def _read(self, where: tuple[str, str] | None) -> list[StoredProgram]:
        return self._get(self._store.ids(self._name, where))

    def _get(self, ids: Sequence[str]) -> list[StoredProgram]:
        found = {it.id: it.fields for it in self._store.get(self._name, ids)} if ids else {}
        # A mark that raced with `forget` leaves an entry without a program.
        fields = (found[id] for id in ids if "program" in found.get(id, ()))
        return [_parsed(each["program"], each["marks"]) for each in fields]

    def _delete(self, programs: Sequence[StoredProgram]) -> int:
        if programs:
            self._store.delete(self._name, [program.id for program in programs])
        return len(programs)


def fingerprint(tool: Tool[..., Any]) -> str:
    spec = tool.spec
    return digest(spec.description, json.dumps(spec.parameters, sort_keys=True), effect_of(tool))


def programs_in(text: str) -> tuple[str, list[StoredProgram]]:
    """Split an export into its other lines, which keep their numbers, and its programs."""
    lines, programs = text.removeprefix("\ufeff").split("\n"), []
    for index, line in enumerate(lines):
        if line.replace(" ", "", 2).startswith(_EXPORTED):
            try:
                programs.append(StoredProgram(**json.loads(line)["routine"]))
                signature_of(programs[-1].source)
            except (ValueError, TypeError, ConfigurationError):
                problem = f"Line {index + 1} is not an exported routine, so nothing was imported."
                raise ConfigurationError(problem) from None
            lines[index] = ""
    return "\n".join(lines), programs


@lru_cache(512)
def _parsed(program: str, marks: str) -> StoredProgram:
    return StoredProgram(**json.loads(program), marks=json.loads(marks))
