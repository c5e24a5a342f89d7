"""What a reply means, before it is given ids and becomes a `Turn`, and the words that mark it."""

import re
from dataclasses import dataclass
from typing import Any

from ai_sdk.core.messages import Action
from ai_sdk.core.text import as_json
from ai_sdk.protocols.literals import Unreadable
from ai_sdk.protocols.names import squeeze

LABEL = re.compile(
    r"^[ \t]*+(?P<heading>\#{1,6} ?)?(?:[->*] |\d{1,2}[.)] )?(?P<bold>[*_]{0,3})"
    r"(?P<name>thoughts?|action(?: ?\d{1,3})?[ _]?input|action|observation|final[ _]?answer|answer)"
    r"(?: ?\d{1,3})?(?P<before_colon>[*_]{0,3}) ?(?:[:\uff1a]|(?(heading)(?=\r?\n)|(?!)))"
    r"(?P<after_colon>(?P=bold))?",
    re.I | re.M,
)
# A sentence about the model's own next move, as opposed to a value or an answer.
INTENT = re.compile(
    r"\(?(?:I(?:'ll|'m going| will| shall| need to| am going)|Let(?: me|'s)|Now,? I|Please wait"
    r"|Waiting|Once (?:I|the)|This (?:will|should))\b"
)
_EXPLAINS = re.compile(r"\b(?:show|explain|example|format|would|like)\b")
# Given as the action, these mean the answer, unless a tool has the name.
ANSWER_ACTIONS = frozenset({"finalanswer", "finish", "answer"})


@dataclass(frozen=True, slots=True)
class Parsed:
    """Calls or an answer, and the thought before them. False if it has only the thought."""

    thought: str = ""
    calls: tuple[Action, ...] = ()
    answer: str | None = None

    def __bool__(self) -> bool:
        return bool(self.calls) or self.answer is not None


def kind_of(label: re.Match[str]) -> str:
    """One of thought, action, input, observation, finalanswer and answer."""
    name = squeeze(label["name"])
    return "input" if name.endswith("input") else name.removesuffix("s")


def leaves_bold_open(label: re.Match[str]) -> bool:
    """Whether the label is written like `**Final Answer: 42**`."""
    return bool(label["bold"] and not label["before_colon"] and not label["after_colon"])


def announces_a_call(lead: str) -> bool:
    """Whether what stands before a call leaves no doubt that it is made, and not shown."""
    lead = lead.strip().removesuffix("```").strip()
    return not lead or bool(INTENT.match(lead) and "\n" not in lead and not _EXPLAINS.search(lead))


def unwrapped(value: Any) -> Any:
    """The answer in `{"answer": x}`, which models pass to an action named for the answer."""
    if isinstance(value, dict) and [*map(squeeze, value)] in (["answer"], ["finalanswer"]):
        return next(iter(value.values()))
    return value


def answered(value: Any, thought: str = "") -> Parsed:
    """Return the value as an answer. One that is not text becomes JSON text."""
    text = value.strip() if isinstance(value, str) else as_json(value)
    if value is None or not text:
        raise Unreadable("The answer is empty.")
    return Parsed(thought, answer=text)


def made_up_observation() -> Unreadable:
    return Unreadable("You wrote an Observation yourself, but only a tool can give one.")
