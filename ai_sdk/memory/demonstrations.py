"""Episodes as routines learn from them. Nothing that is learnt is stored, so none goes stale."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from ai_sdk.core.routines import Routine
from ai_sdk.memory.episode import Episode
from ai_sdk.routines.demonstration import Demonstration
from ai_sdk.routines.grouping import group_by_kind
from ai_sdk.routines.history import History
from ai_sdk.routines.learning import learn, typical_first
from ai_sdk.runtime.effects import is_named_as_a_write

_LEARNT_FROM = 16


@dataclass(frozen=True)
class _Version:
    """An episode, compared by what a demonstration depends on: its uses do not count."""

    key: tuple[object, ...]
    episode: Episode = field(compare=False)


def routines_in(marked: Sequence[Episode]) -> list[Routine]:
    """One for each kind that has a confirmed run. The latest runs serve as the examples."""
    tools = {trace.action for episode in marked for trace in episode.traces if trace.action}
    declared = {tool for episode in marked for tool in episode.writing_tools}
    writing = frozenset(filter(is_named_as_a_write, tools)) | declared
    latest = sorted(marked, key=lambda episode: episode.created_at, reverse=True)
    kinds = group_by_kind([demonstration_of(episode, writing) for episode in latest])
    return sorted(map(_routine, kinds), key=lambda routine: -routine.confirmed)


def _routine(kind: Sequence[Demonstration]) -> Routine:
    """The steps need only the latest confirmed runs; all runs are counted."""
    confirmed = [run for run in kind if run.is_right]
    latest = confirmed[:_LEARNT_FROM]
    routine = learn(latest, typical_first(latest)[0])
    failed = len(kind) - len(confirmed)
    return replace(routine, confirmed=len(confirmed), failed=failed, habits=(), tallies=())


def demonstration_of(episode: Episode, writing: frozenset[str]) -> Demonstration:
    """`writing` names the tools that change something."""
    key = (episode.agent_id, episode.id, episode.scope, episode.created_at, episode.outcome)
    return _taken_apart(_Version((*key, episode.task), episode), writing)


@lru_cache(512)
def _taken_apart(version: _Version, writing: frozenset[str]) -> Demonstration:
    episode = version.episode
    today = episode.today or episode.created_at.date()
    history = History.of(episode.task, today, episode.traces, writing)
    return Demonstration(history, episode.outcome == "success", episode.answer or "")
