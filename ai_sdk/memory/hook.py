"""Memory's part in a run: recall at its start, remember at its end."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from ai_sdk.checks.derivation.dates import today_in
from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import describe
from ai_sdk.core.execution import Execution, ExecutionStatus, RecalledEpisode
from ai_sdk.core.messages import estimate_tokens
from ai_sdk.core.records import Program, Recalled, Warned
from ai_sdk.core.state import RunState
from ai_sdk.memory import prompt
from ai_sdk.memory.episode import Match
from ai_sdk.memory.programs import StoredProgram
from ai_sdk.memory.routines import nearest_programs, taught_by
from ai_sdk.memory.selection import NEAREST, SHOWN, examples, of_the_kind, transcript_of
from ai_sdk.runtime.prompt import callable_tool
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.tools.search import words_of

if TYPE_CHECKING:
    from ai_sdk.memory.archive import Archive
    from ai_sdk.memory.manager import MemoryManager

_MAX_TOKENS = 1_500
_WINDOW_SHARE = 0.25
_TEXT_LIMITS = (600, 240, 80)  # characters, tried in turn until the example fits
_MAX_LESSONS = 3
_MAX_PROGRAMS = 5
# A free rewording can score this low, and a missing program costs far more than a needless one.
_NEAR_PROGRAM = 0.15
_NOTE_RANGE = 0.2  # a note comes from no farther than this behind the best match
_SHORTEST_FOLLOW_UP = 4  # in words; "yes, go ahead" asks nothing without its conversation

_Offer = tuple[int, str, Match]  # a lesson's rank, its text, and where it is from


class MemoryHook(Hook):
    """Memory that fails costs a warning in the execution, never the answer."""

    def __init__(self, manager: MemoryManager) -> None:
        self._manager = manager

    async def start(self, run: Run) -> None:
        state = run.state
        if state.recalled or state.steps:
            return
        is_follow_up = state.previous or state.started.history
        is_brief = len(list(words_of(state.started.task))) < _SHORTEST_FOLLOW_UP
        task = "" if is_follow_up and is_brief else state.started.task
        if not (task or _offered_before(state)):
            return
        await run.agent.model.prepare()  # for its context window
        record: Recalled | Warned
        try:
            matches = await self._manager._relevant(task, state.started.scope) if task else []
            programs = await self._programs(run, task)
            used = {call.tool for match in matches for call in transcript_of(match.episode).calls}
            tools = {name for name in used if await callable_tool(run, 1, name)}
            record = await in_thread(_recall, run, matches, programs, tools)
        except Exception as error:
            record = Warned(message=f"Nothing was recalled. {describe(error)}")
        await run.record(record)

    async def end(self, run: Run, execution: Execution[Any]) -> None:
        try:
            # The loop passes a failed run only if that was no outage.
            if execution.status is not ExecutionStatus.BLOCKED:
                await self._manager._store(execution, ...)
        except Exception as error:
            await run.record(Warned(message=f"This run was not remembered. {describe(error)}"))

    async def _programs(self, run: Run, task: str) -> list[StoredProgram]:
        """Return the nearest valid programs, and then those of the turn before ("Yes, do it")."""
        scopes = self._manager._readable(run.state.started.scope)
        earlier = _offered_before(run.state)

        def choose(archive: Archive) -> list[StoredProgram]:
            stored = [program for scope in scopes for program in archive.routines.programs(scope)]
            near = nearest_programs(archive, task, stored, _NEAR_PROGRAM) if task else []
            chosen: dict[str, StoredProgram] = {}
            for group in near, [program for program in stored if program.id in earlier]:
                valid = (program for program in group if program.is_valid_for(run.agent.tools))
                for program in islice(valid, _MAX_PROGRAMS):
                    chosen.setdefault(program.signature.name, program)
            return list(chosen.values())

        return [
            program
            for program in await self._manager._run(choose)
            if all([await callable_tool(run, 1, name) for name in program.tools])
        ]


def _recall(
    run: Run, matches: Sequence[Match], programs: Sequence[StoredProgram], tools: set[str]
) -> Recalled:
    """`tools` are those that this run may call."""
    matches = [match for match in matches if match.episode.session_id != run.state.session_id]
    shown = _shown(run.state)
    window = run.agent.model.context_window
    budget = min(_MAX_TOKENS, int(window * _WINDOW_SHARE)) if window else _MAX_TOKENS
    kind = of_the_kind(matches, tools)
    candidates = examples(kind, tools)
    # Shown how a task is done by hand, a model does it by hand, and not by the program for it.
    floor = candidates[0].similarity - NEAREST if candidates else 0.0
    nearest = [each for each in kind if each.similarity >= floor]
    has_program = any(it.covers(each.episode) for it in programs for each in nearest)
    is_covered = has_program or any(candidate.episode.id in shown for candidate in candidates)
    routine = taught_by([match.episode for match in kind])
    example, told = _example([] if is_covered else candidates, budget)
    offered = _lessons_offered(matches, kind, has_example=is_covered or bool(example))
    fresh = [offer for offer in offered if offer[2].episode.id not in shown]
    lessons = _lessons(fresh, budget - estimate_tokens(told.messages))
    used = {match.episode.id: _entry(match, "lesson") for match in lessons.values()}
    if example:
        used.pop(example.episode.id, None)
        used = {example.episode.id: _entry(example, "example"), **used}
    notes = [prompt.lessons_turn(list(lessons))] if lessons else []
    if programs:
        notes.append(prompt.programs_turn([program.signature.name for program in programs]))
    # A small model misstates the date, and a nearby day passes every check.
    today = str(day) if programs and (day := today_in(run.system_prompt)) else None
    return Recalled(
        episodes=tuple(used.values()),
        messages=(*told.messages, *notes),
        quoted=told.quoted,
        routine=routine,
        programs=tuple(
            Program(it.source, it.id, today if it.takes_today else None) for it in programs
        ),
    )


def _example(candidates: Sequence[Match], budget: int) -> tuple[Match | None, prompt.Example]:
    """Return the first that fits, and what the model is told of it."""
    for candidate in candidates:
        for limit in _TEXT_LIMITS:
            told = prompt.example_of(candidate.episode, limit)
            if estimate_tokens(told.messages) <= budget:
                return candidate, told
    return None, prompt.Example()


def _lessons_offered(
    matches: Sequence[Match], kind: Sequence[Match], has_example: bool
) -> list[_Offer]:
    """A person's note may bear on a neighbouring kind of task too; how a run went does not."""
    floor = max([SHOWN, *(match.similarity - _NOTE_RANGE for match in matches)])
    kin = {candidate.episode.id for candidate in kind}
    notes = [
        (rank, note, match)
        for match in matches
        if match.similarity >= floor or match.episode.id in kin
        for rank, note in prompt.note_on(match.episode)
    ]
    lessons = [
        (rank, lesson, each)
        for each in kind
        for rank, lesson in prompt.lessons_from(each.episode, has_example)
    ]
    return [offer for offer in (*notes, *lessons) if not offer[2].episode.retired]


