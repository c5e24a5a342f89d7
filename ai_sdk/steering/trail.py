"""Works out, from the tools' descriptions and the results so far, which look-up is due.

It goes by words alone: a value called "order" fits a parameter `order_id`, and a tool whose
description mentions "invoice" comes before the tool that takes one.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ai_sdk.core.messages import Action
from ai_sdk.core.records import ToolFinished
from ai_sdk.core.step import Step
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.stall import is_idle
from ai_sdk.steering.look_ups import LookUp, look_ups_of
from ai_sdk.steering.mentions import (
    Mention,
    in_question,
    in_result,
    is_look_up_task,
    sought_in,
    stems,
    union,
)
from ai_sdk.steering.refusals import found_nothing, wants_another_form, was_refused

_Call = tuple[Action, ToolFinished]

BRIEF_ANSWER = 200  # characters; a model that explains itself at length needs no steering
_READ_RESULTS = 12
_LONGEST_KEY = 4  # words
# A result gives these without the word: "born in 1961" answers "which year".
_KINDS_OF_VALUE = stems("year month day date time city town country place person amount")


@dataclass(frozen=True)
class NextCall:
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
        self._tools, self.task = run.agent.tools, question or run.state.own_task
        self.look_ups = look_ups_of(run)
        self._all = list(self.look_ups.values())
        self.given = list(in_question(self.task, union(tool.words for tool in self._all)))
        calls = [call for step in run.state.steps for call in _own_calls(step)]
        self._has_begun = bool(calls)
        self.calls = calls = list(self._from_its_values(calls)) if question else calls
        found = [(call, result.observation) for call, result in calls if result.outcome == "ok"]
        recent = found[-_READ_RESULTS:]
        self._tried = {self._aim(call) for call, _ in calls}
        self._worked = {self._aim(call) for call, _ in found}
        self._seen = union(stems(text) for _, text in recent)
        self.found = [each for call, text in recent for each in self._mentions(call, text)]
        self.used = {call.tool for call, _ in found} | {
            call.tool
            for call, result in calls
            if found_nothing(result) and self._fits(call, self.found)
        }

    def next_call(self) -> NextCall | None:
        """The most promising call, unless the results seem to hold all that the task asks."""
        ranked = {} if self._seems_answered() else dict(self._candidates())
        return min(ranked, key=ranked.__getitem__, default=None)

    def call_instead_of(self, answer: str) -> NextCall | None:
        """For a run that has made no other mistake: only a call that bears on what was asked."""
        is_guess = len(answer) <= BRIEF_ANSWER and is_look_up_task(self.task)
        due = self.next_call() if is_guess else None
        is_first = not self._has_begun and self._is_about_the_tools
        return due if due and (is_first or due.look_up.name in self._distances) else None

    def is_open(self, latest: Step) -> bool:
        """Whether a call is at hand, or one was just refused and may be corrected."""
        results = (result for _, result in self.calls if result.step == latest.number)
        return any(map(was_refused, results)) or self.next_call() is not None

    def is_unfinished(self) -> bool:
        """Whether a call on the way to what the task asks is at hand, or was never corrected."""
        due = self.next_call()
        if self._has_begun and due and due.look_up.name in self._distances:
            return True
        refused = (call for call, result in self.calls if wants_another_form(result))
        is_stuck = any(call.tool not in self.used and self.is_well_aimed(call) for call in refused)
        return is_stuck and not self._seems_answered()

    def lacks(self) -> str:
        """What the task asks for by name, if no result or used tool speaks of it."""
        sought = sought_in(self.task)
        is_told = stems(sought) & (self.told | _KINDS_OF_VALUE)
        return "" if is_told or any(map(self._may_be_the_answer, self.calls)) else sought

    def went_astray(self, step: Step) -> bool:
        """Whether a look-up was repeated, invalid, unknown, or given a guess at its value."""
        return any(
            is_idle(step) or call.id not in step.started or self._skipped_a_hop(call, step)
            for call in step.actions
            if call.tool in self.look_ups or call.tool not in self._tools
            if step.results[call.id].outcome != "denied"
        )

    def is_well_aimed(self, call: Action) -> bool:
        return self._fits(call, self.given + self.found)

    @property
    def told(self) -> frozenset[str]:
        """The words of the recent results, and of the tools that gave them."""
        return self._seen | union(tool.yields for tool in self._all if tool.name in self.used)

    def _may_be_the_answer(self, made: _Call) -> bool:
        """A bare value does not say what it is, but its tool's description may echo the task."""
        call, result = made
        look_up, text = self.look_ups.get(call.tool), result.observation.strip(" .\n")
        is_bare = [mention.value for mention in in_result(text)] == [text]
        return bool(look_up and is_bare and look_up.yields & stems(self.task))

    def _from_its_values(self, calls: list[_Call]) -> Iterator[_Call]:
        """The calls on the way from this question's own values, and not another question's."""
        known = self.task.casefold()
        for call, result in calls:
            if self._aim(call)[1] in known:
                known += result.observation.casefold() if result.outcome == "ok" else ""
                yield call, result

    def _mentions(self, call: Action, result: str) -> Iterator[Mention]:
        """A result's new values. One alone, or without a label, is what its tool speaks of."""
        tool, asked = self._aim(call)
        new = [
            each for each in in_result(result) if not asked or asked not in each.value.casefold()
        ]
        for mention in new:
            is_claimed = any(mention.label & other.takes for other in self._all)
            if tool in self.look_ups and not is_claimed and (len(new) == 1 or not mention.label):
                yield Mention(mention.value, mention.label | self.look_ups[tool].yields)
            else:
                yield mention

    def _fits(self, call: Action, mentions: list[Mention]) -> bool:
        """Whether the call's value is called what its tool takes."""
        tool, value = self._aim(call)
        if not (look_up := self.look_ups.get(tool)) or not look_up.suits(value):
            return False
        return any(
            each.value.casefold() == value and each.label & look_up.takes for each in mentions
        )

    def _skipped_a_hop(self, call: Action, step: Step) -> bool:
        if not (look_up := self.look_ups.get(call.tool)):
            return False  # the run was begun by an agent with other tools
        value = self._aim(call)[1]
        if len(value.split()) > _LONGEST_KEY or "://" in value or '"' in value:
            return False  # a search or a link that gets nowhere is no mistake
        others = (Action("", tool.name, {tool.parameter: value}) for tool in self._all)
        is_misfit = self._is_fed(look_up) or not look_up.suits(value)
        is_misfit = is_misfit or any(map(self.is_well_aimed, others))
        got_nowhere = step.results[call.id].outcome != "ok"
        return got_nowhere and is_misfit and not self.is_well_aimed(call)

    def _seems_answered(self) -> bool:
        topic = stems(self.task) - union(stems(mention.value) for mention in self.given)
        return bool(topic & self.told) and not self._distances and not self.lacks()

    def _candidates(self) -> Iterator[tuple[NextCall, tuple[float, ...]]]:
        """Each with its rank: named values before guesses, near before far, new before old."""
        may_guess = self._is_about_the_tools or self._has_begun
        for position, mention in enumerate(self.given + self.found):
            value, is_given = mention.value.casefold(), position < len(self.given)
            known_as = union(tool.takes for tool in self._all if (tool.name, value) in self._worked)
            fitting = [tool for tool in self._all if tool.suits(value)]
            named = [tool for tool in fitting if tool.takes & (mention.label | known_as)]
            may_be_anything = not known_as and (is_given or not (named or _is_no_key(mention)))
            for tool in fitting if may_be_anything and may_guess else named:
                distance, is_guess = self._distances.get(tool.name, math.inf), tool not in named
                is_aimless = distance == math.inf
                is_pointless = is_guess and not is_given and (is_aimless or tool.name in self.used)
                if (tool.name, value) not in self._tried and not is_pointless:
                    is_wild = is_guess and is_given and self._is_fed(tool)
                    rank = is_wild, is_aimless and not is_given, is_guess, distance, -position
                    yield NextCall(tool, mention.value), rank

    @cached_property
    def _is_about_the_tools(self) -> bool:
        return any(tool.words & stems(self.task) for tool in self._all)

    @cached_property
    def _distances(self) -> dict[str, int]:
        """How many calls lie between each unused look-up and one that the task asks for."""
        unused = [tool for tool in self._all if tool.name not in self.used]
        asked = stems(self.task) - union(tool.takes for tool in self._all if tool.name in self.used)
        on_the_way = asked - stems(sought_in(self.task))
        ring = [tool for tool in unused if self._news_from(tool) & asked or tool.takes & on_the_way]
        distances: dict[str, int] = {}
        while ring:
            distances |= dict.fromkeys((tool.name for tool in ring), len(set(distances.values())))
            needed = union(tool.takes for tool in ring)
            ring = [tool for tool in unused if tool.name not in distances and tool.yields & needed]
        return distances

    def _news_from(self, look_up: LookUp) -> frozenset[str]:
        """In "bus route: R7", a result has only named the key to the tool about buses."""
        labels = union(mention.label for mention in self.found if mention.label & look_up.takes)
        return look_up.yields - (self._seen - labels)

    def _is_fed(self, look_up: LookUp) -> bool:
        return any(look_up.takes & tool.yields for tool in self._all if tool is not look_up)

    def _aim(self, call: Action) -> tuple[str, str]:
        look_up = self.look_ups.get(call.tool)
        value = call.arguments.get(look_up.parameter, "") if look_up else ""
        return call.tool, str(value).strip().casefold()


def _own_calls(step: Step) -> Iterator[_Call]:
    """Without those that copy a recalled example, whose results are about another subject."""
    for action in step.actions:
        checked = step.checks.get(action.id)
        if not (checked and any(doubt.code == "copied_example" for doubt in checked.doubts)):
            yield action, step.results[action.id]


def _is_no_key(mention: Mention) -> bool:
    """A quantity, or a plain word as in "status: open", is not worth a guess."""
    return mention.value[0].isdigit() or (mention.value.isalpha() and mention.value.islower())
