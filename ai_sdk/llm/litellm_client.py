"""Anthropic, Gemini and all else that the lean client does not serve, through litellm."""

import functools
import json
import os
import re
import threading
from dataclasses import dataclass, replace
from typing import Any

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError
from ai_sdk.core.model import ModelReply
from ai_sdk.llm.chat import ChatBackend
from ai_sdk.llm.costs import Tariff, usage_of
from ai_sdk.llm.encoding import Encoded
from ai_sdk.llm.failures import Endpoint
from ai_sdk.llm.model import Model, full_name, is_amount
from ai_sdk.llm.pieces import Pieces
from ai_sdk.llm.providers import PROVIDERS, Rule, provider_at
from ai_sdk.llm.replies import MALFORMED, ReplyReader
from ai_sdk.llm.terms import Target
from ai_sdk.llm.wire import Json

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
class LitellmTarget(Target):
    """`connection` holds the arguments that tell litellm where to call."""

    provider: str
    connection: Json
    endpoint: Endpoint


class LitellmBackend(ChatBackend):
    has_responses_api = True

    def __init__(self, model: Model, name: str, shared_key: str | None, lead: Model) -> None:
        """`shared_key` was meant for `lead`, so it is used only if their provider is the same."""
        super().__init__(model, name)
        self._shared_key, self._lead = shared_key, lead
        self._is_prepared = False

    async def prepare(self) -> None:
        if not self._is_prepared:
            await in_thread(self._check_key)
            await in_thread(_trust_certificate_folder)
            self._is_prepared = True

    @property
    def context_window(self) -> int | None:
        return super().context_window if self._is_prepared else self._model.context_window

    @property
    def supports_tools(self) -> bool:
        return not self._is_prepared or super().supports_tools

    @functools.cached_property
    def target(self) -> LitellmTarget:
        model = self._model
        name, provider = _resolve(model)
        key = model.api_key
        if not key and self._shared_key and provider == _resolve(self._lead)[1]:
            key = self._shared_key
        variable = f"{provider.upper()}_API_KEY"
        if model.base_url and provider == "openai" and not (key or os.environ.get(variable)):
            key = "none"  # a server of one's own may need no key, but litellm does
        address = model.base_url
        if provider == "mistral":  # litellm documents this variable, and then passes over it
            address = address or os.environ.get("MISTRAL_API_BASE")
        connection = {"model": f"{provider}/{name}", "api_key": key, "api_base": address}
        endpoint = Endpoint.at(self.name, address or provider, key, variable)
        return LitellmTarget(provider, name, _facts(name, provider), connection, endpoint)

    def _check_key(self) -> None:
        connection, litellm = self.target.connection, load_litellm()
        if connection["api_key"] or connection["api_base"] or litellm.api_key:
            return
        known = PROVIDERS.get(self.target.provider)
        if known and any(map(os.environ.get, known.key_variables)):  # litellm checks only the first
            return
        missing = litellm.validate_environment(connection["model"])["missing_keys"]
        if missing and all(variable.endswith("_API_KEY") for variable in missing):
            raise AgentError(
                f"{self.name} needs a key: set {' or '.join(missing)}, or pass api_key.",
                code="authentication",
            )

    async def _send(
        self, encoded: Encoded, options: Json, pieces: Pieces | None, origin: Json
    ) -> ModelReply:
        target, reader = self.target, ReplyReader(pieces)
        try:
            response = await load_litellm().acompletion(**self._arguments(encoded, options))
            if pieces:
                response = await _read_stream(response, reader, pieces)
            else:
                reader.read(response.model_dump(warnings=False))
        except Exception as error:
            raise _translated(error, target.endpoint) from None
        try:
            usage = usage_of(reader.counts) if reader.counts else None
            reply = reader.reply(usage, origin)
        except MALFORMED as error:
            raise target.endpoint.unreadable(str(error)) from None
        if usage is None or self._model.prices:
            return reply
        cost = response._hidden_params.get("response_cost") if self.prices else None
        if cost and usage.output_tokens != reader.counts.get("completion_tokens"):
            cost = Tariff(target.facts).cost(usage, reader.counts)  # it overlooked the thinking
        if target.provider == "openrouter" and is_amount(reader.counts.get("cost")):
            cost = reader.counts["cost"]
        return replace(reply, usage=replace(usage, cost=cost))

    def _arguments(self, encoded: Encoded, options: Json) -> Json:
        target = self.target
        arguments: Json = options | _LEFT_TO_THE_ROUTE | target.connection
        arguments["messages"] = json.loads(b"[%b]" % encoded.messages)
        is_claude = "claude" in target.model or target.provider == "anthropic"
        if is_claude and target.provider != "openrouter":
            _mark_for_cache(arguments["messages"])
        if encoded.tools:
            arguments["tools"] = tools = json.loads(b"[%b]" % encoded.tools)
            has_own = any(tool.get("type") != "function" for tool in tools)
            address = arguments["api_base"] or os.environ.get("OPENAI_API_BASE")
            is_openais = not address or provider_at(address) == "openai"  # a gateway may lack it
            is_responses = (
                has_own and is_openais
            ) or Rule.TOOLS_THROUGH_RESPONSES in self.terms.rules
            if is_responses and target.provider in ("openai", "azure"):
                model = target.model.removeprefix("responses/")
                arguments["model"] = f"{target.provider}/responses/{model}"
        return arguments


def _trust_certificate_folder() -> None:
    """litellm reads `SSL_CERT_FILE` but not `SSL_CERT_DIR`. Its clients share these contexts."""
    if folder := os.environ.get("SSL_CERT_DIR"):
        from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

        for context in filter(None, (get_ssl_configuration(), get_ssl_configuration(http2=True))):
            for path in folder.split(os.pathsep):
                context.load_verify_locations(capath=path)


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
        name, provider, *_ = litellm.get_llm_provider(full_name(model), model.provider)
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


def _mark_for_cache(messages: list[Json]) -> None:
    """Anthropic caches a request only up to a marker: the system text, and all so far."""
    for message in (messages[0], messages[-1]):
        content = message["content"]
        marked = content[-1] if isinstance(content, list) else message
        marked["cache_control"] = {"type": "ephemeral"}


async def _read_stream(stream: Any, reader: ReplyReader, pieces: Pieces) -> Any:
    """Returns the last chunk, which has the cost."""
    chunks, source = [], None
    try:
        async for chunk in stream:
            source = stream.completion_stream or source
            chunks.append(chunk)
            pieces.heard()
            reader.read(chunk.model_dump(warnings=False))
    finally:
        await stream.aclose()
    if not (stream.received_finish_reason or stream.intermittent_finish_reason):
        raise ValueError("the stream ended early")  # litellm would pass it off as finished
    # litellm drops Gemini's sources if they come in a last piece that has no text.
    sources = getattr(source, "_hop_grounding", ())
    reader.read({"vertex_ai_grounding_metadata": list(sources)})
    told = next(filter(None, (getattr(c, "usage", None) for c in reversed(stream.chunks))), None)
    if told and told.total_tokens > reader.counts.get("total_tokens", 0):
        reader.counts["total_tokens"] = told.total_tokens  # litellm puts its own sum in its place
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
