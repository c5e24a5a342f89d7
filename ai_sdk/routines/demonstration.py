"""A finished run with its mark, taken apart once so that routines can be learnt from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ai_sdk.core.routines import Condition, FromResult, Origin
from ai_sdk.routines import cues
from ai_sdk.routines.conditions import conditions_of
from ai_sdk.routines.history import Call, History
from ai_sdk.routines.kinds import Profile, profile_of
from ai_sdk.routines.origins import origins_of, source_of, values_from
from ai_sdk.routines.text import as_text, leaves, stems

Origins = dict[str, list[Origin]]  # for each argument, likeliest first

_MAX_CALLS = 20


@dataclass(frozen=True, eq=False)
class Demonstration:
    history: History
    is_right: bool
    answer: str = ""

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.history)

    @cached_property
    def route(self) -> tuple[str, ...]:
        return tuple(call.tool for call in self.history.calls if call.worked)

    @cached_property
    def writing_tools(self) -> frozenset[str]:
        return frozenset(call.tool for call in self.history.writes)

    @cached_property
    def results(self) -> dict[str, str]:
        return {call.key: call.result for call in self.history.reads}

    @cached_property
    def origins(self) -> dict[Call, Origins]:
        """For each call that worked, but for repeats. A right run left out no row that was due."""
        return {
            call: {
                name: [
                    origin
                    for origin in candidates
                    if not (self.is_right and self._leaves_rows_out(origin, call, name))
                ]
                for name, candidates in origins.items()
            }
            for call, origins in self._possible_origins.items()
        }

    @cached_property
    def _possible_origins(self) -> dict[Call, Origins]:
        distinct: dict[str, Call] = {}
        for call in self.history.calls:
            if call.worked and len(distinct) < _MAX_CALLS and not self._was_refused(call):
                distinct.setdefault(call.key, call)
        return {
            call: {
                name: origins_of(call, name, self.history.before(call)) for name in call.arguments
            }
            for call in distinct.values()
        }

    @cached_property
    def written(self) -> dict[str, Origins]:
        """For each tool that it wrote with, the origins that hold for all of those calls."""
        written: dict[str, Origins] = {}
        for call, origins in self.origins.items():
            if call.is_write:
                so_far = written.get(call.tool, origins)
                written[call.tool] = {
                    name: [origin for origin in so_far[name] if origin in origins.get(name, ())]
                    for name in so_far
                }
        return written

    @cached_property
    def leaves_rows_out(self) -> bool:
        """Whether the task asks for each row, and one that fits it best got no write."""
        return any(
            self._leaves_rows_out(candidates[0], call, name)
            for call, origins in self._possible_origins.items()
            for name, candidates in origins.items()
            if call.is_write
        )

    @cached_property
    def conditions(self) -> list[Condition]:
        return list(conditions_of(self.history))

    @cached_property
    def path(self) -> list[Call]:
        """The calls without detours: failures, repeats, and look-ups that led nowhere."""
        kept: list[Call] = []
        for call in reversed(self.origins):
            if call.is_write or self._feeds(call, kept) or self._may_have_mattered(call, kept):
                kept.insert(0, call)
        return kept

    def source(self, call: Call, argument: str) -> Call | None:
        """The call whose result gave an argument. Of two equal calls, that is the first."""
        source = source_of(call.arguments[argument], self.history.before(call))
        same = (other for other in self.origins if source and other.is_like(source))
        return next(same, None)

    def _was_refused(self, call: Call) -> bool:
        """A write that got a sentence quite unlike the one that its last try got."""
        if not (call.is_write and call.result[:1].isalpha() and call.result.count(" ") > 2):
            return False
        last = next(other for other in reversed(self.history.calls) if other.tool == call.tool)
        said, said_at_last = set(stems(call.result)), set(stems(last.result))
        return len(said & said_at_last) < len(said | said_at_last) / 4

    def _feeds(self, read: Call, later: list[Call]) -> bool:
        """Whether a later call took a value from it, or the answer a word."""
        if any(self.source(call, name) is read for call in later for name in call.arguments):
            return True
        if any(call.is_write for call in later) or read.outcome != "ok":
            return False
        used = self.words_used(later).intersection(stems(read.result))
        before = (call.result for call in self.history.before(read).calls)
        return bool(used.difference(*map(stems, (*before, *leaves(read.arguments)))))

    def _may_have_mattered(self, read: Call, later: list[Call]) -> bool:
        """A comparison, a sum or a check before writing copies nothing from its look-ups."""
        task = self.history.task
        is_done_over = any(call.tool == read.tool for call in later)
        if not self.history.writes:
            origins = self.origins[read].values()
            is_aimed = not origins or any(len(candidates) > 1 for candidates in origins)
            return is_aimed and (read.outcome == "ok" or not is_done_over)
        if not any(call.is_write for call in later):
            return False
        if task.has(cues.CONDITION):
            return not is_done_over or any("" in row for row in read.rows)
        # In any language: to find nothing and then write is how "if there is none" is done.
        return not is_done_over and (read.outcome == "ok" or all(call.is_write for call in later))

    def words_used(self, calls: Iterable[Call]) -> set[str]:
        """What the answer and these calls' arguments hold that the task did not give."""
        texts = (self.answer, *(leaf for call in calls for leaf in leaves(call.arguments)))
        used = {stem for text in texts for stem in stems(text)}
        return used.difference(self.history.task.stems, cues.FILLERS)

    def _leaves_rows_out(self, origin: Origin, call: Call, argument: str) -> bool:
        """Whether it speaks of each row, though some row got no such call."""
        if not (isinstance(origin, FromResult) and origin.pick == "each"):
            return False
        source = source_of(call.arguments[argument], self.history.before(call))
        assert source
        besides = call.values - {as_text(call.arguments[argument])}
        rows = values_from(origin, source, self.history.task, besides)
        calls = [other for other in self.history.calls if other.tool == call.tool]
        return not set(map(as_text, rows)) <= {as_text(c.arguments.get(argument)) for c in calls}
