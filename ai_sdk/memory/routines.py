"""A memory's routines: its programs, and what its other confirmed runs teach."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ai_sdk.core.routines import Routine
from ai_sdk.memory.episode import Episode
from ai_sdk.memory.programs import StoredProgram
from ai_sdk.memory.selection import is_marked, transcript_of
from ai_sdk.memory.store import digest
from ai_sdk.programs.signature import signature_of
from ai_sdk.routines.origins import routine_of
from ai_sdk.routines.transcript import leaves
from ai_sdk.tools import Tool
from ai_sdk.tools.search import search_tools

if TYPE_CHECKING:
    from ai_sdk.memory.archive import Archive

_TASKS_COMPARED = 4
_ONE_KIND = 0.55  # the least similarity at which two runs are listed as one routine


def nearest_programs(
    archive: Archive, task: str, programs: Sequence[StoredProgram], floor: float
) -> list[StoredProgram]:
    """Return the programs with a name, description or taught task near a task, nearest first.

    Meaning decides which are near, in any language. Routines of one field differ by a word, such
    as "rename" for "move", so the words that they share with the task also count for the order.
    """
    scores = {}
    for program in programs:
        name, description = program.signature.name, program.signature.description
        tasks = (run.task for run in program.taught[:_TASKS_COMPARED])
        similarities = archive.similarities(task, [name.replace("_", " "), description, *tasks])
        if max(similarities) >= floor:
            scores[_as_tool(program.source)] = fmean(similarities)
    for rank, tool in enumerate(search_tools(task, scores, len(scores))):
        scores[tool] += 1 / (rank + 2)
    near = [program for program in programs if _as_tool(program.source) in scores]
    return sorted(near, key=lambda program: -scores[_as_tool(program.source)])


@lru_cache(512)
def _as_tool(source: str) -> Tool[..., Any]:
    signature = signature_of(source)
    return Tool(signature.name, signature.description, None, signature.parameters)


def routines_in(archive: Archive, scopes: Sequence[str | None]) -> list[Routine]:
    """Return each program, and a routine for each other kind that has a confirmed run."""
    marked = archive.marked(scopes)[::-1]
    programs = [program for scope in scopes for program in archive.routines.programs(scope)]
    others = [episode for episode in marked if not any(it.covers(episode) for it in programs)]
    routines = [as_routine(program, marked) for program in programs]
    for kind in _kinds(archive, others):
        routines += [replace(it, habits=()) for it in [taught_by(kind)] if it]
    return sorted(routines, key=lambda routine: -routine.confirmed)


def as_routine(program: StoredProgram, marked: Iterable[Episode]) -> Routine:
    """Describe a program by those of the `marked` runs that are of its kind."""
    kind = sorted(filter(program.covers, marked), key=lambda it: digest(it.id) not in program.runs)
    routine = taught_by(kind) or Routine(program.signature.description)
    counted = {digest(episode.id): is_marked(episode, True) for episode in kind}
    counted |= {key: True for key in program.runs if key not in program.marks}
    counted |= {key: False for key, mark in program.marks.items() if mark == "wrong"}
    return replace(
        routine,
        confirmed=sum(counted.values()),
        failed=len(counted) - sum(counted.values()),
        habits=(),
        program=program.source,
        name=program.signature.name,
        id=program.id,
        scope=program.scope,
        runs=tuple(run.id for run in program.runs.values() if run),
        withdrawn=program.withdrawn,
    )


def taught_by(kind: Sequence[Episode]) -> Routine | None:
    """Return what the marked runs among these teach, if one of them is confirmed."""
    confirmed = [transcript_of(episode) for episode in kind if is_marked(episode, True)]
    failed = [transcript_of(episode) for episode in kind if is_marked(episode, False)]
    return routine_of(confirmed, failed) if confirmed else None


def _kinds(archive: Archive, marked: Sequence[Episode]) -> list[list[Episode]]:
    """Group runs by meaning. Confirmed runs that wrote with other tools are of other kinds."""

    def writes(episode: Episode) -> frozenset[str]:
        return frozenset(
            it.tool for it in transcript_of(episode).writes if is_marked(episode, True)
        )

    kinds: list[list[Episode]] = []
    by_wording: dict[tuple[str, frozenset[str]], list[Episode]] = {}  # spares most embeddings
    for episode in sorted(marked, key=lambda it: (is_marked(it, False), not writes(it))):
        own = writes(episode)
        if (key := (_wording(episode), own)) not in by_wording:
            fitting = [kind for kind in kinds if not own or own == writes(kind[0])]
            scores = archive.similarities(episode.task, [kind[0].task for kind in fitting])
            is_known = bool(scores) and max(scores) >= _ONE_KIND
            by_wording[key] = fitting[scores.index(max(scores))] if is_known else []
            kinds += [] if is_known else [by_wording[key]]
        by_wording[key].append(episode)
    return kinds


def _wording(episode: Episode) -> str:
    """Return the task without its numbers and what the run copied from it."""
    task = episode.task.casefold()
    for _, value in leaves([call.arguments for call in transcript_of(episode).calls]):
        task = task.replace(value.casefold(), "") if 2 < len(value) < len(task) / 2 else task
    return re.sub(r"\d+", "", task)
