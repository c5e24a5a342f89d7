"""Works out which look-up is due, from the words that tools, task and results have in common.

A value labelled "order" fits a parameter `order_id`, and a tool whose description mentions
"invoice" comes before the tool that takes one.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ai_sdk.checks.calls import Call
from ai_sdk.checks.evidence import Evidence
from ai_sdk.core.messages import Action
from ai_sdk.core.step import Step
from ai_sdk.core.text import stem
from ai_sdk.core.vocabulary import common_words, fold, has, name_words
from ai_sdk.runtime.effects import effect_of
from ai_sdk.tools import Tool

_READ = 2_000  # characters of each result
_NAME = r"[A-Z\u00c0-\u00de](?:[^\W\d]|-(?!\d)){1,24}(?![\w-])"
# Only codes, names and single words: these are shown again, and must not be able to instruct.
_VALUE = re.compile(
    r"(?<![\w@./-])(?:"
    r"(?=[\w@./-]{0,40}[\d_@])\w[\w@./-]{2,59}(?<![./-])(?![\w@]|[\"']?[:=])"
    rf"|{_NAME}(?: {_NAME}){{0,3}}(?!\w|[\"']?[:=])"
    r"|(?:(?<=[:=] )|(?<=[\"'=]))[a-z][\w-]{1,24}(?=[\"']?(?:[,;.?}\n]|$)))"
)


@dataclass(frozen=True)
class _LookUp:
    """A tool that only reads and needs one value, with the words for what goes in and comes out."""

    parameter: str
    is_numeric: bool
    takes: set[str]
    gives: set[str]

    def suits(self, value: str) -> bool:
        if self.is_numeric:
            return value.isdecimal()
        return not self.parameter.endswith("id") or any(map(str.isdigit, value))


class LookUps:
    """A run's look-up tools, which of all tools have given a result, and the values at hand."""

    def __init__(self, evidence: Evidence, run_id: str) -> None:
        self.tools, task = dict(_look_ups(evidence.tools.values())), evidence.own_task
        calls = [call for call in evidence.calls if call.run_id == run_id]
        self._tried = [self._aim(call) for call in calls]
        self.used = {call.tool for call in calls if call.outcome == "ok"}
        self._values = dict(_values_in(task, reach=1))
        self._given = set(self._values)
        self._asked = self._wanted = _stems(task) - _stems(" ".join(self._values))
        self._is_answered = False
        for call in calls:
            if call.outcome == "ok":
                self._read(call, call.observation[:_READ])

    def next_call(self) -> tuple[str, dict[str, str | int]] | None:
        """Return the most promising call, unless the results seem to hold what the task asks."""
        ranked = sorted(self._candidates())
        if not ranked:
            return None
        _, name, value = ranked[0]
        tool = self.tools[name]
        return name, {tool.parameter: int(value) if tool.is_numeric else value}

    def stops_short(self, answer: str) -> bool:
        """Whether a look-up is due, and an answer gives only its key, or nothing new at all."""
        if (due := self.next_call()) is None or due[0] not in self._distances():
            return False
        stated = {value for value, _ in _values_in(answer)} - self._given
        if not self._tried:
            return not stated and "?" not in answer and len(self._given) == 1  # not "A or B?"
        return stated == set(due[1].values()) and not self.tools[due[0]].takes & self._asked

    def is_guess(self, call: Action) -> bool:
        """Whether a look-up was given a value that nothing calls by its parameter's name."""
        name, value = self._aim(call)
        labels = (label for each, label in self._values.items() if each.casefold() == value)
        is_key = name in self.tools and len(value.split()) <= 4  # a search may well find nothing
        return is_key and not any(label & self.tools[name].takes for label in labels)

    def refused_in(self, step: Step) -> str | None:
        """Return the tool that has just failed, for the first time, on a value that fits it."""
        for call in step.actions:
            is_first = self._tried.count(self._aim(call)) == 1 and call.tool in self.tools
            result = step.results[call.id]
            is_absent = has("absence", fold(result.observation))
            if result.outcome == "failed" and is_first and not (is_absent or self.is_guess(call)):
                return call.tool
        return None

    def _read(self, call: Call, result: str) -> None:
        """Note a result's new values. One that no tool claims is what its own tool speaks of."""
        tool = self.tools.get(call.tool)
        new = [(value, label) for value, label in _values_in(result) if value not in self._values]
        keys = {word for other in self.tools.values() for word in other.takes}
        for value, label in new:
            is_claimed = bool(label & keys)
            is_bare = tool and not is_claimed and (len(new) == 1 or not label)
            self._values[value] = label | tool.gives if tool and is_bare else label
        if tool:
            # In "bus route: R7", a result has only named the key to the tool about buses.
            told = (_stems(result) | tool.gives).difference(
                keys, *(it for _, it in new if it & keys)
            )
            self._is_answered = bool(told & self._wanted)
            self._wanted = self._wanted - told - tool.takes

    def _candidates(self) -> Iterator[tuple[tuple[int, ...], str, str]]:
        """Rank untried calls: named values before guesses, then those nearest to what is asked."""
        distances = self._distances()
        if self._is_answered and not distances:
            return
        for position, (value, label) in enumerate(self._values.items()):
            is_given = value in self._given
            is_claimed = any(label & tool.takes for tool in self.tools.values())
            for order, (name, tool) in enumerate(self.tools.items()):
                is_named = bool(label & tool.takes)
                is_loose = name in distances and not (is_claimed or value[0].isdigit())
                may_fit = is_named or (not self.used if is_given else is_loose)
                is_open = (name, value.casefold()) not in self._tried
                if may_fit and is_open and tool.suits(value):
                    is_fed = any(tool.takes & other.gives for other in self.tools.values())
                    distance = distances.get(name, len(self.tools))
                    is_wild = is_given and is_fed and not is_named
                    is_aimless = name not in distances and not is_given
                    rank = is_wild, is_aimless, not is_named, distance, -position, order
                    yield rank, name, value

    def _distances(self) -> dict[str, int]:
        """Count the calls between each unused look-up and one that speaks of what is asked."""
        unused = {name: tool for name, tool in self.tools.items() if name not in self.used}
        distances: dict[str, int] = {}
        needed, distance = self._wanted, 0
        while ring := [name for name, tool in unused.items() if (tool.gives | tool.takes) & needed]:
            distances |= dict.fromkeys(ring, distance)
            needed = {word for name in ring for word in unused.pop(name).takes}
            distance += 1
        return distances

    def _aim(self, call: Action | Call) -> tuple[str, str]:
        tool = self.tools.get(call.tool)
        return call.tool, str(call.arguments.get(tool.parameter, "") if tool else "").casefold()


