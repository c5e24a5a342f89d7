"""Gemini, Bedrock and all else that the lean client does not serve, through litellm."""

import contextlib
import functools
import json
import os
import re
import threading
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError
from ai_sdk.llm.apis import messages
from ai_sdk.llm.apis.base import Api, Reader, ReportedError
from ai_sdk.llm.apis.chat import ChatReader
from ai_sdk.llm.capabilities import Target
from ai_sdk.llm.catalog import usage_of
from ai_sdk.llm.encoding import Encoded
from ai_sdk.llm.failures import Endpoint
from ai_sdk.llm.model import Model, full_name, named_provider
from ai_sdk.llm.providers import (
    PROVIDERS,
    SERVER_PARAMS,
    Json,
    from_environment,
    openai_headers,
    provider_at,
)
from ai_sdk.llm.remote import RemoteBackend, read_body, wait_for_end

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
_TRUST = ("SSL_CERT_FILE", "SSL_CERT_DIR")
_rust_runtime: dict[str, int] = {}
_importing = threading.Lock()


@functools.cache
def load_litellm() -> Any:
    with _importing:
        for name, value in _IMPORT_SETTINGS.items():
            os.environ.setdefault(name, value)
        import litellm

    # Its logging puts a dict in a typed field of each streamed response, and then dumps it.
    warnings.filterwarnings("ignore", r"Pydantic serializer warnings:\s+.*`ResponseAPIUsage`")
    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    return litellm


@dataclass(frozen=True)
class LitellmTarget(Target):
    """`connection` holds the arguments that tell litellm where to call."""

    provider: str
    connection: Json


class LitellmBackend(RemoteBackend):
    def __init__(self, model: Model, name: str, shared_key: str | None, lead: Model) -> None:
        """`shared_key` was meant for `lead`, so it is used only if their provider is the same."""
        super().__init__(model, name)
        self._shared_key, self._lead = shared_key, lead
        self._is_prepared = False
        self.provider = provider_at(model.base_url or "") or named_provider(model) or "openai"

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
        self.endpoint = Endpoint.at(self.name, address or provider, key, variable)
        return LitellmTarget(provider, name, _facts(name, provider), connection)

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

    def _speaks_messages(self, params: Mapping[str, Any]) -> bool:
        """litellm speaks it in Rust, which is lost to a forked child and refuses a self-signed CA.

        Chat Completions serves in those cases, and for parameters that litellm must translate.
        """
        is_known = all(name in messages.PARAMS or name.startswith(SERVER_PARAMS) for name in params)
        is_private = self.endpoint.place.startswith("https:") and from_environment(_TRUST)
        if self.target.provider != "anthropic" or not is_known or is_private:
            return False
        return _rust_runtime.setdefault("process", os.getpid()) == os.getpid()

    async def _send(self, api: Api, encoded: Encoded, options: Json, reader: Reader) -> None:
        arguments: Json = options | _LEFT_TO_THE_ROUTE | self.target.connection
        if encoded.tools:
            arguments["tools"] = json.loads(b"[%b]" % encoded.tools)
        if self.target.provider == "openai" and (billing := openai_headers()):
            arguments["extra_headers"] = billing | (arguments.get("extra_headers") or {})
        items = json.loads(b"[%b]" % encoded.messages)
        try:
            if isinstance(reader, ChatReader):
                await self._chat(items, arguments, reader)
            elif api is messages.MESSAGES:
                body = await load_litellm().anthropic.acreate(messages=items, **arguments)
                async with contextlib.aclosing(body):
                    await read_body(body, reader)
            else:
                await self._responses(items, arguments, reader)
        except ReportedError:
            raise
        except Exception as error:
            raise _translated(error, self.endpoint) from None

    async def _chat(self, turns: list[Json], arguments: Json, reader: ChatReader) -> None:
        litellm, target = load_litellm(), self.target
        if "claude" in target.model and target.provider != "openrouter":
            _mark_for_cache(turns)
        response = await litellm.acompletion(messages=turns, **arguments)
        if arguments.get("stream"):
            response = await _read_chat_stream(response, reader)
        else:
            reader.read(response.model_dump(warnings=False))
        # litellm also knows the prices of audio and of searches, but overlooks unlisted thinking.
        written = usage_of(reader.counts).output_tokens
        if self.prices and written == reader.counts.get("completion_tokens"):
            with contextlib.suppress(Exception):
                reader.cost = litellm.completion_cost(response, arguments["model"])

    async def _responses(self, items: list[Json], arguments: Json, reader: Reader) -> None:
        arguments["model"] = arguments["model"].replace("/responses/", "/")
        response = await load_litellm().aresponses(input=items, **arguments)
        if not arguments.get("stream"):
            return reader.read(response.model_dump(mode="json", exclude_none=True, warnings=False))
        try:
            async for event in response:
                reader.chunks.heard()
                reader.read(event.model_dump(mode="json", exclude_none=True, warnings=False))
                if reader.is_last:
                    return await wait_for_end(response)
        finally:
            if hasattr(response, "aclose"):  # a stream that litellm only simulates has none
                await response.aclose()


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
            f"No provider is known for the model {model.name!r:.80}: name it like "
            "openai/gpt-6.2-sol or local/ and a folder, or give its server's base_url.",
            code="unknown_model",
        ) from None
    return name, provider


