"""Works out, from the tools' descriptions and the results so far, which look-up is due.

It goes by words alone: a value called "order" fits a parameter `order_id`, and a tool whose
description mentions "invoice" leads to the tool that takes one.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ai_sdk.core.messages import Action
from ai_sdk.core.records import ToolFinished
from ai_sdk.core.step import Step
from ai_sdk.reflection.evidence import Evidence
from ai_sdk.reflection.look_ups import LookUp, look_ups_of
from ai_sdk.reflection.mentions import Mention, in_question, in_result, sought_in, stems, union
from ai_sdk.reflection.setbacks import found_nothing, setback_in, wants_another_form, was_refused
from ai_sdk.runtime.run import Run

_Call = tuple[Action, ToolFinished]

_READ_RESULTS = 12
# A result gives these without the word: "born in 1961" answers "which year".
_KINDS_OF_VALUE = stems("year month day date time city town country place person amount")


@dataclass(frozen=True)
class Lead:
    """A call that was not tried."""

    look_up: LookUp
    value: str

    @property
    def arguments(self) -> dict[str, str | int]:
        return {self.look_up.parameter: int(self.value) if self.look_up.is_numeric else self.value}


class Trail:
    """Where a run stands after its latest step, with its task or with one question of several.

    Attributes:
        given: The values in the task.
        found: The values in the recent results.
        used: The tools that have given a result, or have none for a value that another gave.
    """

    def __init__(self, run: Run, question: str = "") -> None:
        self._tools, self.task = run.agent.tools, question or own_task(run)
        self.look_ups = look_ups_of(self._tools)
        self.given = list(in_question(self.task, union(it.words for it in self._all)))
        borrowed = borrowed_calls(run)
        calls = [(it, step.results[it.id]) for step in run.state.steps for it in step.reply.actions]
        calls = [(call, result) for call, result in calls if call.id not in borrowed]
        self._has_begun = bool(calls)
        self.calls = calls = list(self._from_its_values(calls)) if question else calls
        found = [(call, result.observation) for call, result in calls if not setback_in(result)]
        recent = found[-_READ_RESULTS:]
        self._tried = {self._aim(call) for call, _ in calls}
        self._worked = {self._aim(call) for call, _ in found}
        self._seen = union(stems(text) for _, text in recent)
        self.found = [it for call, text in recent for it in self._mentions(call, text)]
        self.used = {call.tool for call, _ in found} | {
            call.tool for call, it in calls if found_nothing(it) and self._fits(call, self.found)
        }

    def next_lead(self) -> Lead | None:
        """The most promising call, unless the results seem to hold all that the task asks."""
        ranked = {} if self._seems_answered() else dict(self._leads())
        return min(ranked, key=ranked.__getitem__, default=None)

    def is_open(self, latest: Step) -> bool:
        """Whether a call is at hand, or one was just refused and may be mended."""
        results = (it for _, it in self.calls if it.step == latest.number)
        return any(map(was_refused, results)) or self.next_lead() is not None

    def is_unfinished(self) -> bool:
        """Whether a call that leads to what the task asks is at hand, or was never mended."""
        lead = self.next_lead()
        if self._has_begun and lead and lead.look_up.name in self._distances:
            return True
        refused = (call for call, result in self.calls if wants_another_form(result))
        is_stuck = any(it.tool not in self.used and self.is_well_aimed(it) for it in refused)
        return is_stuck and not self._seems_answered()

    def was_needless(self, step: Step) -> bool:
        """Whether it was a stray call, made when the results already held what the task asks."""
        return self._seems_answered() and not any(map(self.is_well_aimed, step.reply.actions))

    def lacks(self) -> str:
        """What the task asks for by name, if no result or used tool speaks of it."""
        sought = sought_in(self.task)
        is_told = stems(sought) & (self.told | _KINDS_OF_VALUE)
        return "" if is_told or any(map(self._may_be_the_answer, self.calls)) else sought

    def went_astray(self, step: Step) -> bool:
        """Whether a look-up was repeated, invalid, unknown, or given a guess at its value."""
        return any(
            step.is_repeat or call.id not in step.started or self._skipped_a_hop(call, step)
            for call in step.reply.actions
            if call.tool in self.look_ups or call.tool not in self._tools
            if not step.results[call.id].observation.startswith("Error: Denied")
        )

    def is_well_aimed(self, call: Action) -> bool:
        return self._fits(call, self.given + self.found)

    @property
    def _all(self) -> list[LookUp]:
        return list(self.look_ups.values())

    @property
    def told(self) -> frozenset[str]:
        """The words of the recent results, and of the tools that gave them."""
        return self._seen | union(it.yields for it in self._all if it.name in self.used)

    def _may_be_the_answer(self, made: _Call) -> bool:
        """A bare value does not say what it is, but its tool's description may echo the task."""
        call, result = made
        look_up, text = self.look_ups.get(call.tool), result.observation.strip(" .\n")
        is_bare = [it.value for it in in_result(text)] == [text]
        return bool(look_up and is_bare and look_up.yields & stems(self.task))

    def _from_its_values(self, calls: list[_Call]) -> Iterator[_Call]:
        """The calls on the way from this question's own values, and not another question's."""
        known = self.task.casefold()
        for call, result in calls:
            if self._aim(call)[1] in known:
                known += "" if setback_in(result) else result.observation.casefold()
                yield call, result

    def _mentions(self, call: Action, result: str) -> Iterator[Mention]:
        """A result's new values. One alone, or without a label, is what its tool speaks of."""
        tool, asked = self._aim(call)
        new = [it for it in in_result(result) if not asked or asked not in it.value.casefold()]
        for it in new:
            is_claimed = any(it.label & other.takes for other in self._all)
            if tool in self.look_ups and not is_claimed and (len(new) == 1 or not it.label):
                yield Mention(it.value, it.label | self.look_ups[tool].yields)
            else:
                yield it

    def _fits(self, call: Action, mentions: list[Mention]) -> bool:
        """Whether the call's value is called what its tool takes."""
        tool, value = self._aim(call)
        if not (look_up := self.look_ups.get(tool)) or not look_up.suits(value):
            return False
        return any(it.value.casefold() == value and it.label & look_up.takes for it in mentions)

    def _skipped_a_hop(self, call: Action, step: Step) -> bool:
        if not (look_up := self.look_ups.get(call.tool)):
            return False  # the run was begun by an agent with other tools
        value = self._aim(call)[1]
        others = (Action("", it.name, {it.parameter: value}) for it in self._all)
        is_misfit = self._is_fed(look_up) or not look_up.suits(value)
        is_misfit = is_misfit or any(map(self.is_well_aimed, others))
        return bool(
            setback_in(step.results[call.id]) and is_misfit and not self.is_well_aimed(call)
        )

    def _seems_answered(self) -> bool:
        topic = stems(self.task) - union(stems(it.value) for it in self.given)
        return bool(topic & self.told) and not self._distances and not self.lacks()

    def _leads(self) -> Iterator[tuple[Lead, tuple[float, ...]]]:
        """Each with its rank: named values before guesses, near before far, new before old."""
        for position, mention in enumerate(self.given + self.found):
            value, is_given = mention.value.casefold(), position < len(self.given)
            known_as = union(it.takes for it in self._all if (it.name, value) in self._worked)
            fitting = [it for it in self._all if it.suits(value)]
            named = [it for it in fitting if it.takes & (mention.label | known_as)]
            may_be_anything = not known_as and (is_given or not (named or _is_no_key(mention)))
            for it in fitting if may_be_anything else named:
                distance, is_guess = self._distances.get(it.name, math.inf), it not in named
                is_aimless = distance == math.inf
                is_idle = is_guess and not is_given and (is_aimless or it.name in self.used)
                if (it.name, value) not in self._tried and not is_idle:
                    is_wild = is_guess and is_given and self._is_fed(it)
                    rank = is_wild, is_aimless and not is_given, is_guess, distance, -position
                    yield Lead(it, mention.value), rank

    @cached_property
    def _distances(self) -> dict[str, int]:
        """How many calls lie between each unused look-up and one that the task asks for."""
        unused = [it for it in self._all if it.name not in self.used]
        asked = stems(self.task) - union(it.takes for it in self._all if it.name in self.used)
        on_the_way = asked - stems(sought_in(self.task))
        ring = [it for it in unused if self._news_from(it) & asked or it.takes & on_the_way]
        distances: dict[str, int] = {}
        while ring:
            distances |= dict.fromkeys((it.name for it in ring), len(set(distances.values())))
            needed = union(it.takes for it in ring)
            ring = [it for it in unused if it.name not in distances and it.yields & needed]
        return distances

    def _news_from(self, look_up: LookUp) -> frozenset[str]:
        """In "bus route: R7", a result has only named the key to the tool about buses."""
        labels = union(it.label for it in self.found if it.label & look_up.takes)
        return look_up.yields - (self._seen - labels)

    def _is_fed(self, look_up: LookUp) -> bool:
        return any(look_up.takes & it.yields for it in self._all if it is not look_up)

    def _aim(self, call: Action) -> tuple[str, str]:
        look_up = self.look_ups.get(call.tool)
        value = call.arguments.get(look_up.parameter, "") if look_up else ""
        return call.tool, str(value).strip().casefold()


def _is_no_key(mention: Mention) -> bool:
    """A quantity, or a plain word as in "status: open", is not worth a guess."""
    return mention.value[0].isdigit() or (mention.value.isalpha() and mention.value.islower())


def own_task(run: Run) -> str:
    """A plan's step is first told the larger task, whose other subjects are not its business."""
    started = run.state.started
    if run.parent and started.plan_step:
        return started.task.split(run.parent.state.started.task, 1)[-1].strip()
    return started.task


def borrowed_calls(run: Run) -> set[str]:
    if not (run.state.recalled and run.state.recalled.messages):
        return set()
    evidence = Evidence.before(run, run.state.steps[-1])
    calls = (call for step in run.state.steps for call in step.reply.message.tool_calls)
    return {it.id for it in calls if evidence.is_borrowed(it)}
