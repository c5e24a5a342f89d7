"""OpenAI, Anthropic, Gemini and the rest, through litellm."""

import functools
import os
import re
import threading
from dataclasses import dataclass, replace
from typing import Any

from pydantic_core import to_jsonable_python

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError
from ai_sdk.core.model import ModelReply, ModelRequest
from ai_sdk.llm import catalog
from ai_sdk.llm.backend import OnText
from ai_sdk.llm.chat import ChatBackend
from ai_sdk.llm.failures import Endpoint
from ai_sdk.llm.model import Model
from ai_sdk.llm.replies import MALFORMED, ReplyReader
from ai_sdk.llm.wire import Json, chat_message, chat_messages, chat_tools

# Without these, importing litellm fetches files and loads a `.env` from above its own folder.
_IMPORT_SETTINGS = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
}
_LEFT_TO_THE_ROUTE = {"num_retries": 0, "max_retries": 0, "timeout": 24 * 3600}
_LITELLM_PREFIXES = re.compile(
    r"(?:litellm\.)?\b\w+(?:Error|Exception)(?::| -) |'\w+', Got unexpected response from Ollama: "
)
_importing = threading.Lock()


@functools.cache
def load_litellm() -> Any:
    with _importing:
        for name, value in _IMPORT_SETTINGS.items():
            os.environ.setdefault(name, value)
        import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    return litellm


@dataclass(frozen=True)
class Target:
    """A model as litellm knows it. `facts` is its entry in litellm's table, if it has one."""

    provider: str
    model: str
    facts: Json
    connection: Json
    endpoint: Endpoint


class ProviderBackend(ChatBackend):
    def __init__(self, model: Model, shared_key: str | None, lead: Model) -> None:
        """`shared_key` was meant for `lead`, so it is used only if their provider is the same."""
        prefix = f"{model.provider}/" if model.provider else ""
        super().__init__(model, prefix + model.name.removeprefix(prefix))
        self._model, self._shared_key, self._lead = model, shared_key, lead
        self._is_prepared = False

    async def prepare(self) -> None:
        if not self._is_prepared:
            await in_thread(self._check_key)
            self.context_window = self.context_window or self._target.facts.get("max_input_tokens")
            self.supports_tools = self._target.facts.get("supports_function_calling") is not False
            self.prices = self.prices or _listed_prices(self._target.facts)
            self._is_prepared = True

    def has_prices(self) -> bool:
        return bool(self.prices or _listed_prices(self._target.facts))

    def takes(self, media_type: str) -> bool:
        return catalog.takes(self._target.facts, media_type)

    @functools.cached_property
    def _target(self) -> Target:
        model = self._model
        name, provider = _resolve(model)
        key = model.api_key
        if not key and self._shared_key and provider == _resolve(self._lead)[1]:
            key = self._shared_key
        connection = {"model": f"{provider}/{name}", "api_key": key, "api_base": model.base_url}
        variable = f"{provider.upper()}_API_KEY"
        endpoint = Endpoint.at(self.name, model.base_url or provider, key, variable)
        return Target(provider, name, _facts(name, provider), connection, endpoint)

    def _check_key(self) -> None:
        litellm, connection = load_litellm(), self._target.connection
        if connection["api_key"] or connection["api_base"] or litellm.api_key:
            return
        missing = litellm.validate_environment(connection["model"])["missing_keys"]
        if missing and all(it.endswith("_API_KEY") for it in missing):
            raise AgentError(
                f"{self.name} needs a key: set {' or '.join(missing)}, or pass api_key.",
                code="authentication",
            )

    async def _send(
        self, request: ModelRequest, options: Json, on_text: OnText | None
    ) -> ModelReply:
        litellm, target, reader = load_litellm(), self._target, ReplyReader(self.name)
        messages = chat_messages(request.messages, lambda it: chat_message(it, self.name))
        if "claude" in target.model or target.provider == "anthropic":
            _mark_for_cache(messages)
        if request.tools:
            options["tools"] = to_jsonable_python(chat_tools(request.tools))  # a copy to edit
        arguments = {**options, **_LEFT_TO_THE_ROUTE, **target.connection, "messages": messages}
        try:
            response = await litellm.acompletion(**arguments)
            if on_text:
                response = await _read_stream(response, reader, on_text)
            else:
                reader.read(response.model_dump(warnings=False))
        except Exception as error:
            raise _translated(error, target.endpoint) from None
        try:
            reply = reader.reply()
        except MALFORMED as error:
            raise target.endpoint.unreadable(str(error)) from None
        if reply.usage and self.prices and not self._model.prices:  # it knows cached tokens' price
            cost = response._hidden_params.get("response_cost")
            reply = replace(reply, usage=replace(reply.usage, cost=cost))
        return reply


