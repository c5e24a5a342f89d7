"""Chat Completions without litellm: the fast path."""

import functools
import json
import os
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from pydantic_core import from_json

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.model import ModelReply, ModelRequest
from ai_sdk.core.text import well_formed
from ai_sdk.core.usage import Usage
from ai_sdk.llm import catalog
from ai_sdk.llm.chat import ChatBackend, Target
from ai_sdk.llm.encoding import Encoded
from ai_sdk.llm.failures import Endpoint, Refusal
from ai_sdk.llm.model import Model, checked_key, checked_url, is_amount
from ai_sdk.llm.pieces import Pieces
from ai_sdk.llm.posting import Poster, Response
from ai_sdk.llm.providers import PROVIDERS, provider_at
from ai_sdk.llm.replies import MALFORMED, ReplyReader, cache_writes, usage_of
from ai_sdk.llm.sse import Events
from ai_sdk.llm.wire import Json

MAX_RESPONSE_BYTES = 64 * 1024 * 1024

_OPENAI_HEADERS = {
    "OPENAI_ORG_ID": "OpenAI-Organization",
    "OPENAI_ORGANIZATION": "OpenAI-Organization",
    "OPENAI_PROJECT_ID": "OpenAI-Project",
}
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


class LeanBackend(ChatBackend):
    """For one of `PROVIDERS`, by its name for the model, or else for the server at `base_url`.

    The environment is read at the first call, so an agent may be built before its key is set.
    """

    def __init__(self, model: Model, name: str, provider: str | None, model_id: str) -> None:
        super().__init__(model, name)
        self._provider, self._sent_id = provider, model_id
        self._other_id: str | None = None
        self._host = provider or provider_at(model.base_url or "")
        if not provider and model_id.startswith("openai/"):
            # The prefix is litellm's way to name the protocol, but also part of some real ids.
            bare = model_id.removeprefix("openai/")
            is_real = bare.startswith("gpt-oss") or self._host == "openrouter"
            self._sent_id, self._other_id = (model_id, bare) if is_real else (bare, model_id)
        self._facts = catalog.facts_of(self._host or "openai", self._sent_id)
        self._tariff = catalog.Tariff(self._facts) if catalog.listed_prices(self._facts) else None
        self._target = Target(self._host, self._sent_id, self._facts)

    @property
    def target(self) -> Target:
        return self._target

    async def prepare(self) -> None:
        _ = self._server

    @functools.cached_property
    def _server(self) -> tuple[Poster, Endpoint]:
        provider = PROVIDERS[self._provider or "openai"]
        names, setting = provider.key_variables, provider.url_variable
        variable = next(filter(os.environ.get, names), names[0])
        key = self._model.api_key or checked_key(os.environ.get(variable), variable)
        address = self._model.base_url or checked_url(os.environ.get(setting), setting)
        if not (address or provider.url):
            raise ConfigurationError(f"{self.name} needs its server: set {setting} or base_url.")
        if not (address or key):
            message = f"{self.name} needs a key: set {variable}, or pass api_key."
            raise AgentError(message, code="authentication")
        url = urlsplit(address := address or provider.url or "")
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        for setting, header in _OPENAI_HEADERS.items() if self._host == "openai" else ():
            headers |= {header: value} if (value := os.environ.get(setting)) else {}
        poster = Poster(url._replace(path=f"{path}/chat/completions").geturl(), headers)
        return poster, Endpoint.at(self.name, address, key, variable)

    async def complete(self, request: ModelRequest, pieces: Pieces | None) -> ModelReply:
        sent, other = self._sent_id, self._other_id
        try:
            return await super().complete(request, pieces)
        except Refusal as refusal:
            is_misspelt = not self._facts or "not a valid model id" in refusal.words
            if not (other and refusal.code == "unknown_model" and is_misspelt):
                raise
            self._sent_id, self._other_id = other, sent
            return await super().complete(request, pieces)

    async def _send(
        self, encoded: Encoded, options: Json, pieces: Pieces | None, origin: Json
    ) -> ModelReply:
        (poster, endpoint), reader = self._server, ReplyReader(pieces)
        headers = options.pop("extra_headers", None)
        body = self._body(encoded, options)
        try:
            async with poster.post(body, MAX_RESPONSE_BYTES, headers) as response:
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
            raise self._server[1].refusal(response.status, said, response.headers)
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
                raise self._server[1].unreadable(text or "an empty body") from None
        if error := body if body.get("object") == "error" else body.get("error"):
            code: Any = error.get("code") if isinstance(error, dict) else None
            status = code if code in range(400, 600) else 500
            raise self._server[1].refusal(status, data.decode(errors="replace"), {})
        return body

    def _usage(self, counts: Json) -> Usage | None:
        usage = usage_of(counts) if counts else None
        if usage is None or self._model.prices:
            return usage
        if self._host == "openrouter" and is_amount(counts.get("cost")):
            return replace(usage, cost=counts["cost"])
        if self._tariff:
            return replace(usage, cost=self._tariff.cost(usage, cache_writes(counts)))
        return usage
