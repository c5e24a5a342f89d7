"""The tools that a struggling model can be pointed to: those that only read, and need one value."""

import re
from dataclasses import dataclass

from ai_sdk.core.messages import ToolSpec
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.run import Run
from ai_sdk.steering.mentions import Words, stems

_WANTS_A_CODE = re.compile(r"(?:^|_)(?:id|code|number|no|ref|sku|uuid)$")
_WANTS_A_NAME = re.compile(r"(?:^|_)(?:name|title)$")
_CODE = re.compile(r"\S*\d\S*")


@dataclass(frozen=True)
class LookUp:
    """A tool, with the words for what goes in and for what may come out."""

    name: str
    parameter: str
    is_numeric: bool
    takes: Words
    yields: Words

    @property
    def words(self) -> Words:
        return self.takes | self.yields

    def suits(self, value: str) -> bool:
        if self.is_numeric:
            return value.isdecimal()
        unfit = _WANTS_A_NAME if _CODE.fullmatch(value) else _WANTS_A_CODE
        return not unfit.search(self.parameter)


def look_ups_of(run: Run) -> dict[str, LookUp]:
    tools = ((spec, run.agent.tools.get(spec.name)) for spec in run.prompt.tools)
    reads = (
        spec for spec, tool in tools if tool and effect_of(tool) == "read" and not tool.terminate
    )
    return {look_up.name: look_up for look_up in map(_look_up, reads) if look_up}


def _look_up(spec: ToolSpec) -> LookUp | None:
    required: list[str] = spec.parameters.get("required") or []
    schema = spec.parameters.get("properties", {}).get(required[0]) if len(required) == 1 else None
    if not isinstance(schema, dict) or schema.get("type") not in ("string", "integer"):
        return None
    # `find_user(name)` takes a user, and what it gives is a user too.
    takes, words = stems(required[0]), stems(f"{spec.name} {spec.description}")
    is_numeric = schema["type"] == "integer"
    return LookUp(spec.name, required[0], is_numeric, takes or stems(spec.name), words - takes)
