"""Chat Completions without litellm: the fast path."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from pydantic_core import from_json

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.model import ModelReply, ModelRequest
from ai_sdk.core.text import well_formed
from ai_sdk.core.usage import Usage
from ai_sdk.llm import catalog
from ai_sdk.llm.chat import ChatBackend
from ai_sdk.llm.costs import Tariff, usage_of
from ai_sdk.llm.encoding import Encoded
from ai_sdk.llm.failures import Endpoint, ProviderError
from ai_sdk.llm.model import Model, checked_key, checked_url, is_amount
from ai_sdk.llm.pieces import Pieces
from ai_sdk.llm.posting import Poster, Response
from ai_sdk.llm.providers import PROVIDERS, Provider, provider_at
from ai_sdk.llm.replies import MALFORMED, ReplyReader
from ai_sdk.llm.sse import Events
from ai_sdk.llm.terms import Target
from ai_sdk.llm.wire import Json

MAX_RESPONSE_BYTES = 64 * 1024 * 1024

_OPENAI_HEADERS = {
    "OpenAI-Organization": ("OPENAI_ORGANIZATION", "OPENAI_ORG_ID"),
    "OpenAI-Project": ("OPENAI_PROJECT_ID",),
}
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


class LeanBackend(ChatBackend):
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
        self._facts = catalog.facts_of(self._host or "openai", self._sent_id)
        self._tariff = Tariff(self._facts) if catalog.listed_prices(self._facts) else None
        self._target = Target(self._host, self._sent_id, self._facts)

    @property
    def target(self) -> Target:
        return self._target

    async def prepare(self) -> None:
        provider = PROVIDERS[self._provider or "openai"]
        key = self._model.api_key or _from_environment(provider.key_variables)
        address = self._model.base_url or _from_environment(provider.url_variables)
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
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        for header, variables in _OPENAI_HEADERS.items():
            if self._host == "openai" and (value := _from_environment(variables)):
                headers[header] = value
        self._poster = Poster(url._replace(path=f"{path}/chat/completions").geturl(), headers)
        self._endpoint = Endpoint.at(self.name, address, key, variable)

    async def complete(self, request: ModelRequest, pieces: Pieces | None) -> ModelReply:
        sent, other = self._sent_id, self._other_id
        try:
            return await super().complete(request, pieces)
        except ProviderError as refusal:
            is_misspelt = not self._facts or "not a valid model id" in refusal.words
            if not (other and refusal.code == "unknown_model" and is_misspelt):
                raise
            self._sent_id, self._other_id = other, sent
            return await super().complete(request, pieces)

    async def _send(
        self, encoded: Encoded, options: Json, pieces: Pieces | None, origin: Json
    ) -> ModelReply:
        endpoint, reader = self._endpoint, ReplyReader(pieces)
        headers = options.pop("extra_headers", None)
        if not isinstance(headers, Mapping | None):
            raise ConfigurationError("extra_headers must be a dict from names to values.")
        body = self._body(encoded, options)
        try:
            async with self._poster.post(body, MAX_RESPONSE_BYTES, headers) as response:
                await self._read(response, reader, pieces)
            return reader.reply(self._usage(reader.counts), origin)
        except ConfigurationError:
            raise
        except OSError as error:
            raise endpoint.unreachable(error.strerror or str(error)) from None
        except MALFORMED as error:
            raise endpoint.unreadable(str(error)) from None

    def _body(self, encoded: Encoded, options: Json) -> bytes:
        options |= options.pop("extra_body", None) or {}
        options["model"] = self._sent_id
        try:
            head = well_formed(_to_json(options)).encode()[:-1]
        except (TypeError, ValueError) as error:
            raise ConfigurationError(f"The model's parameters must be JSON: {error}.") from None
        tools = b',"tools":[%b]' % encoded.tools if encoded.tools else b""
        return b'%b%b,"messages":[%b]}' % (head, tools, encoded.messages)

    async def _read(self, response: Response, reader: ReplyReader, pieces: Pieces | None) -> None:
        if response.status != 200:
            said = (await response.whole())[:8000].decode(errors="replace")
            raise self._endpoint.refusal(response.status, said, response.headers)
        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            return reader.read(self._decoded(await response.whole()))
        events, is_done, is_over = Events(), False, False
        while not is_over:
            is_over = not (piece := await response.piece())
            if (arrived := events.feed(piece or b"\n")) and pieces:
                pieces.heard()
            for data in arrived:
                if not (is_done := is_done or data == b"[DONE]"):
                    reader.read(self._decoded(data))
        if not (reader.finish or is_done):
            raise ValueError("the stream ended early")
        return None

    def _decoded(self, data: bytes) -> Json:
        try:
            body: Json = from_json(data)
        except ValueError:  # it is faster than `json`, but takes no lone surrogate and no BOM
            text = data.decode("utf-8-sig", "replace")
            try:
                body = json.loads(text)
            except ValueError:
                raise self._endpoint.unreadable(text or "an empty body") from None
        if error := body if body.get("object") == "error" else body.get("error"):
            code: Any = error.get("code") if isinstance(error, dict) else None
            status = code if code in range(400, 600) else 500
            raise self._endpoint.refusal(status, data.decode(errors="replace"), {})
        return body

    def _usage(self, counts: Json) -> Usage | None:
        usage = usage_of(counts) if counts else None
        if usage is None or self._model.prices:
            return usage
        if self._host == "openrouter" and is_amount(counts.get("cost")):
            return replace(usage, cost=counts["cost"])
        if self._tariff:
            return replace(usage, cost=self._tariff.cost(usage, counts))
        return usage


def _from_environment(variables: tuple[str, ...]) -> str | None:
    return next(filter(None, map(os.environ.get, variables)), None)
