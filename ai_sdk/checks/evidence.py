"""What a run has been told, by whom, and what it has done.

A recalled episode, the SDK's own advice and a rejected answer are no evidence.
Sources are searched for a value, the likeliest first. An earlier turn is read only once.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any
from weakref import WeakKeyDictionary

from ai_sdk.checks.arguments import leaves, role_of
from ai_sdk.checks.calls import Call, calls_in, calls_of
from ai_sdk.checks.matching import (
    Span,
    is_converted,
    is_free_text,
    plain,
    plain_spellings,
    unescaped,
)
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
from ai_sdk.core.outcomes import Effect
from ai_sdk.core.records import Recalled
from ai_sdk.core.state import RunState
from ai_sdk.runtime.run import Run
from ai_sdk.tools import Tool, ToolRegistry

_CSV_HEADER = re.compile(r"\w[\w ]{0,60}(?:,\w[\w ]{0,60})+\r?\n")
_MAX_CONVERTED = 8
_MAX_EARLIER_RUNS = 200
_MAX_PARSED_CHARACTERS = 64_000
_MAX_PARSED_SOURCES = 24
_USER, _GIVEN, _OWN_WORDS = ("user",), ("user", "system", "note", "result"), ("derived",)


@dataclass(frozen=True)
class Match:
    """A value stands at `span` in the source's text."""

    source: Source
    span: Span

    @property
    def in_free_text(self) -> bool:
        return self.source.origin == "result" and is_free_text(self.source.text, self.span)


class _Turn:
    """An earlier run of the conversation. It has ended, so what it holds is kept."""

    def __init__(self, state: RunState, tools: ToolRegistry) -> None:
        answer, place = without_examples(accepted_answer(state)), Place("answer", state.id, start=0)
        self.sources = [*sources_of(state), Source(answer, "derived", place, invented_in(state))]
        self.sources += inner_findings_of(state)
        self.calls = [*calls_of(state, tools), *calls_in(state.history, tools)]
        self.inherited = state.inherited
        self.texts: dict[tuple[str, ...], str] = {
            origins: plain("\n".join(it.text for it in self.sources if it.origin in origins))
            for origins in (_USER, _GIVEN, _OWN_WORDS)
        }


_TURNS: WeakKeyDictionary[RunState, _Turn] = WeakKeyDictionary()


class Evidence:
    """What the model knew when it wrote the run's latest step. Every check is given one.

    `effect` is that of the call under review, and `None` for an answer.
    """

    def __init__(self, run: Run, effect: Effect | None = None) -> None:
        self._run, self._effect = run, effect
        self._root = [*run.lineage()][-1].state

    def sources(self) -> Iterator[Source]:
        """Yield every source, newest first."""
        return self._sources(self._earlier_turns())

    def find(self, value: Value, reach: int | None = None) -> Match | None:
        """Return where the value stands. The model's own words count only if nothing else has it.

        For a call it matters who has a say, so the user's words are searched first, and then up
        to `reach` sources. For a write, a result's free text counts only if no field has the value.
        """
        if self._effect and (said := next(self._matches(value, _USER), None)):
            return said
        in_prose = repeated = None
        for match in self._matches(value, _GIVEN, reach):
            if self._effect and match.source.is_secondhand:
                repeated = repeated or match
            elif self._effect not in (None, "read") and match.in_free_text:
                in_prose = in_prose or match
            else:
                return match
        return in_prose or repeated or next(self._matches(value, _OWN_WORDS, reach), None)

    def has(self, text: str) -> bool:
        """Whether a word or a code stands in the evidence."""
        return self.find(Value("identifier", text)) is not None

    def find_written(self, value: Value) -> Match | None:
        """Return where an earlier write has the value, unless it was doubted there."""
        states = (run.state for run in self._run.lineage())
        for state in chain(states, _runs_before(self._root)):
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
        tools = self._run.agent.tools
        yield from chain(calls_of(self._root, tools), calls_in(self._root.history, tools))
        for state in _runs_before(self._root):
            yield from self._turn(state).calls

    def has_user_spoken_since(self, call: Call) -> bool:
        """Whether the call is of an earlier turn, or the user said something more after it."""
        return any(call.at < each.at for each in (self._root.started, *self._root.received))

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

    @cached_property
    def tools(self) -> dict[str, Tool[..., Any]]:
        """The tools that the model was offered."""
        tools = self._run.agent.tools
        return {name: tools[name] for name in self._run.offered_tools if name in tools}

    @property
    def own_task(self) -> str:
        """The task, without the background that a step of a plan is also told."""
        return self._run.state.own_task

    @property
    def protocol(self) -> str:
        return self._run.prompt.protocol

    @property
    def recalled(self) -> Recalled | None:
        """What memory gave the run. The model saw it, although it is no evidence."""
        return self._run.state.recalled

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

    def _sources(self, turns: Iterable[_Turn]) -> Iterator[Source]:
        for run in self._run.lineage():
            yield from sources_of(run.state)
            if not run.state.started.program:
                yield _instructions(run)
        for run in self._run.lineage():
            yield from inner_findings_of(run.state)
        for turn in turns:
            yield from turn.sources
        yield self._tools

    def _matches(
        self, value: Value, origins: tuple[str, ...], reach: int | None = None
    ) -> Iterator[Match]:
        if origins is _USER:  # A long run has few of these among many results.
            said = (
                chain(words_of_user(it.state), history_of(it.state)) for it in self._run.lineage()
            )
            turns = (turn.sources for turn in self._turns_with(value, origins))
            sources: Iterable[Source] = chain.from_iterable(chain(said, turns))
        else:
            sources = islice(self._sources(self._turns_with(value, origins)), reach)
        # A number that stands as itself comes before one read as cents, or cut from a code.
        converted: list[Match] = []
        chosen = (source for source in sources if source.origin in origins)
        for match in (Match(source, span) for source in chosen for span in source.spans(value)):
            if is_converted(value, match.source.text[slice(*match.span)]):
                converted.append(match)
            else:
                yield match
            if len(converted) == _MAX_CONVERTED:
                break
        yield from converted

    def _turns_with(self, value: Value, origins: tuple[str, ...]) -> Iterator[_Turn]:
        """Yield the earlier turns that may hold the value, going by a quick look at their text."""
        spellings = plain_spellings(value)
        found = (turn for turn in self._all_turns for it in spellings if it in turn.texts[origins])
        yield from dict.fromkeys(found)

    @cached_property
    def _all_turns(self) -> list[_Turn]:
        return list(self._earlier_turns())

    def _earlier_turns(self) -> Iterator[_Turn]:
        return map(self._turn, _runs_before(self._root))

    def _turn(self, state: RunState) -> _Turn:
        turn = _TURNS.get(state)
        if turn is None or turn.inherited is not state.inherited:  # Older runs were dropped.
            turn = _TURNS[state] = _Turn(state, self._run.agent.tools)
        return turn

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
