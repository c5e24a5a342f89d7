"""Which of the matching episodes may serve as the example, best first."""

from collections.abc import Container, Sequence

from ai_sdk.memory.episode import Episode, Match
from ai_sdk.memory.pruning import calls_of, direct_path, is_error

SHOWN = 0.37  # the least similarity that reaches the prompt
_SAME_KIND = 0.08  # among matches this near to the best, trust decides
_IMPORTANCE = 0.1


def examples(matches: Sequence[Match], tools: Container[str]) -> list[Match]:
    """The successes of the nearest kind that this agent could repeat, most trusted first."""
    usable = [it for it in matches if it.similarity >= SHOWN and _fits(it.episode, tools)]
    best = max((it.similarity for it in usable), default=0.0)
    refuted = {
        _route(it.episode)
        for it in matches
        if it.similarity >= best - _SAME_KIND and it.episode.feedback
        if it.episode.outcome == "failure"
    }

    def trust(match: Match) -> tuple[float, ...]:
        episode = match.episode
        return (
            min(episode.helped - episode.misled + bool(episode.feedback), 0),
            bool(episode.feedback),
            _route(episode) not in refuted,
            bool(_route(episode)),
            round(match.similarity + _IMPORTANCE * episode.importance, 2),
            episode.created_at.timestamp(),
        )

    nearest = [it for it in usable if it.similarity >= best - _SAME_KIND]
    return sorted(nearest, key=trust, reverse=True)


def _fits(episode: Episode, tools: Container[str]) -> bool:
    has_tools = all(it.action in tools for it in direct_path(episode, read_only=()))
    return episode.outcome == "success" and bool(episode.answer) and has_tools


def _route(episode: Episode) -> tuple[str | None, ...]:
    return tuple(it.action for it in calls_of(episode) if not is_error(it))
