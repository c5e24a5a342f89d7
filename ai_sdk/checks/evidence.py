"""What a run has been told, by whom, and what it has done.

A recalled episode, the SDK's own advice and an answer that was turned back are no evidence.
Nothing is indexed: sources are searched for a value, the likeliest first.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice

from ai_sdk.checks.arguments import leaves, role_of
from ai_sdk.checks.calls import Call, calls_in, calls_of
from ai_sdk.checks.matching import Span, is_free_text, unescaped
from ai_sdk.checks.sources import (
    Source,
    accepted_answer,
    has_attachments,
    history_of,
    inner_findings_of,
    invented_in,
    sources_of,
    unsourced,
    words_of_user,
)
from ai_sdk.checks.statements import Statement, without_examples
from ai_sdk.checks.values import Value, values_in
from ai_sdk.core.doubts import Place
from ai_sdk.core.messages import Message
from ai_sdk.core.outcomes import Effect
from ai_sdk.core.state import RunState
from ai_sdk.runtime.run import Run

_CSV_HEADER = re.compile(r"\w[\w ]{0,60}(?:,\w[\w ]{0,60})+\r?\n")
_MAX_EARLIER_RUNS = 200
_MAX_PARSED_CHARACTERS = 64_000
_MAX_PARSED_SOURCES = 24


@dataclass(frozen=True)
class Match:
    """A value stands at `span` in the source's text."""

    source: Source
    span: Span

    @property
    def in_free_text(self) -> bool:
        return self.source.origin == "result" and is_free_text(self.source.text, self.span)


