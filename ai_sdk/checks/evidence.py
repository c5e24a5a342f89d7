"""What a run has been told, and by whom.

A recalled episode, the SDK's own advice and an answer that was turned back are no evidence.
Nothing is indexed: sources are searched for a value, the likeliest first.
"""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice

from ai_sdk.checks.arguments import leaves, role_of
from ai_sdk.checks.matching import unescaped
from ai_sdk.checks.sources import (
    Source,
    accepted_answer,
    has_attachments,
    invented_in,
    runs_before,
    sources_of,
    unsourced,
)
from ai_sdk.checks.values import Value, values_in
from ai_sdk.core.doubts import ValueSource
from ai_sdk.runtime.run import Run

_CSV_HEADER = re.compile(r"\w[\w ]{0,60}(?:,\w[\w ]{0,60})+\r?\n")
_MAX_EARLIER_RUNS = 200
_MAX_PARSED_CHARACTERS = 64_000
_MAX_PARSED_SOURCES = 24


class Evidence:
    """What the model knew when it wrote the run's latest step."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def sources(self) -> Iterator[Source]:
        for run in self._run.lineage():
            yield from sources_of(run.state, is_own=run is self._run)
            yield Source(run.system_prompt, "system")
            for earlier in islice(runs_before(run.state), _MAX_EARLIER_RUNS):
                yield from sources_of(earlier, is_own=False)
                yield Source(accepted_answer(earlier), "derived", echo=invented_in(earlier))
        yield self._tools

    def find(self, value: Value) -> Source | None:
        return next((source for source in self.sources() if source.has(value)), None)

    def source_of(self, text: str) -> ValueSource:
        """Where a word or a code stands, as it is."""
        source = self.find(Value("identifier", text))
        return ValueSource(text, source.origin, source.step) if source else ValueSource(text)

    def written(self) -> Iterator[Source]:
        """What the session's writes wrote, which an answer may report, less their inventions."""
        for state in (self._run.state, *islice(runs_before(self._run.state), _MAX_EARLIER_RUNS)):
            for step in reversed(state.steps):
                for action in step.actions:
                    checked, result = step.checks.get(action.id), step.results.get(action.id)
                    if checked and checked.effect == "write" and result and result.outcome == "ok":
                        text = "\n".join(str(leaf) for _, leaf in leaves(action.arguments))
                        yield Source(text, "derived", echo=unsourced(checked.sources))

    @cached_property
    def recent(self) -> list[Source]:
        """The instructions and the newest sources: as much as is read whole, to derive from."""
        room, chosen = _MAX_PARSED_CHARACTERS, []
        for source in islice(filter(lambda each: each.text, self.sources()), _MAX_PARSED_SOURCES):
            if room > 0 and source is not self._tools:
                chosen.append(source)
                room -= len(source.text)
        if all(source.origin != "system" for source in chosen):
            chosen.append(Source(self._run.system_prompt, "system"))
        return chosen

    @cached_property
    def known(self) -> list[tuple[Source, tuple[Value, ...]]]:
        """The values in the recent sources."""
        return [(source, _own_values(source)) for source in self.recent]

    @cached_property
    def user_words(self) -> str:
        return "\n".join(source.text for source in self.recent if source.origin == "user")

    @cached_property
    def has_attachments(self) -> bool:
        """Whether this run was shown something that only a model can read."""
        return has_attachments(self._run.state)

    @cached_property
    def _tools(self) -> Source:
        return Source("\n".join(map(repr, self._run.prompt.tools)), "system")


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
