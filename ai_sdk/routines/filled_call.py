"""A routine's step with the values of the present task."""

import json
from dataclasses import dataclass, field
from typing import Any

from ai_sdk.core.routines import FromTask, Origin
from ai_sdk.routines.history import Call
from ai_sdk.routines.task import Task
from ai_sdk.routines.text import as_text


@dataclass(frozen=True)
class FilledCall:
    """A call to be made. The model has to work out the arguments that are still `open`."""

    tool: str
    arguments: dict[str, Any]
    open: dict[str, Origin] = field(default_factory=dict)
    example: dict[str, Any] = field(default_factory=dict)

    def is_made_by(self, call: Call, task: Task) -> bool:
        made = {name: as_text(value) for name, value in call.arguments.items()}
        wanted = {name: as_text(value) for name, value in self.arguments.items()}
        if call.tool != self.tool or made.keys() != wanted.keys() | self.open.keys():
            return False
        quoted = (made[name] for name, origin in self.open.items() if origin == FromTask())
        return wanted.items() <= made.items() and all(map(task.pieces_of, quoted))

    def meaning_of(self, argument: str) -> str:
        """What is to fill an open argument, in words."""
        if (origin := self.open[argument]) != FromTask():
            return str(origin)
        example = json.dumps(self.example[argument], ensure_ascii=False)
        return f"the words of this task that take the place of the example's {example}"
