"""A model's name together with where it runs."""

import re
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeAlias
from urllib.parse import urlsplit

from ai_sdk.core.errors import ConfigurationError, expect, is_amount, is_count
from ai_sdk.core.model import ModelBackend
from ai_sdk.llm import catalog


@dataclass(frozen=True)
class Model:
    """A model with settings of its own. It is accepted wherever a model's name is.

    Attributes:
        name: As in litellm, such as `openai/gpt-6.2-sol`, or `local/<hub id or folder>`.
        provider: One of litellm's providers, if the name does not begin with it.
        base_url: Its server. The manager's `api_key` is never sent there.
        context_window: Tokens that a request and its reply may take up.
        prices: Dollars for a million input tokens and a million output tokens.
    """

    name: str
    _: KW_ONLY
    provider: str | None = None
    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    context_window: int | None = None
    prices: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        name, window, prices = self.name, self.context_window, self.prices
        is_name = isinstance(name, str) and name.strip() not in ("", "local/", "openai/")
        expect(is_name, "model", 'a name such as "openai/gpt-6.2-sol"', name)
        is_provider = self.provider is None or isinstance(self.provider, str)
        expect(is_provider, "provider", 'a name such as "openai"', self.provider)
        expect(window is None or is_count(window, 1), "context_window", "above 0", window)
        is_pair = isinstance(prices, tuple | list) and len(prices) == 2
        are_prices = prices is None or (is_pair and all(map(is_amount, prices)))
        expect(are_prices, "prices", "dollars for a million (input, output) tokens", prices)
        object.__setattr__(self, "name", name.strip())
        object.__setattr__(self, "provider", (self.provider or "").strip().lower() or None)
        object.__setattr__(self, "base_url", checked_url(self.base_url))
        object.__setattr__(self, "api_key", checked_key(self.api_key))


ModelLike: TypeAlias = str | Model | ModelBackend


def provider_of(model: Model) -> str:
    prefix, slash, _ = model.name.partition("/")
    return model.provider or (prefix if slash else "openai")


def full_name(model: Model) -> str:
    """The name with its provider in front, if that was given apart."""
    prefix = f"{model.provider}/" if model.provider else ""
    return prefix + model.name.removeprefix(prefix)


def is_local(model: Model) -> bool:
    return model.provider == "local" or model.name.startswith("local/")


def named_provider(model: Model) -> str | None:
    """The provider as far as the name tells without litellm."""
    prefix, slash, _ = model.name.partition("/")
    if model.provider or slash:
        return model.provider or prefix
    if re.match(r"(?:ft:)?(?:gpt-\d|o\d)", model.name):
        return "openai"
    return catalog.entry(model.name).get("litellm_provider")


def is_ollama(model: Model) -> bool:
    return provider_of(model) in ("ollama", "ollama_chat")


def checked_url(url: str | None, setting: str = "base_url") -> str | None:
    if url is None or url == "":
        return None
    try:
        parts = urlsplit(url := str(url).strip())
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:  # the value stays out of the message: it may hold a key
        raise ConfigurationError(f"{setting} must be an address like http://localhost:11434/v1.")
    return url


def checked_key(key: str | None, setting: str = "api_key") -> str | None:
    if key is None:
        return None
    if not (isinstance(key, str) and key.strip().isascii() and key.strip().isprintable()):
        raise ConfigurationError(f"{setting} must be one line of ASCII text: copy the key again.")
    return key.strip() or None
