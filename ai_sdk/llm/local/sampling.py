"""The parameters that a local model takes."""

from dataclasses import dataclass
from typing import Self

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.model import ModelRequest
from ai_sdk.llm.capabilities import stop_strings
from ai_sdk.llm.model import is_amount, is_count, require

_PARAMETERS = ("max_tokens", "seed", "stop", "temperature", "top_p")


@dataclass(frozen=True)
class Sampling:
    stop: list[str]
    max_tokens: int = 1024
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | None = None

    def __post_init__(self) -> None:
        is_stop = all(it and isinstance(it, str) for it in self.stop)
        require(is_stop, "stop", "text or a list of it", self.stop)
        require(is_count(self.max_tokens, 1), "max_tokens", "above 0", self.max_tokens)
        require(is_amount(self.temperature), "temperature", "0 or more", self.temperature)
        require(is_amount(self.top_p) and self.top_p <= 1, "top_p", "from 0 to 1", self.top_p)
        require(self.seed is None or is_count(self.seed, 0), "seed", "0 or more", self.seed)

    @classmethod
    def of(cls, request: ModelRequest) -> Self:
        given = {"temperature": request.temperature, **request.params}
        if "max_completion_tokens" in given:
            given["max_tokens"] = given.pop("max_completion_tokens")
        if unknown := sorted(given.keys() - _PARAMETERS):
            raise ConfigurationError(
                f"A local model has no parameter {', '.join(unknown)}: "
                f"it takes {', '.join(_PARAMETERS)}."
            )
        given["stop"] = stop_strings(request)
        return cls(**{name: value for name, value in given.items() if value is not None})
