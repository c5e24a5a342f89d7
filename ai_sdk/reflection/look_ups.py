"""The tools that a lost model can be pointed to: those that only read, and need one value."""

import re
from dataclasses import dataclass

from ai_sdk.core.messages import ToolSpec
from ai_sdk.reflection.mentions import Words, stems
from ai_sdk.tools import ToolRegistry
from ai_sdk.tools.reading import only_reads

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


def look_ups_of(tools: ToolRegistry) -> dict[str, LookUp]:
    made = (_look_up(it) for it in tools.specs if only_reads(tools[it.name]))
    return {it.name: it for it in made if it}


def _look_up(spec: ToolSpec) -> LookUp | None:
    required: list[str] = spec.parameters.get("required") or []
    schema = spec.parameters.get("properties", {}).get(required[0]) if len(required) == 1 else None
    if not isinstance(schema, dict) or schema.get("type") not in ("string", "integer"):
        return None
    # `find_user(name)` takes a user, and what it gives is a user too.
    takes, words = stems(required[0]), stems(f"{spec.name} {spec.description}")
    is_numeric = schema["type"] == "integer"
    return LookUp(spec.name, required[0], is_numeric, takes or stems(spec.name), words - takes)
