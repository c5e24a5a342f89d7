"""Decides which back end a model's name means, and which address and key it gets."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ai_sdk.core.model import ModelBackend
from ai_sdk.core.validation import expect, expect_count, is_amount, is_count
from ai_sdk.llm.backend import Backend, CustomBackend
from ai_sdk.llm.clients import Client, backend_for
from ai_sdk.llm.limits import Rate, Slots
from ai_sdk.llm.model import (
    Model,
    ModelLike,
    checked_key,
    checked_url,
    is_local,
    named_provider,
    provider_of,
)
from ai_sdk.llm.providers import SERVER_PARAMS
from ai_sdk.llm.route import CallPolicy, Home, ModelRoute


class LLMManager:
    """How models are called. Agents may share one, and then share its limits.

    Args:
        base_url: A server that speaks OpenAI's API, or the address of the provider
            that was set explicitly.
        api_key: The key for the agent's model. Models of other providers do not get it.
        timeout: Seconds to wait for a reply or, in a stream, for its next piece.
        max_retries: Further attempts on each model after a failure that may pass.
        fallbacks: Models to try in order when the one before has failed.
        max_concurrency: The most calls in flight at once, over all threads.
        requests_per_minute: The most calls to begin within any sixty seconds. Others wait.
        tokens_per_minute: The same for their input and output tokens.
        client: `"lean"`, `"litellm"`, or `"auto"` for the lean client wherever it will do.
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
        requests_per_minute: int | None = None,
        tokens_per_minute: int | None = None,
        client: Client = "auto",
    ) -> None:
        expect(is_amount(timeout) and timeout > 0, "timeout", "seconds above 0", timeout)
        expect_count("max_retries", max_retries, 0)
        for name, limit in (
            ("max_concurrency", max_concurrency),
            ("requests_per_minute", requests_per_minute),
            ("tokens_per_minute", tokens_per_minute),
        ):
            expect(limit is None or is_count(limit, 1), name, "a whole number from 1", limit)
        expect(isinstance(fallbacks, list | tuple), "fallbacks", "a list of models", fallbacks)
        is_client = client in ("auto", "lean", "litellm")
        expect(is_client, "client", '"auto", "lean" or "litellm"', client)
        self._base_url = checked_url(base_url)
        self._api_key = checked_key(api_key)
        self._fallbacks = tuple(map(_as_model, fallbacks))
        self._client = client
        slots = Slots(max_concurrency) if max_concurrency else None
        has_rate = requests_per_minute or tokens_per_minute
        rate = Rate(requests_per_minute, tokens_per_minute) if has_rate else None
        self._policy = CallPolicy(timeout, max_retries, slots, rate)

    def route(
        self,
        model: ModelLike,
        provider: str | None = None,
        beside: ModelRoute | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> ModelRoute:
        """The way to `model` and its fallbacks.

        `params` are the agent's. For a judge, `beside` is the agent's own route.
        """
        first = _as_model(model)
        if isinstance(first, Model) and not first.provider:
            first = replace(first, provider=provider)
        chain = (first, *self._fallbacks)
        remote = (each for each in chain if isinstance(each, Model) and not is_local(each))
        lead = (beside.home.model if beside else None) or next(remote, None)
        shared = {
            key: value for key, value in (params or {}).items() if key.startswith(SERVER_PARAMS)
        }
        home = Home(lead, beside.home.params if beside else shared)
        backends: list[Backend] = []
        at_home = []
        for each in chain:
            if isinstance(each, ModelBackend):
                backends.append(CustomBackend(each))
                continue
            placed, shared_key = self._placed(each, lead or each)
            backends.append(backend_for(placed, self._client, shared_key, lead or each))
            if lead and not is_local(each) and _is_same_server(placed, self._placed(lead, lead)[0]):
                at_home.append(backends[-1])
        return ModelRoute(backends, self._policy, home, at_home)

    def _placed(self, model: Model, lead: Model) -> tuple[Model, str | None]:
        """The model with its address, and the manager's key if that may be meant for it.

        `lead` is the model that the manager's address and key were given for.
        """
        if is_local(model):
            return model, None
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
        return model, shared_key


def _as_model(model: ModelLike) -> Model | ModelBackend:
    return model if isinstance(model, Model | ModelBackend) else Model(model)


def _is_same_server(one: Model, other: Model) -> bool:
    if one.base_url or other.base_url:
        return (one.base_url or "").rstrip("/") == (other.base_url or "").rstrip("/")
    return named_provider(one) == named_provider(other)
