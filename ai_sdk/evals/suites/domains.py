"""The hard suite's three worlds: their facts, their tools and their kinds of question."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files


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
