"""Reading an answer as the type that the application asked for."""

import contextlib
import json
import re
from typing import Any, Generic, TypeVar

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import SchemaError, from_json

from ai_sdk.core.errors import ConfigurationError, describe
from ai_sdk.protocols import field_names
from ai_sdk.tools.arguments import unreadable_type

T = TypeVar("T")

_OPENING_FENCE = re.compile(r"`{3,}+(?:json[5c]?)?", re.I)
_CLOSING_FENCE = re.compile(r'^[ \t]*+```|(?<!`)`{3,}+(?=[^`"]*+\Z)', re.M)  # never in a string
_KEY = re.compile(r"""[{,]\s*+["']?([^"'{},:]{1,200}+)["']?\s*+:""")
_MAX_PROBLEMS = 10


class OutputType(Generic[T]):
    def __init__(self, annotation: Any) -> None:
        try:
            self._adapter: TypeAdapter[T] = TypeAdapter(annotation)
            self.schema = self._adapter.json_schema()
        except (PydanticUserError, SchemaError, NameError, SyntaxError) as error:
            why = f" ({unreadable_type(error)})" if isinstance(error, PydanticUserError) else ""
            raise ConfigurationError(
                "output_type must be a type that pydantic can read from JSON, "
                f"not {annotation!r:.80}{why}."
            ) from error
        self._fields = field_names(self.schema)

    def parse(self, text: str) -> T:
        """Validate JSON, which may be fenced, or plain text such as an enum's value.

        Raises:
            ValueError: With what to tell the model.
        """
        try:
            return self._validated(text.strip())
        except ValidationError as error:
            faults = "; ".join(
                f"{'.'.join(map(str, fault['loc'])) or 'answer'}: {fault['msg']}"
                for fault in error.errors()[:_MAX_PROBLEMS]
            )
            problem = f"The answer does not fit the required JSON Schema. {faults}."
        except Exception as error:  # from a validator of the user's own
            problem = f"The answer could not be validated. {describe(error)}"
        raise ValueError(problem)

    def stored(self, text: str, value: T) -> str:
        """The `text` that `value` was parsed from, with its defaults filled in, to be stored.

        Parsing that gives an equal value. The value's own JSON might not: validators would change
        it a second time, and it lacks secrets and excluded fields.
        """
        with contextlib.suppress(ValueError):  # plain text, or a value that has no JSON
            written = json.loads(_unfenced(text.strip()))
            whole = self._adapter.dump_python(
                value, mode="json", by_alias=True, round_trip=True, warnings=False
            )
            if (filled := self._filled(written, whole)) != written:
                return json.dumps(filled, ensure_ascii=False)
        return text

    def partial(self, text: str) -> Any:
        """The JSON values in an answer that is still being written; None if it has none yet."""
        try:
            return from_json(_unfenced(text.lstrip()), allow_partial="trailing-strings")
        except ValueError:
            return None

    def _validated(self, text: str) -> T:
        body = _unfenced(text)
        try:
            return self._adapter.validate_json(body)
        except ValidationError as error:
            # Only text that is no value of the type's may be plain text; validators run once.
            is_other_kind = any(_is_mismatch(fault) for fault in error.errors())
            is_faulty = body.startswith(("{", "[")) and self._fields & {*_KEY.findall(body)}
            if is_other_kind and not is_faulty:
                is_word = text.startswith("```") and text.endswith("```") and "\n" not in body
                with contextlib.suppress(ValidationError):
                    return self._adapter.validate_python(body if is_word else text)
            raise

    def _filled(self, written: Any, whole: Any) -> Any:
        if isinstance(written, dict) and isinstance(whole, dict):
            defaults = {key: whole[key] for key in whole if key in self._fields}
            return defaults | {key: self._filled(written[key], whole.get(key)) for key in written}
        if isinstance(written, list) and isinstance(whole, list) and len(written) == len(whole):
            return list(map(self._filled, written, whole))
        return written


def _is_mismatch(fault: Any) -> bool:
    return fault["type"] not in ("value_error", "assertion_error") and len(fault["loc"]) < 2


def _unfenced(text: str) -> str:
    """From the first fence to the last, as a string between them may hold more."""
    opening = None if text.startswith(("{", "[", '"')) else _OPENING_FENCE.search(text)
    if not opening:
        return text
    body = text[opening.end() :]
    closing = max(_CLOSING_FENCE.finditer(body), key=re.Match.start, default=None)
    return (body[: closing.start()].rstrip() if closing else body).lstrip()
