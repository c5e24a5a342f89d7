"""Memory's part in a run: recall at its start, remember at its end."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import describe
from ai_sdk.core.execution import Execution, RecalledEpisode
from ai_sdk.core.messages import Message, estimate_tokens
from ai_sdk.core.records import Recalled, Warned
from ai_sdk.core.state import RunState
from ai_sdk.memory.episode import Match
from ai_sdk.memory.prompt import example_turns, lessons_from, lessons_turn
from ai_sdk.memory.selection import SHOWN, examples
from ai_sdk.runtime.hooks import Hook
from ai_sdk.tools.reading import only_reads

if TYPE_CHECKING:
    from ai_sdk.memory.manager import MemoryManager
    from ai_sdk.runtime.run import Run

_MAX_TOKENS = 1_500
_WINDOW_SHARE = 0.25
_TEXT_LIMITS = (600, 240, 80)  # characters, tried in turn until the example fits
_MAX_LESSONS = 3
_LESSON_RANGE = 0.2  # a lesson comes from no farther than this behind the best match
_SHORTEST_FOLLOW_UP = 4  # in words; "yes, go ahead" asks nothing without its conversation


class MemoryHook(Hook):
    """Memory that fails costs a warning in the execution, never the answer."""

    def __init__(self, manager: MemoryManager) -> None:
        self._manager = manager

    async def start(self, run: Run) -> None:
        state = run.state
        is_follow_up = state.previous or state.started.history
        if state.recalled or state.steps:
            return
        if is_follow_up and len(state.started.task.split()) < _SHORTEST_FOLLOW_UP:
            return
        await run.agent.model.prepare()  # for its context window
        record: Recalled | Warned
        try:
            matches = await self._manager._relevant(state.started.task, state.started.scope)
            record = await in_thread(_recall, run, matches)
        except Exception as error:
            record = Warned(message=f"Nothing was recalled. {describe(error)}")
        await run.record(record)

    async def end(self, run: Run, execution: Execution[Any]) -> None:
        try:
            await self._manager.aremember(execution)
        except Exception as error:
            await run.record(Warned(message=f"This run was not remembered. {describe(error)}"))


def _recall(run: Run, matches: Sequence[Match]) -> Recalled:
    matches = [it for it in matches if it.episode.session_id != run.state.session_id]
    shown = _shown(run.state)
    window = run.agent.model.context_window
    budget = min(_MAX_TOKENS, int(window * _WINDOW_SHARE)) if window else _MAX_TOKENS
    candidates = examples(matches, run.agent.tools)
    is_covered = any(it.episode.id in shown for it in candidates)
    example, turns = _example(run, [] if is_covered else candidates, budget)
    fresh = [it for it in matches if it.episode.id not in shown]
    lessons = _lessons(fresh, is_covered or bool(example), budget - estimate_tokens(turns))
    used = {it.episode.id: _entry(it, "lesson") for it in lessons.values()}
    if example:
        used.pop(example.episode.id, None)
        used = {example.episode.id: _entry(example, "example"), **used}
    notes = [lessons_turn(list(lessons))] if lessons else []
    return Recalled(episodes=tuple(used.values()), messages=(*turns, *notes))


def _example(run: Run, candidates: list[Match], budget: int) -> tuple[Match | None, list[Message]]:
    read_only = {name for name, tool in run.agent.tools.items() if only_reads(tool)}
    for match in candidates:
        for limit in _TEXT_LIMITS:
            turns = example_turns(match.episode, read_only, limit)
            if estimate_tokens(turns) <= budget:
                return match, turns
    return None, []


def _lessons(matches: Sequence[Match], has_example: bool, budget: int) -> dict[str, Match]:
    floor = max([SHOWN, *(it.similarity - _LESSON_RANGE for it in matches)])
    offered = [
        (rank, lesson, match)
        for match in matches
        if match.similarity >= floor
        for rank, lesson in lessons_from(match.episode, has_example)
    ]
    chosen: dict[str, Match] = {}
    for _, lesson, match in sorted(offered, key=lambda it: it[0]):
        if (
            len(chosen) < _MAX_LESSONS
            and estimate_tokens([lessons_turn([*chosen, lesson])]) <= budget
        ):
            chosen.setdefault(lesson, match)
    return chosen


def _shown(state: RunState) -> set[str]:
    """The episodes that earlier runs recalled, unless they were since trimmed away."""
    present = [it for it in state.conversation.messages if it.tag == "recalled"]
    shown: set[str] = set()
    earlier = state.previous
    while earlier:
        if earlier.recalled and any(it in present for it in earlier.recalled.messages):
            shown.update(it.id for it in earlier.recalled.episodes)
        earlier = earlier.previous
    return shown


def _entry(match: Match, used_as: Literal["example", "lesson"]) -> RecalledEpisode:
    episode = match.episode
    return RecalledEpisode(
        id=episode.id,
        task=episode.task,
        outcome=episode.outcome,
        similarity=round(match.similarity, 3),
        used_as=used_as,
    )