def _resolve(model: Model) -> tuple[str, str]:
    """The provider's own name for the model, and the provider."""
    litellm = load_litellm()
    if model.provider and model.provider not in litellm.provider_list:
        raise AgentError(
            f"There is no provider {model.provider!r:.80}: use one of litellm's, such as openai, "
            "anthropic, gemini or ollama.",
            code="unknown_model",
        )
    try:
        name, provider, *_ = litellm.get_llm_provider(model.name, model.provider)
    except litellm.BadRequestError:
        raise AgentError(
            f"No provider is known for the model {model.name!r:.80}: name it like openai/gpt-4o or "
            "local/HuggingFaceTB/SmolLM2-1.7B-Instruct, or give its server's base_url.",
            code="unknown_model",
        ) from None
    return name, provider


def _facts(name: str, provider: str) -> Json:
    """Not `get_model_info`, which makes up a price of 0 for some models that it does not know."""
    table = load_litellm().model_cost
    bare: Json = table.get(name, {})
    is_theirs = bare.get("litellm_provider", "").startswith(provider)
    return table.get(f"{provider}/{name}") or (bare if is_theirs else {})


def _listed_prices(facts: Json) -> tuple[float, float] | None:
    read, written = facts.get("input_cost_per_token"), facts.get("output_cost_per_token")
    return None if read is None or written is None else (read * 1e6, written * 1e6)


def _mark_for_cache(messages: list[Json]) -> None:
    """Anthropic caches a request only up to a marker: the system text, and all so far."""
    for message in (messages[0], messages[-1]):
        content = message["content"]
        marked = content[-1] if isinstance(content, list) else message
        marked["cache_control"] = {"type": "ephemeral"}


async def _read_stream(stream: Any, reader: ReplyReader, on_text: OnText) -> Any:
    """Returns the last chunk, which has the cost."""
    chunks = []
    try:
        async for chunk in stream:
            chunks.append(chunk)
            await on_text(reader.read(chunk.model_dump(warnings=False)))
    finally:
        await stream.aclose()
    if not (stream.received_finish_reason or stream.intermittent_finish_reason):
        raise ValueError("the stream ended early")  # litellm would pass it off as finished
    if "thinking_blocks" in reader.fields:  # they come in pieces, and must go back whole
        whole = load_litellm().stream_chunk_builder(chunks).choices[0].message
        reader.fields["thinking_blocks"] = whole.thinking_blocks
    return chunks[-1]


def _translated(error: BaseException, endpoint: Endpoint) -> AgentError:
    """litellm's statuses and classes are often its own guesses, so go by what caused the error."""
    import httpx

    is_mid_stream = isinstance(error, load_litellm().exceptions.MidStreamFallbackError)
    causes = [(is_mid_stream and vars(error).get("original_exception")) or error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    said = _LITELLM_PREFIXES.sub("", str(causes[0]).partition("\nTraceback")[0])
    for cause in causes:
        if isinstance(cause, httpx.HTTPStatusError):
            return endpoint.refusal(cause.response.status_code, said, cause.response.headers)
        if isinstance(cause, OSError | httpx.TransportError) and "Stream ended" not in said:
            return endpoint.unreachable(str(causes[-1]) or said)
    status = getattr(causes[0], "status_code", 0)
    if getattr(causes[-1], "status_code", 0) == 422 or isinstance(causes[-1], KeyError):
        return endpoint.refusal(500, said, {})  # how it meets an error under status 200
    if status in range(400, 500) or (is_mid_stream and "Stream ended" not in said):
        return endpoint.refusal(status or 500, said, {})
    return endpoint.unreadable(said)
