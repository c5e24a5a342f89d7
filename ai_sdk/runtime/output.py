"""Reading an answer as the type that the application asked for."""

import re
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from ai_sdk.core.errors import describe

T = TypeVar("T")

_FENCE = re.compile(r"```(?:json)?", re.I)
_MAX_PROBLEMS = 10


class OutputType(Generic[T]):
    def __init__(self, annotation: Any) -> None:
        self._adapter: TypeAdapter[T] = TypeAdapter(annotation)
        self.schema = self._adapter.json_schema()

    def parse(self, text: str) -> T:
        """Validate JSON, which may be fenced, or a bare word such as an enum's value."""
        parts = _FENCE.split(text)
        is_fenced = len(parts) == 3 and not text.lstrip().startswith(("{", "[", '"'))
        text = (parts[1] if is_fenced else text).strip()
        try:
            return self._adapter.validate_json(text)
        except ValidationError as not_json:
            try:
                return self._adapter.validate_python(text)
            except ValidationError:
                raise not_json from None

    def problem(self, text: str) -> str | None:
        """What to tell the model if `text` is not of this type."""
        try:
            self.parse(text)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'answer'}: {fault['msg']}"
                for fault in error.errors()[:_MAX_PROBLEMS]
            )
            return f"The answer does not fit the required JSON Schema. {'; '.join(faults)}."
        except Exception as error:  # from a validator of the user's own
            return f"The answer could not be validated. {describe(error)}"
        return None
