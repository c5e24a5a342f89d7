"""Ollama through litellm. It cuts a long prompt without a word, so each request says its size."""

import asyncio
import functools
import json
import os
import re
from dataclasses import replace

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError, describe
from ai_sdk.core.model import CONTEXT_OVERFLOW, ModelReply, ModelRequest
from ai_sdk.llm.apis.base import MALFORMED
from ai_sdk.llm.backend import Chunks, request_tokens
from ai_sdk.llm.catalog import kind_of
from ai_sdk.llm.failures import Endpoint
from ai_sdk.llm.http import HttpClient, text_of
from ai_sdk.llm.litellm_client import LitellmBackend, LitellmTarget, load_litellm
from ai_sdk.llm.model import Model, checked_url, is_ollama
from ai_sdk.llm.providers import Json

_SMALLEST_WINDOW = 4096  # Ollama's own default
_LARGEST_WINDOW = 32768  # unless the user asks for more: the server sets aside memory for all of it
_ROOM_FOR_A_REPLY = 1024


class OllamaBackend(LitellmBackend):
    def __init__(self, model: Model, name: str, shared_key: str | None, lead: Model) -> None:
        super().__init__(replace(model, prices=model.prices or (0.0, 0.0)), name, shared_key, lead)
        self._abilities: list[str] | None = None
        self._window = model.context_window
        self._num_ctx = _SMALLEST_WINDOW  # it only grows, because each change reloads the model

    @property
    def context_window(self) -> int | None:
        return self._window

    async def prepare(self) -> None:
        if self._is_prepared:
            return
        await in_thread(lambda: self.target)
        try:
            async with asyncio.timeout(30):
                self._learn(await self._show())
        except TimeoutError:
            raise self.endpoint.unreachable("it does not answer") from None
        except OSError as error:
            raise self.endpoint.unreachable(describe(error)) from None
        except MALFORMED as error:
            raise self.endpoint.unreadable(describe(error)) from None
        await super().prepare()

    def takes(self, media_type: str) -> bool:
        sees = self._abilities is None or "vision" in self._abilities
        return kind_of(media_type) in (("text", "image") if sees else ("text",))

    @functools.cached_property
    def target(self) -> LitellmTarget:
        model = self._model
        name = re.sub(r"^ollama(?:_chat)?/", "", model.name)
        url = model.base_url or checked_url(os.environ.get("OLLAMA_API_BASE"), "OLLAMA_API_BASE")
        url = (url or "http://localhost:11434").rstrip("/").removesuffix("/v1")
        shared_key = self._shared_key if is_ollama(self._lead) else None
        key = model.api_key or shared_key or os.environ.get("OLLAMA_API_KEY")
        # litellm asks about a model that its table lacks: on the event loop, at another address.
        facts = {
            "litellm_provider": "ollama",
            "input_cost_per_token": 0,
            "output_cost_per_token": 0,
            "supports_response_schema": True,
        }
        for prefix in ("ollama", "ollama_chat"):
            load_litellm().model_cost.setdefault(f"{prefix}/{name}", {**facts, "mode": "chat"})
        connection = {"model": f"ollama_chat/{name}", "api_key": key, "api_base": url}
        self.endpoint = Endpoint.at(self.name, url, key, "OLLAMA_API_KEY")
        return LitellmTarget("ollama_chat", name, facts, connection)

    async def _show(self) -> Json:
        target = self.target
        key, url = target.connection["api_key"], target.connection["api_base"]
        http = HttpClient(url, {"Authorization": f"Bearer {key}"} if key else {})
        question = json.dumps({"model": target.model}).encode()
        async with http.post("api/show", question) as response:
            said = await text_of(response)
        if response.status != 200:
            raise self.endpoint.refusal(response.status, said, response.headers)
        return dict(json.loads(said))

    def _learn(self, shown: Json) -> None:
        self._abilities = shown.get("capabilities")
        self._refuses_tools = self._abilities is not None and "tools" not in self._abilities
        if own := re.search(r"^num_ctx\s+([1-9]\d*)", shown.get("parameters") or "", re.M):
            self._num_ctx = int(own[1])
        info = shown.get("model_info") or {}
        trained = info.get(f"{info.get('general.architecture')}.context_length")
        wanted = self._model.context_window or max(_LARGEST_WINDOW, self._num_ctx)
        self._window = min(wanted, trained or wanted)

    async def complete(self, request: ModelRequest, chunks: Chunks) -> ModelReply:
        params = request.params
        size, window = request_tokens(request), params.get("num_ctx") or self._window
        assert window, "the route prepares a back end before it calls it"
        if size > window:
            raise AgentError(
                f"The request is too long for {self.name}: shorten the task, the prompt or the "
                f"tools, or raise its window (about {size:,} tokens, and it takes {window:,}).",
                code=CONTEXT_OVERFLOW,
                metadata={"window": window},
            )
        while self._num_ctx < min(size + (params.get("max_tokens") or _ROOM_FOR_A_REPLY), window):
            self._num_ctx *= 2
        params = {"num_ctx": min(self._num_ctx, window), **params}
        return await super().complete(replace(request, params=params), chunks)