def _lessons(offered: Sequence[_Offer], budget: int) -> dict[str, Match]:
    chosen: dict[str, Match] = {}
    for _, lesson, match in sorted(offered, key=lambda offer: offer[0]):
        fits = estimate_tokens([prompt.lessons_turn([*chosen, lesson])]) <= budget
        if len(chosen) < _MAX_LESSONS and fits:
            chosen.setdefault(lesson, match)
    return chosen


def _shown(state: RunState) -> set[str]:
    """The episodes that earlier runs recalled, unless they were since trimmed away."""
    present = [message for message in state.conversation.messages if message.tag == "recalled"]
    shown: set[str] = set()
    for earlier in state.turns()[:-1]:
        if earlier.recalled and any(message in present for message in earlier.recalled.messages):
            shown.update(episode.id for episode in earlier.recalled.episodes)
    return shown


def _offered_before(state: RunState) -> set[str | None]:
    recalled = state.previous.recalled if state.previous else None
    return {program.routine for program in recalled.programs} if recalled else set()


def _entry(match: Match, used_as: Literal["example", "lesson"]) -> RecalledEpisode:
    episode = match.episode
    return RecalledEpisode(
        id=episode.id,
        task=episode.task,
        outcome=episode.outcome,
        similarity=round(match.similarity, 3),
        used_as=used_as,
    )
