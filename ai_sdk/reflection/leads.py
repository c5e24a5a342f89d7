"""Works out, from the tools' descriptions and the results so far, which look-up is due.

It goes by words alone: a value called "order" fits a parameter `order_id`, and a tool whose
description mentions "invoice" leads to the tool that takes one.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ai_sdk.core.messages import Action, ToolSpec
from ai_sdk.core.state import Step
from ai_sdk.reflection.mentions import Words, in_question, in_result, sought_in, stems
from ai_sdk.reflection.setbacks import found_nothing, setback_in
from ai_sdk.runtime.run import Run
from ai_sdk.tools.reading import only_reads

_READ_RESULTS = 12
_WANTS_A_CODE = re.compile(r"(?:^|_)(?:id|code|number|no)$")


@dataclass(frozen=True)
class LookUp:
    """A tool that reads and needs one value, with the words for what goes in and comes out."""

    name: str
    parameter: str
    is_numeric: bool
    takes: Words
    yields: Words

    def suits(self, value: str) -> bool:
        if self.is_numeric:
            return value.isdecimal()
        return any(map(str.isdigit, value)) or not _WANTS_A_CODE.search(self.parameter)


@dataclass(frozen=True)
class Lead:
    """A call that was not tried."""

    look_up: LookUp
    value: str

    @property
    def arguments(self) -> dict[str, str | int]:
        return {self.look_up.parameter: int(self.value) if self.look_up.is_numeric else self.value}


class Trail:
    """Where a run stands after its latest step.

    Attributes:
        used: The tools that have given a result, or said that a fitting value has none.
    """

    def __init__(self, run: Run) -> None:
        self._tools, self._task = run.agent.tools, run.state.started.task
        made = (_look_up(it) for it in self._tools.specs if only_reads(self._tools[it.name]))
        self.look_ups = {it.name: it for it in made if it}
        calls = [(it, step.results[it.id]) for step in run.state.steps for it in step.reply.actions]
        found = [(call, result.observation) for call, result in calls if not setback_in(result)]
        self._tried = {self._aim(call) for call, _ in calls}
        self._worked = {self._aim(call) for call, _ in found}
        self._seen = _union(stems(text) for _, text in found[-_READ_RESULTS:])
        self._given = list(in_question(self._task))
        self._found = [
            mention
            for call, text in found[-_READ_RESULTS:]
            for mention in in_result(text, self._yields(call.tool))
        ]
        self.used = {call.tool for call, _ in found} | {
            call.tool for call, it in calls if found_nothing(it) and self.is_well_aimed(call)
        }

    def next_lead(self) -> Lead | None:
        """The most promising call, unless the results seem to hold all that the task asks."""
        ranked = dict(self._leads()) if self._distances or not self.used else {}
        return min(ranked, key=ranked.__getitem__, default=None)

    def is_unfinished(self) -> bool:
        """Whether it began to look, and a call is at hand that leads to what the task asks."""
        lead = self.next_lead()
        return bool(self._tried and lead and lead.look_up.name in self._distances)

    def went_astray(self, step: Step) -> bool:
        """Whether a look-up was repeated, invalid, unknown, or given a guess at its value."""
        return any(
            step.is_repeat or call.id not in step.started or self._skipped_a_hop(call, step)
            for call in step.reply.actions
            if call.tool in self.look_ups or call.tool not in self._tools
            if not step.results[call.id].observation.startswith("Error: Denied")
        )

    def is_well_aimed(self, call: Action) -> bool:
        """Whether the task or a result calls the value what this tool takes."""
        tool, value = self._aim(call)
        return tool in self.look_ups and any(
            it.value.casefold() == value and it.label & self.look_ups[tool].takes
            for it in (*self._given, *self._found)
        )

    def _skipped_a_hop(self, call: Action, step: Step) -> bool:
        look_up = self.look_ups[call.tool]
        is_misfit = self._is_fed(look_up) or not look_up.suits(self._aim(call)[1])
        return bool(
            setback_in(step.results[call.id]) and is_misfit and not self.is_well_aimed(call)
        )

    def _leads(self) -> Iterator[tuple[Lead, tuple[float, ...]]]:
        """Each with its rank: named values before guesses, near before far, new before old."""
        for position, mention in enumerate((*self._given, *self._found)):
            value, is_given = mention.value.casefold(), position < len(self._given)
            accepted = (it for it in self.look_ups.values() if (it.name, value) in self._worked)
            known_as = _union(it.takes for it in accepted)
            named = [it for it in self.look_ups.values() if it.takes & (mention.label | known_as)]
            may_be_anything = not known_as and (is_given or not (named or value[0].isdigit()))
            for it in self.look_ups.values() if may_be_anything else named:
                distance, is_guess = self._distances.get(it.name, math.inf), it not in named
                is_idle = (
                    is_guess and not is_given and (distance == math.inf or it.name in self.used)
                )
                if it.suits(value) and (it.name, value) not in self._tried and not is_idle:
                    is_wild = is_guess and self._is_fed(it)
                    rank = is_wild, is_guess, distance, -position
                    yield Lead(it, mention.value), rank

    @cached_property
    def _distances(self) -> dict[str, int]:
        """How many calls lie between each unused look-up and one that the task asks for."""
        unused = [it for it in self.look_ups.values() if it.name not in self.used]
        covered = _union(it.takes for it in self.look_ups.values() if it.name in self.used)
        asked = stems(self._task) - covered
        on_the_way = asked - sought_in(self._task)
        ring = [it for it in unused if it.yields & (asked - self._seen) or it.takes & on_the_way]
        distances: dict[str, int] = {}
        while ring:
            distances |= dict.fromkeys((it.name for it in ring), len(set(distances.values())))
            needed = _union(it.takes for it in ring)
            ring = [it for it in unused if it.name not in distances and it.yields & needed]
        return distances

    def _yields(self, tool: str) -> Words:
        return self.look_ups[tool].yields if tool in self.look_ups else frozenset()

    def _is_fed(self, look_up: LookUp) -> bool:
        return any(look_up.takes & it.yields for it in self.look_ups.values())

    def _aim(self, call: Action) -> tuple[str, str]:
        look_up = self.look_ups.get(call.tool)
        value = call.arguments.get(look_up.parameter, "") if look_up else ""
        return call.tool, str(value).strip().casefold()


def trail_if_lost(run: Run) -> Trail | None:
    """The trail, if the run has made a mistake that capable models seldom make."""
    steps = run.state.steps
    if steps[0].reply.problem and not run.agent.output:
        return Trail(run)
    troubled = [it for it in steps if it.is_repeat or any(map(setback_in, it.results.values()))]
    trail = Trail(run) if troubled else None
    return trail if trail and any(map(trail.went_astray, troubled)) else None


def _look_up(spec: ToolSpec) -> LookUp | None:
    required = spec.parameters.get("required") or ()
    schema = spec.parameters.get("properties", {}).get(required[0]) if len(required) == 1 else None
    if not isinstance(schema, dict) or schema.get("type") not in ("string", "integer"):
        return None
    takes = stems(required[0]) or stems(spec.name)
    words = stems(f"{spec.name} {spec.description}")
    return LookUp(spec.name, required[0], schema["type"] == "integer", takes, words - takes)


def _union(sets: Iterable[Words]) -> Words:
    return frozenset().union(*sets)
