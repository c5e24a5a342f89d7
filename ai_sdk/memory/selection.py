"""Which of the matching episodes are of the task's kind, and which may serve as the example."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from ai_sdk.core.routines import Routine
from ai_sdk.memory.demonstrations import demonstration_of
from ai_sdk.memory.episode import Episode, Match
from ai_sdk.routines.demonstration import Demonstration
from ai_sdk.routines.history import History
from ai_sdk.routines.kinds import SAME_KIND, differences, likeness, profile_of
from ai_sdk.routines.learning import learn, typical_first
from ai_sdk.routines.toolset import Toolset
from ai_sdk.runtime.run import Run

SHOWN = 0.37  # the least similarity at which a person's note on a run reaches the prompt
_SAME_WORDING, _SEVERAL, _NEAR = 0.56, 2, 0.3
_KIN = 0.5  # once the kind is known, runs this far behind the best match are of it too
_NEAREST = 0.1  # among matches this near to the best, trust decides
_UNMARKED = 5
_IMPORTANCE = 0.1
_SURE = 0.7


@dataclass(frozen=True, eq=False)
class Candidate:
    match: Match
    run: Demonstration
    likeness: float

    @property
    def episode(self) -> Episode:
        return self.match.episode


def of_the_kind(run: Run, matches: Sequence[Match]) -> list[Candidate]:
    """The runs of this task's kind, the likest first. There are none if the kind is new."""
    if not matches:
        return []
    tools, asked = Toolset.of(run), profile_of(History.of_run(run))
    candidates = []
    for match in _worth_reading(matches):
        known = demonstration_of(match.episode, tools.writing)
        alike = likeness(asked, known.profile, match.similarity, tools)
        candidates.append(Candidate(match, known, alike))
    candidates.sort(key=lambda candidate: -candidate.likeness)
    best = candidates[0].likeness
    # A kind that is known from several tasks is known in its usual wordings, so one should fit.
    near = (each for each in candidates if each.likeness >= best - _NEAR and each.run.writing_tools)
    is_well_known = len({each.episode.task for each in near}) >= _SEVERAL
    if best < (_SAME_WORDING if is_well_known else SAME_KIND):
        return []
    kin = (each for each in candidates if each.likeness >= best - _KIN)
    return [each for each in kin if not differences(each.run.profile, candidates[0].run.profile)]


def _worth_reading(matches: Sequence[Match]) -> Iterator[Match]:
    """Every marked run teaches; of the others, the nearest few of each outcome will do."""
    unmarked: Counter[str] = Counter()
    for match in matches:
        unmarked[match.episode.outcome] += not match.episode.feedback
        if match.episode.feedback or unmarked[match.episode.outcome] <= _UNMARKED:
            yield match


def examples(kind: Sequence[Candidate], tools: Container[str]) -> list[Candidate]:
    """The successes that this agent could repeat, most trusted first."""
    usable = [each for each in kind if each.likeness >= SAME_KIND and _is_sound(each, tools)]
    best = max((each.likeness for each in usable), default=0.0)
    refuted = {each.run.route for each in kind if each.episode.feedback and not each.run.is_right}
    nearest = [each for each in usable if each.likeness >= best - _NEAREST]
    typical = typical_first([each.run for each in nearest if each.episode.feedback])

    def trust(candidate: Candidate) -> tuple[float, ...]:
        episode = candidate.episode
        return (
            not any(_outdates(other, candidate) for other in usable),
            min(episode.helped - episode.misled + bool(episode.feedback), 0),
            bool(episode.feedback),
            candidate in nearest,
            bool(typical) and candidate.run.writing_tools == typical[0].writing_tools,
            round(candidate.likeness, 1),
            candidate.run.route not in refuted,
            bool(candidate.run.route),
            round(candidate.likeness + _IMPORTANCE * episode.importance, 2),
            episode.created_at.timestamp(),
        )

    return sorted(usable, key=trust, reverse=True)


def routine_of(kind: Sequence[Candidate], examples: Sequence[Candidate]) -> Routine | None:
    """What the kind's marked runs teach. Its steps follow the best confirmed example."""
    marked = [each.run for each in kind if each.episode.feedback]
    confirmed = [each.run for each in examples if each.episode.feedback]
    return learn(marked, next(iter(confirmed), None)) if marked else None


def needed_a_doubt_lifted(episode: Episode) -> bool:
    """Whether it passed only by a judge's word, an approval, insisting, or a low threshold."""
    for trace in episode.traces:
        was_lifted = trace.reflection is not None and trace.reflection.trigger == "low_confidence"
        took_effect = trace.outcome == "ok" or (trace.answer is not None and not trace.is_error)
        if took_effect and (was_lifted or trace.confidence < _SURE) and trace.doubts:
            return True
    return episode.confidence < _SURE


def _is_sound(candidate: Candidate, tools: Container[str]) -> bool:
    episode = candidate.episode
    has_tools = all(tool in tools for tool in candidate.run.route)
    is_trusted = episode.feedback is not None or not needed_a_doubt_lifted(episode)
    is_success = candidate.run.is_right and bool(episode.answer) and not episode.retired
    return is_success and has_tools and is_trusted


def _outdates(later: Candidate, earlier: Candidate) -> bool:
    """Whether a later run only made the same look-ups, and found something else."""
    now, then = later.run.results, earlier.run.results
    if now.keys().isdisjoint(then) or later.episode.created_at <= earlier.episode.created_at:
        return False
    is_same_route = later.run.route == earlier.run.route and not earlier.run.writing_tools
    return is_same_route and any(now[call] != then[call] for call in now.keys() & then.keys())
