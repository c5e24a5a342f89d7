"""Decides which back end a model's name means, and which address and key it gets."""

import os
from collections.abc import Sequence
from dataclasses import replace

from ai_sdk.core.model import ModelBackend
from ai_sdk.llm.model import (
    Model,
    ModelLike,
    checked_key,
    checked_url,
    is_amount,
    is_count,
    is_ollama,
    provider_of,
    require,
)
from ai_sdk.llm.route import ModelRoute
from ai_sdk.llm.slots import Slots


class LLMManager:
    """How models are called. Agents may share one, and then share its concurrency limit.

    Args:
        base_url: A server that speaks OpenAI's Chat Completions, or the address of the provider
            that was set explicitly.
        api_key: The key for the agent's model. Models of other providers do not get it.
        timeout: Seconds to wait for a reply or, in a stream, for its next piece.
        max_retries: Further attempts on each model after a failure that may pass.
        fallbacks: Models to try in order when the one before has failed.
        max_concurrency: The most calls in flight at once, over all threads.
    """

    def __init__(
        self,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 300.0,
        max_retries: int = 3,
        fallbacks: Sequence[ModelLike] = (),
        max_concurrency: int | None = None,
    ) -> None:
        require(is_amount(timeout) and timeout > 0, "timeout", "seconds above 0", timeout)
        require(is_count(max_retries, 0), "max_retries", "a whole number from 0", max_retries)
        is_limit = max_concurrency is None or is_count(max_concurrency, 1)
        require(is_limit, "max_concurrency", "a whole number from 1", max_concurrency)
        require(isinstance(fallbacks, list | tuple), "fallbacks", "a list of models", fallbacks)
        self._base_url = checked_url(base_url)
        self._api_key = checked_key(api_key)
        self._timeout = timeout
        self._max_retries = max_retries
        self._fallbacks = tuple(map(_as_model, fallbacks))
        self._slots = Slots(max_concurrency) if max_concurrency else None

    def route(
        self, model: ModelLike, provider: str | None = None, beside: ModelRoute | None = None
    ) -> ModelRoute:
        """The way to `model` and its fallbacks. For a judge, `beside` is the agent's own route."""
        first = _as_model(model)
        if isinstance(first, Model) and not first.provider:
            first = replace(first, provider=provider)
        chain = (first, *self._fallbacks)
        remote = (it for it in chain if isinstance(it, Model) and not _is_local(it))
        lead = (beside.lead if beside else None) or next(remote, None)
        backends = [self._backend(it, lead or it) if isinstance(it, Model) else it for it in chain]
        return ModelRoute(backends, lead, self._timeout, self._max_retries, self._slots)

    def _backend(self, model: Model, lead: Model) -> ModelBackend:
        """`lead` is the model that the manager's address and key were meant for."""
        if _is_local(model):
            from ai_sdk.llm.local import LocalBackend

            return LocalBackend(model)
        prefix, slash, _ = model.name.partition("/")
        if not (model.provider or model.base_url) and (not slash or prefix == lead.provider):
            model = replace(model, provider=lead.provider)
        shares_server = (model.provider or "openai") == (lead.provider or "openai")
        shared_key = None
        if not model.base_url or model.base_url == self._base_url:
            if shares_server or not model.provider:
                model = replace(model, base_url=self._base_url)
            if model.base_url or not self._base_url:
                shared_key = self._api_key
        if not model.base_url and provider_of(model) == "openai":
            url = checked_url(os.environ.get("OPENAI_BASE_URL"), "OPENAI_BASE_URL")
            model = replace(model, base_url=url)
            if url and provider_of(lead) != "openai":
                shared_key = None
        if model.base_url:
            model = replace(model, api_key=model.api_key or shared_key)
        if model.base_url and model.provider in (None, "openai"):
            from ai_sdk.llm.lean import LeanBackend

            return LeanBackend(model)
        if is_ollama(model):
            from ai_sdk.llm.ollama import OllamaBackend

            return OllamaBackend(model, shared_key, lead)
        from ai_sdk.llm.providers import ProviderBackend

        return ProviderBackend(model, shared_key, lead)


def _as_model(model: ModelLike) -> Model | ModelBackend:
    return model if isinstance(model, Model | ModelBackend) else Model(model)


def _is_local(model: Model) -> bool:
    return model.provider == "local" or model.name.startswith("local/")
