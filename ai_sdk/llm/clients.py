"""Which back end serves a model: the lean client wherever it does as litellm would."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.extras import require
from ai_sdk.core.model import ModelReply, ModelRequest
from ai_sdk.llm import catalog
from ai_sdk.llm.backend import Backend, Chunks
from ai_sdk.llm.model import Model, full_name, is_local, is_ollama, named_provider
from ai_sdk.llm.providers import PLAIN_PARAMS, PROVIDERS, from_environment

if TYPE_CHECKING:
    from ai_sdk.llm.remote import RemoteBackend

Client = Literal["auto", "lean", "litellm"]

_ONLY_LITELLM_READS = (
    *("LITELLM_DROP_PARAMS", "LITELLM_MODIFY_PARAMS", "USE_LITELLM_PROXY"),
    *("SSL_CERTIFICATE", "SSL_ECDH_CURVE", "SSL_SECURITY_LEVEL", "SSL_VERIFY"),
)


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