def _look_ups(tools: Iterable[Tool[..., Any]]) -> Iterator[tuple[str, _LookUp]]:
    for tool in tools:
        spec = tool.spec
        required = spec.parameters.get("required") or []
        if effect_of(tool) == "read" and not tool.terminate and len(required) == 1:
            schema = spec.parameters.get("properties", {}).get(required[0])
            if isinstance(schema, dict) and schema.get("type") in ("string", "integer"):
                takes = _stems(required[0]) or _stems(spec.name)
                gives = _stems(f"{spec.name} {spec.description}") - takes
                yield spec.name, _LookUp(required[0], schema["type"] == "integer", takes, gives)


def _values_in(text: str, reach: int = 3) -> Iterator[tuple[str, set[str]]]:
    """Yield each name or code with the words before it, as "order" in "order_id: A17"."""
    end = 0
    for match in _VALUE.finditer(text):
        clause = re.split(r"[,;\n{]|[.?!] ", text[end : match.start()])[-1]
        only_opens_a_sentence = not clause.strip() and match[0].isalpha()
        if not only_opens_a_sentence or match[0] == text.strip(" .\n"):
            end = match.end()
            yield match[0], _stems(" ".join(re.findall(r"[^\W_]+", clause)[-reach:]))


def _stems(text: str) -> set[str]:
    words = set(name_words(text).split()) - common_words()
    return {stem(word)[:5] for word in words if len(word) > 2}
