"""Sorts marked runs into kinds, where no task is given to compare them with."""

from collections.abc import Sequence

from ai_sdk.routines.demonstration import Demonstration
from ai_sdk.routines.kinds import Profile, differences

_BY_WORDS = 0.6  # the share of their words that makes two tasks one kind
_BY_WAY = 0.25  # what is enough if their runs also went the same way


def group_by_kind(runs: Sequence[Demonstration]) -> list[list[Demonstration]]:
    """Confirmed runs found the kinds. A failed run joins the likest, if one is like it."""
    kinds: list[list[Demonstration]] = []
    wordings: dict[tuple[Profile, frozenset[object]], list[Demonstration]] = {}
    for run in sorted(runs, key=lambda run: not run.is_right):
        wording = (run.profile, _way(run))
        kind = wordings.get(wording) or _likest(run, wordings)
        if kind is None and run.is_right:
            kinds.append(kind := [])
        if kind is not None:
            kind.append(run)
            if run.is_right:
                wordings[wording] = kind
    return kinds


def _likest(
    run: Demonstration, wordings: dict[tuple[Profile, frozenset[object]], list[Demonstration]]
) -> list[Demonstration] | None:
    best, likest, way = 0.0, None, _way(run)
    for (profile, known_way), kind in wordings.items():
        if differences(run.profile, profile):
            continue
        shared = _shared(run.profile, profile)
        is_other_work = run.is_right and way and known_way and _tools(way) != _tools(known_way)
        needed = _BY_WAY if way and way == known_way and run.written else _BY_WORDS
        if shared >= needed and shared > best and not (is_other_work and shared < 1):
            best, likest = shared, kind
    return likest


def _shared(a: Profile, b: Profile) -> float:
    """A word that one task has as a value may stand in the other as well."""
    common = len(a.words & b.words)
    return 2 * common / max(len(a.words) + len(b.words), 1) if a.words != b.words else 1.0


def _way(run: Demonstration) -> frozenset[object]:
    calls = [call for call in run.path if call.is_write] or run.path
    return frozenset(
        (call.tool, name, origins[0].json if origins[0].kind == "constant" else origins[0].kind)
        for call in calls
        for name, origins in run.origins[call].items()
    )


def _tools(way: frozenset[object]) -> set[object]:
    return {entry[0] for entry in way}
