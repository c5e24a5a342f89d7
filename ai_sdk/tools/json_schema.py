"""Arguments that a JSON Schema describes."""

import itertools
import json
import re
from typing import Any

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.tools.arguments import MAX_FAULTS, Arguments, brief, fault_at, of_an_object

_PATTERN_PART = r"\\[pPu]\{[^}]*+\}|\\.|\[(?:\\.|[^\\\]])*+\]|\{\d++,?\d*+\}|\{"
_IN_A_CLASS = r"(\\[dswDSW])-|-(\\[dswDSW])|\\.|\[|&&|~~"


class SchemaArguments(Arguments):
    def __init__(self, schema: dict[str, Any]) -> None:
        try:
            self.schema = of_an_object(json.loads(json.dumps(schema, allow_nan=False)))
        except ConfigurationError:
            raise
        except (TypeError, ValueError, RecursionError) as error:
            raise ConfigurationError(f"parameters is not a JSON Schema: {error}.") from None
        self._validator = _compiled(json.loads(json.dumps(self.schema), object_hook=_portable))

    def _check(self, text: str) -> tuple[dict[str, Any], list[str]]:
        keywords = json.loads(text)
        errors = itertools.islice(self._validator.iter_errors(keywords), MAX_FAULTS + 1)
        return keywords, [_fault(error) for error in errors]


def _compiled(schema: dict[str, Any]) -> Any:
    """By the draft that it names or, as schemas seldom name the right one, the newest that fits."""
    import jsonschema_rs as drafts

    errors = []
    for draft in drafts.validator_for, drafts.Draft7Validator, drafts.Draft4Validator:
        try:
            return draft(schema, validate_formats=False, offline=True)
        except (ValueError, drafts.ReferencingError) as error:
            errors.append(error)
            schema.pop("$schema", None)
    first = errors[0]
    if not isinstance(first, drafts.ValidationError):
        raise ConfigurationError(f"parameters is not a JSON Schema: {first!s:.200}.")
    if isinstance(first.kind, drafts.ValidationErrorKind.Referencing):
        raise ConfigurationError(
            f"a reference is not in the schema, and nothing is fetched ({first.message:.200}); "
            'put its target under "$defs".'
        )
    place = ".".join(map(str, ["$", *first.instance_path]))
    raise ConfigurationError(
        f"parameters is not a valid JSON Schema at {place}: {first.message:.200}."
    )


def _portable(schema: dict[str, Any]) -> dict[str, Any]:
    if isinstance(pattern := schema.get("pattern"), str):
        schema["pattern"] = _strict(pattern)
    if isinstance(patterns := schema.get("patternProperties"), dict):
        schema["patternProperties"] = {_strict(key): value for key, value in patterns.items()}
    return schema


def _strict(pattern: str) -> str:
    r"""Escape what browsers and Python take literally and the validator refuses, as in `[\w-.]`."""

    def in_class(part: re.Match[str]) -> str:
        if part.lastindex:
            return part[0].replace("-", r"\-")
        return part[0] if part[0].startswith("\\") else re.escape(part[0])

    def strict(part: re.Match[str]) -> str:
        if part[0].startswith("["):
            return "[" + re.sub(_IN_A_CLASS, in_class, part[0][1:])
        return {"{": r"\{", r"\Z": "$", r"\A": "^"}.get(part[0], part[0])

    return re.sub(_PATTERN_PART, strict, pattern)


def _fault(error: Any) -> str:
    value = json.dumps(error.instance, ensure_ascii=False, separators=(",", ":"))
    message = error.message.replace(value, brief(value), 1)
    if branches := getattr(error.kind, "context", None):  # anyOf's message omits what was wanted
        message += f" ({'; '.join(_fault(branch[0]) for branch in branches[:3] if branch)})"
    return fault_at(error.instance_path, message)