class Evidence:
    """What the model knew when it wrote the run's latest step. Every check is given one.

    `effect` is that of the call under review, and `None` for an answer.
    """

    def __init__(self, run: Run, effect: Effect | None = None) -> None:
        self._run, self._effect = run, effect

    def sources(self) -> Iterator[Source]:
        for run in self._run.lineage():
            state = run.state
            yield from sources_of(state)
            if not state.started.program:
                yield _instructions(run)
            for earlier in _runs_before(state):
                yield from sources_of(earlier)
                answer, place = accepted_answer(earlier), Place("answer", earlier.id, start=0)
                yield Source(without_examples(answer), "derived", place, invented_in(earlier))
        for state in self._states():
            yield from inner_findings_of(state)
        yield self._tools

    def find(self, value: Value, reach: int | None = None) -> Match | None:
        """Return where the value stands. The model's own words count only if nothing else has it.

        For a call it matters who has a say, so the user's words are searched first, and then up
        to `reach` sources. For a write, a result's free text counts only if no field has the value.
        """
        in_prose = repeated = None
        for source in chain(self._said() if self._effect else (), islice(self.sources(), reach)):
            for span in source.spans(value):
                match = Match(source, span)
                if source.origin == "derived" or (self._effect and source.is_secondhand):
                    repeated = repeated or match
                elif self._effect not in (None, "read") and match.in_free_text:
                    in_prose = in_prose or match
                else:
                    return match
        return in_prose or repeated

    def has(self, text: str) -> bool:
        """Whether a word or a code stands in the evidence."""
        return self.find(Value("identifier", text)) is not None

    def find_written(self, value: Value) -> Match | None:
        """Return where an earlier write has the value, unless it was doubted there."""
        for state in self._states():
            for step in reversed(state.steps):
                for action in step.actions:
                    checked, result = step.checks.get(action.id), step.results.get(action.id)
                    if checked and checked.effect == "write" and result and result.outcome == "ok":
                        text = "\n".join(str(leaf) for _, leaf in leaves(action.arguments))
                        place = Place("call", state.id, step.number, action.id)
                        source = Source(text, "derived", place, unsourced(checked.sources))
                        for span in source.spans(value):
                            return Match(source, span)
        return None

    @cached_property
    def calls(self) -> list[Call]:
        """The finished calls of this run and its sub-agents, in order."""
        return list(calls_of(self._run.state, self._run.agent.tools))[::-1]

    def all_calls(self) -> Iterator[Call]:
        """Yield the finished calls of the whole conversation, newest first."""
        root, tools = [*self._run.lineage()][-1].state, self._run.agent.tools
        for state in chain([root], _runs_before(root)):
            yield from chain(calls_of(state, tools), calls_in(state.history, tools))

    def has_user_spoken_since(self, call: Call) -> bool:
        """Whether the call is of an earlier turn, or the user said something more after it."""
        root = [*self._run.lineage()][-1].state
        return call.at < max([root.started.at, *(message.at for message in root.received)])

    @cached_property
    def request(self) -> Statement:
        """What the user has asked of this run."""
        state = self._run.state.caller
        return Statement("\n".join([state.own_task, *(each.text for each in state.received)]))

    @property
    def is_first_turn(self) -> bool:
        """Whether the task is all that the user has said."""
        state = self._run.state.caller
        return not (state.previous or state.history or state.received)

    @property
    def instructions(self) -> str:
        return self._run.system_prompt

    @property
    def examples(self) -> tuple[Message, ...]:
        """The recalled episodes, which the model saw although they are no evidence."""
        return self._run.state.recalled.messages if self._run.state.recalled else ()

    @cached_property
    def has_attachments(self) -> bool:
        """Whether this run was shown something that only a model can read."""
        return has_attachments(self._run.state)

    @cached_property
    def recent(self) -> list[Source]:
        """The instructions and the newest sources: as much as is read whole, to derive from."""
        room, chosen = _MAX_PARSED_CHARACTERS, []
        for source in islice(filter(lambda each: each.text, self.sources()), _MAX_PARSED_SOURCES):
            if room > 0 and source is not self._tools:
                chosen.append(source)
                room -= len(source.text)
        if all(source.origin != "system" for source in chosen):
            chosen.append(_instructions(self._run))
        return chosen

    @cached_property
    def known(self) -> list[tuple[Source, tuple[Value, ...]]]:
        """Each recent source with its values."""
        return [(source, _own_values(source)) for source in self.recent]

    @cached_property
    def values(self) -> list[Value]:
        return [each for _, values in self.known for each in values]

    @cached_property
    def user_words(self) -> str:
        asked = (each for each in self.recent if each.origin == "user" or each.place.kind == "task")
        return "\n".join(source.text for source in asked)[:4_000]

    def _states(self) -> Iterator[RunState]:
        for run in self._run.lineage():
            yield from chain([run.state], _runs_before(run.state))

    def _said(self) -> Iterator[Source]:
        for state in self._states():
            history = history_of(state) if state.history else ()
            yield from (it for it in chain(words_of_user(state), history) if it.origin == "user")

    @cached_property
    def _tools(self) -> Source:
        described = "\n".join(map(repr, self._run.prompt.tools))
        return Source(described, "system", Place("tools", self._run.id))


def _runs_before(state: RunState) -> Iterator[RunState]:
    for _ in range(_MAX_EARLIER_RUNS):
        if state.previous is None:
            return
        yield (state := state.previous)


def _instructions(run: Run) -> Source:
    start = run.prompt.system.find(run.system_prompt)
    place = Place("system", run.id, len(run.state.steps), start=start if start >= 0 else None)
    return Source(run.system_prompt, "system", place)


def _own_values(source: Source) -> tuple[Value, ...]:
    values = _parsed(source.text[:_MAX_PARSED_CHARACTERS])
    if not source.echo:
        return values
    given = [str(leaf) for name, leaf in leaves(source.echo) if role_of(name) != "setting"]
    echoes = list(values_in("\n".join(given)[:4_000]))
    numbers = {abs(number) for value in echoes for number in value.numbers}
    moments = set() if source.is_lookup else {(value.days, value.minutes) for value in echoes}
    return tuple(
        value
        for value in values
        if (
            numbers.isdisjoint(map(abs, value.numbers))
            if value.numbers
            else (value.days, value.minutes) not in moments or value.kind == "identifier"
        )
    )


@lru_cache(maxsize=64)
def _parsed(text: str) -> tuple[Value, ...]:
    if _CSV_HEADER.match(text) and '"' not in text:  # "2,149.50" is two cells
        text = text.replace(",", "|")
    return tuple(values_in(unescaped(text)))
