"""Sorts marked runs into kinds, where no task is given to compare them with."""

from collections.abc import Sequence
from typing import NamedTuple

from ai_sdk.routines.demonstration import Demonstration
from ai_sdk.routines.kinds import Profile, differences

_BY_WORDS = 0.6  # the share of their words that makes two tasks one kind
_BY_WAY = 0.25  # what is enough if their runs also wrote in the same way


class _Wording(NamedTuple):
    profile: Profile
    tools: frozenset[str]
    way: frozenset[tuple[str, str]]


def group_by_kind(runs: Sequence[Demonstration]) -> list[list[Demonstration]]:
    """Confirmed runs found the kinds. A failed run joins the likest, if one is like it."""
    kinds: list[list[Demonstration]] = []
    known: dict[_Wording, list[Demonstration]] = {}
    for run in (run for run in runs if run.is_right):
        wording = _Wording(run.profile, run.writing_tools or frozenset(run.route), _way(run))
        if (kind := known.get(wording) or _likest(wording, known)) is None:
            kinds.append(kind := [])
        kind.append(run)
        known[wording] = kind
    for run in (run for run in runs if not run.is_right):
        if kind := _likest(_Wording(run.profile, frozenset(), frozenset()), known):
            kind.append(run)
    return kinds


def _likest(
    wording: _Wording, known: dict[_Wording, list[Demonstration]]
) -> list[Demonstration] | None:
    scores = {other: _likeness(wording, other) for other in known}
    best = max(scores, key=scores.__getitem__, default=None)
    return known[best] if best and scores[best] >= _BY_WORDS else None


def _likeness(one: _Wording, other: _Wording) -> float:
    a, b = one.profile.words, other.profile.words
    shared = 1.0 if a == b else 2 * len(a & b) / (len(a) + len(b))
    if shared < _BY_WAY or differences(one.profile, other.profile):
        return 0.0
    if one.way and one.way == other.way:
        return shared + _BY_WORDS - _BY_WAY
    are_comparable = one.tools and other.tools and bool(one.way) == bool(other.way)
    return 0.0 if are_comparable and one.tools != other.tools and a != b else shared


def _way(run: Demonstration) -> frozenset[tuple[str, str]]:
    """The arguments of its writes, each with its likeliest origin in short."""
    return frozenset(
        (f"{tool}.{name}", origin.json if origin.kind == "constant" else origin.kind)
        for tool, arguments in run.written.items()
        for name, origins in arguments.items()
        for origin in origins[:1]
    )
