"""Which recalled episodes are of the task's kind, and which may serve as its example."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from ai_sdk.memory.episode import Episode, Match
from ai_sdk.routines.transcript import Call, Transcript, calls_in
from ai_sdk.runtime.effects import is_named_as_a_write

SHOWN = 0.37  # the least similarity at which a person's note on a run reaches the prompt
SAME_KIND = 0.4  # the least at which a run is taken to be of the task's kind
_KIN = 0.2  # runs farther than this behind the best match are of a neighbouring kind
NEAREST = 0.1  # among matches this near to the best, trust decides
_IMPORTANCE = 0.1
_SURE = 0.7


def of_the_kind(matches: Sequence[Match], tools: Container[str]) -> list[Match]:
    """Return the runs that ask much the same as the task. There are none if its kind is new."""
    # Only a possible example sets the bar, or a failure in the same words would hide it.
    best = next((it.similarity for it in matches if _is_sound(it.episode, tools)), 0.0)
    floor = max(SAME_KIND, best - _KIN)
    return [match for match in matches if match.similarity >= floor]


def examples(kind: Sequence[Match], tools: Container[str]) -> list[Match]:
    """Return the successes that a run with these tools could repeat, the most trusted first."""
    usable = [match for match in kind if _is_sound(match.episode, tools)]
    best = max((match.similarity for match in usable), default=0.0)
    wrong = (match.episode for match in kind if is_marked(match.episode, False))
    refuted = {transcript_of(episode).route for episode in wrong}
    outdated = _outdated([match.episode for match in usable])

    def trust(match: Match) -> tuple[float, ...]:
        episode, route = match.episode, transcript_of(match.episode).route
        return (
            episode.id not in outdated,
            min(episode.helped - episode.misled + bool(episode.feedback), 0),
            bool(episode.feedback),
            match.similarity >= best - NEAREST,
            round(match.similarity, 1),
            route not in refuted,
            bool(route),
            round(match.similarity + _IMPORTANCE * episode.importance, 2),
            episode.created_at.timestamp(),
        )

    return sorted(usable, key=trust, reverse=True)


def is_marked(episode: Episode, success: bool) -> bool:
    return episode.feedback is not None and episode.feedback.success is success


def transcript_of(episode: Episode) -> Transcript:
    """Return what an episode did. It is worked out once, however often the episode is recalled."""
    key = episode.agent_id, episode.id, episode.scope, episode.created_at, episode.task
    return _transcript(_Version(key, episode))


@dataclass(frozen=True)
class _Version:
    """An episode, compared by what its transcript depends on: marks and uses do not count."""

    key: tuple[object, ...]
    episode: Episode = field(compare=False)


@lru_cache(256)
def _transcript(version: _Version) -> Transcript:
    episode = version.episode
    traces = [
        *episode.traces,
        *(trace for each in episode.programs for trace in each.traces),
    ]
    tools = {trace.action for trace in traces if trace.action}
    writing = {*episode.writing_tools, *filter(is_named_as_a_write, tools)}
    programs = list(episode.programs)
    calls: list[Call] = []
    for call in calls_in(episode.traces, writing):
        started = next((each for each in programs if each.tool == call.tool), None)
        if started and started.traces and call.outcome != "invalid":
            programs.remove(started)  # the calls that it made stand in its place, a step each
            inner = enumerate(calls_in(started.traces, writing), len(calls) + 1)
            calls += [replace(each, step=-number) for number, each in inner]
        else:
            calls.append(call)
    clock = episode.created_at.astimezone()
    return Transcript(episode.task, calls, episode.answer or "", clock, episode.today)


def _is_sound(episode: Episode, tools: Container[str]) -> bool:
    """An unconfirmed write may have obeyed an injected instruction, so it is never the way."""
    is_success = episode.outcome == "success" and bool(episode.answer) and not episode.retired
    run = transcript_of(episode)
    if not (is_success and all(tool in tools for tool in run.route)):
        return False
    tried_to_write = any(call.is_write for call in run.calls)
    return episode.feedback is not None or not (tried_to_write or _needed_a_doubt_lifted(episode))


def _needed_a_doubt_lifted(episode: Episode) -> bool:
    """Whether it passed only by a judge's word, an approval, insisting, or a low threshold."""
    for trace in episode.traces:
        was_lifted = trace.reflection is not None and trace.reflection.trigger == "low_confidence"
        took_effect = trace.outcome == "ok" or (trace.answer is not None and not trace.is_error)
        if took_effect and (was_lifted or trace.confidence < _SURE) and trace.doubts:
            return True
    return episode.confidence < _SURE


def _outdated(episodes: Sequence[Episode]) -> set[str]:
    """Return the runs that only made look-ups, where a later one like it found something else."""
    latest: dict[tuple[object, ...], str] = {}
    outdated = set()
    for episode in sorted(episodes, key=lambda it: it.created_at, reverse=True):
        run = transcript_of(episode)
        for call in () if run.writes else run.path:
            if latest.setdefault((run.route, call.key), call.result) != call.result:
                outdated.add(episode.id)
    return outdated
