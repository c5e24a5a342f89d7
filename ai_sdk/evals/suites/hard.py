"""Generates look-up tasks about invented facts from a seed."""

import random
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from ai_sdk.core.errors import ConfigurationError, ToolError
from ai_sdk.evals.checks import admits_no_answer, contains, tools_used
from ai_sdk.evals.tasks import Task
from ai_sdk.tools import Tool

MAX_ROUNDS = 20
_STARTS = "Bar Cal Dor Fen Gal Har Kel Lor Mar Nor Pel Ros Sel Tor Val Wen Bren Cor Del Tam".split()  # noqa: SIM905
_MIDDLES = ("", "a", "e", "i", "o", "en", "ar", "il")
_ENDS = ("ton", "wick", "by", "den", "ley", "mont", "ford", "ris", "va", "dale", "son", "mer")


@dataclass(frozen=True)
class Lookup:
    """A tool that finds the record whose `key` it is given, and words its `reply` from it.

    Attributes:
        accepts: The fact that it wants instead of `key`, which only its `complaint` tells.
    """

    name: str
    description: str
    key: str
    reply: str
    accepts: str = ""
    complaint: str = ""


@dataclass(frozen=True, eq=False)
class Kind:
    """A question in two wordings, the tools that lead to its answer, and the fact it asks for.

    Attributes:
        answer: None if there is no answer.
        missing: The tool that has no record for this kind's subjects.
    """

    name: str
    wordings: Sequence[str]
    route: str
    answer: str | None = None
    missing: str = ""


@dataclass(frozen=True)
class Domain:
    """In `facts`, # is a digit, @ an invented name, and {fact} an earlier fact."""

    name: str
    facts: Mapping[str, str]
    lookups: tuple[Lookup, ...]
    kinds: tuple[Kind, ...]


DOMAINS = tuple(
    Domain(
        name,
        world["facts"],
        tuple(Lookup(key, **fields) for key, fields in world["lookups"].items()),
        tuple(Kind(key, **fields) for key, fields in world["kinds"].items()),
    )
    for name, world in tomllib.loads((files(__package__) / "domains.toml").read_text()).items()
)


@dataclass(frozen=True)
class Case:
    """A task with the facts behind it, from which a correct run can be written."""

    task: Task
    domain: Domain
    kind: Kind
    facts: Mapping[str, str]


def hard(seed: int = 0, rounds: int = 3, *, learning: bool = False) -> list[Task]:
    """Tasks of 2 to 5 hops in three domains: each round asks each of twelve kinds once.

    With `learning`, the tasks have the same kinds and none of the same values.
    """
    return [case.task for case in cases(seed, rounds, learning=learning)]


def cases(
    seed: int, rounds: int, *, learning: bool = False, domains: Sequence[Domain] = DOMAINS
) -> list[Case]:
    if not 1 <= rounds <= MAX_ROUNDS:
        raise ConfigurationError(f"The hard suite has 1 to {MAX_ROUNDS} rounds, not {rounds}.")
    worlds = [_World(domain, seed) for domain in domains]
    return [
        world.case(kind, round, learning)
        for round in range(rounds)
        for world in worlds
        for kind in world.domain.kinds
    ]


class _World:
    """A domain's invented records and tools. No two tasks share a record or a value."""

    def __init__(self, domain: Domain, seed: int) -> None:
        self.domain = domain
        self._seed = seed
        self._random = random.Random(f"{domain.name} {seed}")
        self._taken: set[str] = set()
        self._chains = {
            (kind, round, learning): self._chain()
            for round in range(MAX_ROUNDS)
            for learning in (False, True)
            for kind in domain.kinds
        }
        self._tools = [self._tool(lookup) for lookup in domain.lookups]

    def case(self, kind: Kind, round: int, learning: bool) -> Case:
        facts = self._chains[kind, round, learning]
        has_looked = tools_used(*kind.route.split()[:-1])  # giving up at once is no solution
        task = Task(
            kind.wordings[round % 2].format_map(facts),
            contains(facts[kind.answer]) if kind.answer else [admits_no_answer(), has_looked],
            id=f"{'learn' if learning else 'test'} {self._seed}: {kind.name} {round + 1}",
            kind=kind.name,
            tools=self._tools,
        )
        return Case(task, self.domain, kind, facts)

    def _chain(self) -> dict[str, str]:
        facts: dict[str, str] = {}
        for name, shape in self.domain.facts.items():
            facts[name] = shape.format_map(facts) if "{" in shape else self._unique(shape)
        return facts

    def _unique(self, shape: str) -> str:
        while (value := re.sub("[#@]", self._draw, shape)) in self._taken:
            pass
        self._taken.add(value)
        return value

    def _draw(self, mark: re.Match[str]) -> str:
        parts: Sequence[Sequence[str]] = (_STARTS, _MIDDLES, _ENDS)
        return "".join(map(self._random.choice, ["123456789"] if mark[0] == "#" else parts))

    def _tool(self, lookup: Lookup) -> Tool[..., Any]:
        chains = [
            chain for (kind, *_), chain in self._chains.items() if kind.missing != lookup.name
        ]
        replies = {
            chain[lookup.accepts or lookup.key].casefold(): lookup.reply.format_map(chain)
            for chain in chains
        }
        misspelt = {chain[lookup.key].casefold() for chain in chains}

        async def look_up(**arguments: str) -> str:
            value = arguments[lookup.key].strip()
            if reply := replies.get(value.casefold()):
                return reply
            if value.casefold() in misspelt:
                raise ToolError(f"Bad format: {lookup.complaint}.")
            raise ToolError(f"No {lookup.key.replace('_', ' ')} {value!r} was found.")

        schema = {
            "type": "object",
            "properties": {lookup.key: {"type": "string"}},
            "required": [lookup.key],
        }
        return Tool(lookup.name, lookup.description, look_up, parameters=schema, side_effect=False)
