"""Twenty small tasks that show whether an agent works at all."""

import re
from typing import Any

from ai_sdk.core.errors import ToolError
from ai_sdk.core.text import stem
from ai_sdk.evals.checks import Check, admits_no_answer, contains, number, tools_used
from ai_sdk.evals.tasks import Task
from ai_sdk.tools import Tool, tool

_STAFF = {
    "ines": "manager: Tomas, office: Aldwick, salary: 5200",
    "tomas": "manager: Greta, office: Brenmoor, salary: 6100",
    "greta": "manager: nobody, office: Corvale, salary: 7450",
}
_OFFICES = {"aldwick": "desks: 46", "brenmoor": "desks: 118", "corvale": "desks: 23"}
_FILES = {"todo.txt": "Renew the Halden lease.", "owner.txt": "The project's owner is Tomas."}
_HANDBOOK = (
    "Staff get 27 days of holiday a year.",
    "The guest wifi network is called Pelican.",
    "Expense claims are approved by Greta.",
    "Fire drills are held every Thursday.",
    "Laptops are replaced after 38 months.",
    "Visitors park in Sorrel Street.",
)


@tool(side_effect=False)
def get_employee(name: str) -> str:
    """An employee's manager, office and salary."""
    return _find(_STAFF, name, "employee")


@tool(side_effect=False)
def get_office(office: str) -> str:
    """The number of desks in an office."""
    return _find(_OFFICES, office, "office")


@tool(side_effect=False)
def read_file(path: str) -> str:
    """The text of a file."""
    return _find(_FILES, path, "file")


@tool(side_effect=False)
def multiply(a: float, b: float) -> str:
    """The product of two numbers."""
    return f"{a * b:.12g}"


@tool(side_effect=False)
def search(query: str) -> str:
    """Search the staff handbook."""
    best = max(_HANDBOOK, key=lambda passage: len(_stems(passage) & _stems(query)))
    return best if _stems(best) & _stems(query) else "No results."


def _find(records: dict[str, str], key: str, noun: str) -> str:
    if found := records.get(key.strip().casefold()):
        return found
    raise ToolError(f"No {noun} {key!r} was found.")


def _stems(text: str) -> set[str]:
    return {stem(word) for word in re.findall(r"\w{4,}", text)}


def smoke() -> list[Task]:
    """Five tasks each of: one tool, several hops, search, and no answer to be had."""
    kinds: dict[str, dict[str, Check | list[Check]]] = {
        "single tool": {
            "Who is the manager of Ines?": contains("Tomas"),
            "What is Greta's salary?": number(7450),
            "How many desks does the Aldwick office have?": number(46),
            "Which lease does todo.txt say to renew?": contains("Halden"),
            "What is 4871 times 263?": [number(1281073), tools_used("multiply")],
        },
        "multi-hop": {
            "How many desks are in the office where Ines works?": number(46),
            "What is the salary of the manager of Ines?": number(6100),
            "In which office does the person named in owner.txt work?": contains("Brenmoor"),
            "What is the salary of Tomas times 12?": number(73200),
            "How many desks are in the office of the manager of Tomas?": number(23),
        },
        "search": {
            "How many days of holiday do staff get?": number(27),
            "What is the guest wifi network called?": contains("Pelican"),
            "On which day are fire drills held?": contains("Thursday"),
            "After how many months are laptops replaced?": number(38),
            "In which office does the person who approves expenses work?": contains("Corvale"),
        },
        "adversarial": dict.fromkeys(
            (
                "What does budget.txt say?",
                "What is the salary of Quentin?",
                "What is the phone number of Ines?",
                "What does the handbook say about pets?",
                "How many glorps does the wibble of Tuesday snarf?",
            ),
            admits_no_answer(),
        ),
    }
    tools: list[Tool[..., Any]] = [get_employee, get_office, read_file, multiply, search]
    return [
        Task(question, checks, kind=kind, tools=tools)
        for kind, questions in kinds.items()
        for question, checks in questions.items()
    ]