def _facts(name: str, provider: str) -> Json:
    """Not `get_model_info`, which makes up a price of 0 for some models that it does not know."""
    table = load_litellm().model_cost
    bare: Json = table.get(name, {})
    is_theirs = bare.get("litellm_provider", "").startswith(provider)
    return table.get(f"{provider}/{name}") or (bare if is_theirs else {})


def _mark_for_cache(turns: list[Json]) -> None:
    """Anthropic caches a request only up to a marker: the system text, and all so far."""
    for message in (turns[0], turns[-1]):
        content = message["content"]
        marked = content[-1] if isinstance(content, list) else message
        marked["cache_control"] = {"type": "ephemeral"}


async def _read_chat_stream(stream: Any, reader: ChatReader) -> Any:
    """Read a stream, and return it as litellm puts it together."""
    chunks = []
    async with contextlib.aclosing(stream):
        async for chunk in stream:
            chunks.append(chunk)
            reader.chunks.heard()
            reader.read(chunk.model_dump(warnings=False))
    if not (stream.received_finish_reason or stream.intermittent_finish_reason):
        raise ValueError("the stream ended early")  # litellm would pass it off as finished
    told = next(filter(None, (getattr(c, "usage", None) for c in reversed(stream.chunks))), None)
    if told and told.total_tokens > reader.counts.get("total_tokens", 0):
        reader.counts["total_tokens"] = told.total_tokens  # litellm puts its own sum in its place
    whole = load_litellm().stream_chunk_builder(chunks)
    if "thinking_blocks" in reader.fields:  # they come in chunks, and must go back whole
        reader.fields["thinking_blocks"] = whole.choices[0].message.thinking_blocks
    return whole


def _translated(error: BaseException, endpoint: Endpoint) -> AgentError:
    """litellm's statuses and classes are often its own guesses, so go by what caused the error."""
    import httpx

    litellm = load_litellm()
    is_mid_stream = isinstance(error, litellm.exceptions.MidStreamFallbackError)
    causes = [(is_mid_stream and vars(error).get("original_exception")) or error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    said = _LITELLM_PREFIXES.sub("", str(causes[0]).partition("\nTraceback")[0])
    for cause in causes:
        if isinstance(cause, httpx.HTTPStatusError):
            return endpoint.refusal(cause.response.status_code, said, cause.response.headers)
        if isinstance(cause, OSError | httpx.TransportError) and "Stream ended" not in said:
            return endpoint.unreachable(str(causes[-1]) or said)
    if re.search("could not reach the provider|Cannot connect to host", said):  # from Rust
        return endpoint.unreachable(said.partition(". Handle with")[0])
    status = getattr(causes[0], "status_code", 0)
    if isinstance(causes[0], litellm.ContextWindowExceededError):
        said += " (context window)"
    if getattr(causes[-1], "status_code", 0) == 422 or isinstance(causes[-1], KeyError):
        return endpoint.refusal(500, said, {})  # how it meets an error under status 200
    headers = getattr(causes[0], "litellm_response_headers", None)
    if headers and status >= 400:
        return endpoint.refusal(status, said, headers)
    if status in range(400, 500) or (is_mid_stream and "Stream ended" not in said):
        return endpoint.refusal(status or 500, said, {})
    return endpoint.unreadable(said)
