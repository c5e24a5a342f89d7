"""Decides which back end a model's name means, and which address and key it gets."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from ai_sdk.core.errors import ConfigurationError, expect, expect_count, is_amount, is_count
from ai_sdk.core.extras import require
from ai_sdk.core.model import ModelBackend, ModelReply, ModelRequest
from ai_sdk.llm import catalog
from ai_sdk.llm.backend import Backend, Chunks, CustomBackend
from ai_sdk.llm.limits import Rate, Slots
from ai_sdk.llm.model import (
    Model,
    ModelLike,
    checked_key,
    checked_url,
    full_name,
    is_local,
    is_ollama,
    named_provider,
    provider_of,
)
from ai_sdk.llm.providers import PLAIN_PARAMS, PROVIDERS, SERVER_PARAMS, from_environment
from ai_sdk.llm.route import CallPolicy, Home, ModelRoute

if TYPE_CHECKING:
    from ai_sdk.llm.remote import RemoteBackend

Client = Literal["auto", "lean", "litellm"]

_ONLY_LITELLM_READS = (
    *("LITELLM_DROP_PARAMS", "LITELLM_MODIFY_PARAMS", "USE_LITELLM_PROXY"),
    *("SSL_CERTIFICATE", "SSL_ECDH_CURVE", "SSL_SECURITY_LEVEL", "SSL_VERIFY"),
)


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


def backend_for(model: Model, client: Client, shared_key: str | None, lead: Model) -> Backend:
    """`shared_key` was given for `lead`, and goes only to a model of the same provider."""
    if is_local(model):
        require("local")
        from ai_sdk.llm.local.backend import LocalBackend

        return LocalBackend(model)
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
    if client == "lean" or (is_direct and client == "auto") or not catalog.litellm_folder():
        return lean
    litellm = LitellmBackend(model, name, None if is_direct else shared_key, lead)
    return litellm if client == "litellm" else EitherClient(lean, litellm)


def _require_litellm(name: str, client: Client) -> None:
    if client == "lean":
        raise ConfigurationError(
            f'The lean client cannot reach {name!r:.80}: use client="auto", or give the base_url '
            "of a server that speaks OpenAI's API."
        )
    require("litellm")


class EitherClient(Backend):
    """Chooses for each request, as its parameters may be ones that only litellm knows."""

    uses_network = True

    def __init__(self, lean: "RemoteBackend", litellm: "RemoteBackend") -> None:
        self.name, self.provider = lean.name, lean.provider
        self._lean, self._litellm = lean, litellm
        provider = PROVIDERS[self.provider]
        self._plain_params = PLAIN_PARAMS.union(provider.params)
        self._needs_litellm = (
            catalog.is_alias(self.provider, lean.target.model)
            or lean.target.facts.get("mode", "chat") not in ("chat", "responses")
            or from_environment(_ONLY_LITELLM_READS + provider.litellm_variables)
        )

    @property
    def _usual(self) -> Backend:
        """An application that imports litellm may count on its callbacks and settings."""
        return self._litellm if self._needs_litellm or "litellm" in sys.modules else self._lean

    @property
    def context_window(self) -> int | None:
        return self._usual.context_window

    @property
    def prices(self) -> tuple[float, float] | None:
        return self._usual.prices

    @property
    def supports_tools(self) -> bool:
        return self._usual.supports_tools

    def takes(self, media_type: str) -> bool:
        return self._usual.takes(media_type)

    async def prepare(self) -> None:
        await self._usual.prepare()

    async def complete(self, request: ModelRequest, chunks: Chunks) -> ModelReply:
        backend = self._usual if request.params.keys() <= self._plain_params else self._litellm
        await backend.prepare()
        return await backend.complete(request, chunks)
