"""The lean client, which speaks to providers without litellm and so starts and calls quickly."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.model import ModelReply, ModelRequest
from ai_sdk.core.text import well_formed
from ai_sdk.llm import catalog
from ai_sdk.llm.apis.base import Api, Reader
from ai_sdk.llm.backend import Chunks
from ai_sdk.llm.capabilities import Target
from ai_sdk.llm.encoding import Encoded
from ai_sdk.llm.failures import Endpoint, ProviderError
from ai_sdk.llm.http import HttpClient, body_of, text_of
from ai_sdk.llm.model import Model, checked_key, checked_url
from ai_sdk.llm.providers import (
    PROVIDERS,
    Json,
    Provider,
    from_environment,
    openai_headers,
    provider_at,
)
from ai_sdk.llm.remote import RemoteBackend, read_body

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


class LeanBackend(RemoteBackend):
    """For one of `PROVIDERS`, by its name for the model, or else for the server at `base_url`.

    The environment is read for each call, so a key may be set late or be changed.
    """

    def __init__(self, model: Model, name: str, provider: str | None, model_id: str) -> None:
        super().__init__(model, name)
        self._provider, self._sent_id = provider, model_id
        self._other_id: str | None = None
        self._settings: tuple[str | None, str | None] | None = None
        self._host = provider or provider_at(model.base_url or "")
        if not provider and model_id.startswith("openai/"):
            # The prefix is litellm's way to name the protocol, but also part of some real ids.
            bare = model_id.removeprefix("openai/")
            is_real = bare.startswith("gpt-oss") or self._host == "openrouter"
            self._sent_id, self._other_id = (model_id, bare) if is_real else (bare, model_id)
        self.provider = self._host or "openai"
        facts = catalog.facts_of(self.provider, self._sent_id)
        self._target = Target(self._host, self._sent_id, facts)

    @property
    def target(self) -> Target:
        return self._target

    async def prepare(self) -> None:
        provider = PROVIDERS[self._provider or "openai"]
        key = self._model.api_key or from_environment(provider.key_variables)
        address = self._model.base_url or from_environment(provider.url_variables)
        if self._settings != (key, address):
            self._connect(provider, key, address)
            self._settings = key, address

    def _connect(self, provider: Provider, key: str | None, address: str | None) -> None:
        variable, setting = provider.key_variables[0], " or ".join(provider.url_variables)
        key, address = checked_key(key, variable), checked_url(address, setting)
        if not (address or provider.url):
            raise ConfigurationError(f"{self.name} needs its server: set {setting} or base_url.")
        if not (address or key):
            message = f"{self.name} needs a key: set {variable}, or pass api_key."
            raise AgentError(message, code="authentication")
        url = urlsplit(address := address or provider.url or "")
        path = re.sub(r"/(chat/completions|responses)$", "", url.path.rstrip("/"))
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        if self._provider == "anthropic":
            path = path.removesuffix("/messages").removesuffix("/v1")
            headers = {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}
        elif self.provider == "openai":
            headers |= openai_headers()
        self._http = HttpClient(url._replace(path=path).geturl(), headers)
        self.endpoint = Endpoint.at(self.name, address, key, variable)

    async def complete(self, request: ModelRequest, chunks: Chunks) -> ModelReply:
        sent, other = self._sent_id, self._other_id
        try:
            return await super().complete(request, chunks)
        except ProviderError as refusal:
            is_misspelt = not self._target.facts or "not a valid model id" in refusal.words
            if not (other and refusal.code == "unknown_model" and is_misspelt):
                raise
            self._sent_id, self._other_id = other, sent
            return await super().complete(request, chunks)

    def _speaks_messages(self, params: Mapping[str, Any]) -> bool:
        return self._provider == "anthropic"

    async def _send(self, api: Api, encoded: Encoded, options: Json, reader: Reader) -> None:
        headers = options.pop("extra_headers", None)
        options |= options.pop("extra_body", None) or {}
        options["model"] = self._sent_id.removeprefix("responses/")
        try:
            head = well_formed(_to_json(options)).encode()[:-1]
        except (TypeError, ValueError) as error:
            raise ConfigurationError(f"The model's parameters must be JSON: {error}.") from None
        tools = b',"tools":[%b]' % encoded.tools if encoded.tools else b""
        body = b'%b%b,"%b":[%b]}' % (head, tools, api.field.encode(), encoded.messages)
        async with self._http.post(api.path, body, headers) as response:
            if response.status != 200:
                said = await text_of(response)
                raise self.endpoint.refusal(response.status, said, response.headers)
            await read_body(body_of(response), reader)
