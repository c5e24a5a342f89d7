"""The routines in a memory: one for each kind of task that has a confirmed run."""

from collections.abc import Sequence

from ai_sdk.core.routines import Routine
from ai_sdk.memory.episode import Episode
from ai_sdk.memory.selection import is_marked, transcript_of
from ai_sdk.routines.origins import routine_of


def routines_in(marked: Sequence[Episode]) -> list[Routine]:
    """Return a routine for each sequence of tools that confirmed runs took."""
    kinds: dict[tuple[str, ...], list[Episode]] = {}
    for episode in sorted(marked, key=lambda each: each.created_at, reverse=True):
        tools = dict.fromkeys(call.tool for call in transcript_of(episode).path)
        kinds.setdefault(tuple(tools), []).append(episode)
    routines = filter(None, map(taught_by, kinds.values()))
    return sorted(routines, key=lambda routine: -routine.confirmed)


def taught_by(kind: Sequence[Episode]) -> Routine | None:
    """Return what the marked runs among these teach, if one of them is confirmed."""
    confirmed = [transcript_of(episode) for episode in kind if is_marked(episode, True)]
    failed = [transcript_of(episode) for episode in kind if is_marked(episode, False)]
    return routine_of(confirmed, failed) if confirmed else None
