"""Which back end serves a model."""

import re
from dataclasses import replace
from typing import Literal

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.extras import require
from ai_sdk.llm import catalog
from ai_sdk.llm.backend import Backend
from ai_sdk.llm.model import Model, full_name, is_ollama
from ai_sdk.llm.providers import PROVIDERS

Client = Literal["auto", "lean", "litellm"]

_OPENAI_NAME = re.compile(r"(?:ft:)?(?:gpt-\d|o\d)")


def is_local(model: Model) -> bool:
    return model.provider == "local" or model.name.startswith("local/")


def named_provider(model: Model) -> str | None:
    """The provider as far as the name tells without litellm."""
    prefix, slash, _ = model.name.partition("/")
    if model.provider or slash:
        return model.provider or prefix
    if _OPENAI_NAME.match(model.name):
        return "openai"
    return catalog.entry(model.name).get("litellm_provider")


def backend_for(model: Model, client: Client, shared_key: str | None, lead: Model) -> Backend:
    """`shared_key` was given for `lead`, and goes only to a model of the same provider."""
    if is_local(model):
        require("local")
        from ai_sdk.llm.local import LocalBackend

        return LocalBackend(model)
    from ai_sdk.llm.choice import EitherClient
    from ai_sdk.llm.lean import LeanBackend
    from ai_sdk.llm.litellm_client import LitellmBackend

    is_direct = bool(model.base_url) and model.provider in (None, "openai")
    name, provider = model.name if is_direct else full_name(model), named_provider(model)
    if client == "litellm" or not (is_direct or provider in PROVIDERS):
        _require_litellm(name, client)
        if is_ollama(model) and not is_direct:
            from ai_sdk.llm.ollama import OllamaBackend

            return OllamaBackend(model, name, shared_key, lead)
    if is_direct:
        lean = LeanBackend(model, name, None, name)
        model = replace(model, name=f"openai/{lean.target.model}", provider="openai")
    elif provider in PROVIDERS:
        key = model.api_key or (shared_key if provider == named_provider(lead) else None)
        model_id = name.removeprefix(f"{provider}/")
        lean = LeanBackend(replace(model, api_key=key), name, provider, model_id)
    else:
        return LitellmBackend(model, name, shared_key, lead)
    if client == "lean" or not catalog.litellm_folder():
        return lean
    litellm = LitellmBackend(model, name, None if is_direct else shared_key, lead)
    return litellm if client == "litellm" else EitherClient(lean, litellm, is_direct=is_direct)


def _require_litellm(name: str, client: Client) -> None:
    if client == "lean":
        raise ConfigurationError(
            f'The lean client cannot reach {name!r:.80}: use client="auto", or give the base_url '
            "of a server that speaks Chat Completions."
        )
    require("litellm")
