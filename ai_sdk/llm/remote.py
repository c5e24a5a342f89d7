"""What the lean client and litellm share: finding a form of a request that the provider takes."""

import asyncio
import contextlib
import functools
import json
import re
from abc import abstractmethod
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from ai_sdk.core.errors import ConfigurationError, is_amount
from ai_sdk.core.messages import Message
from ai_sdk.core.model import TOOLS_UNSUPPORTED, ModelReply, ModelRequest
from ai_sdk.core.usage import Usage
from ai_sdk.llm import catalog
from ai_sdk.llm.apis.base import MALFORMED, Api, Reader, ReportedError
from ai_sdk.llm.apis.messages import MESSAGES, NO_TOOL, MessagesReader, conversation
from ai_sdk.llm.backend import Backend, Chunks
from ai_sdk.llm.capabilities import Attempt, Capabilities, Target
from ai_sdk.llm.encoding import PREFIX, STARTS_AFRESH, Encoded, Encoder, encode
from ai_sdk.llm.failures import CONTENT_REFUSED, Endpoint, ProviderError
from ai_sdk.llm.model import Model
from ai_sdk.llm.providers import Json

_MOST_PAUSES = 10
_MOST_SUSPECTS = 8  # attachments that are left out one at a time, to find which one is refused
_ABOUT_AN_ATTACHMENT = r"image|multimodal|vision|\bpdf|audio|\bfile|document|media.?type|mime"
_REFUSED_FILES = "refused_files"  # their hashes, in the `provider_fields` of the reply after them
_EVENT_FIELDS = (b"d", b"e", b"i", b"r", b":")  # data, event, id, retry or a comment
_SECONDS_FOR_THE_END = 0.1


class RemoteBackend(Backend):
    """A model behind an HTTP API. A subclass says where it is, and sends one request."""

    uses_network = True
    endpoint: Endpoint  # set once it is prepared

    def __init__(self, model: Model, name: str) -> None:
        self.name = name
        self._model = model
        self._encoder = functools.cache(functools.partial(Encoder, name))
        self._refuses_tools = False

    @property
    @abstractmethod
    def target(self) -> Target: ...

    @abstractmethod
    async def _send(self, api: Api, encoded: Encoded, options: Json, reader: Reader) -> None:
        """Make one HTTP request, and pass its response to `reader`."""

    @abstractmethod
    def _speaks_messages(self, params: Mapping[str, Any]) -> bool:
        """Say whether a request with these parameters goes to Anthropic's own API."""

    @functools.cached_property
    def _capabilities(self) -> Capabilities:
        return Capabilities(self.target)

    @functools.cached_property
    def _listed_prices(self) -> catalog.Prices | None:
        facts = self.target.facts
        return catalog.Prices(facts) if catalog.listed_prices(facts) else None

    @property
    def context_window(self) -> int | None:
        return self._model.context_window or self.target.facts.get("max_input_tokens")

    @property
    def prices(self) -> tuple[float, float] | None:
        return self._model.prices or catalog.listed_prices(self.target.facts)

    @property
    def supports_tools(self) -> bool:
        is_listed_without = self.target.facts.get("supports_function_calling") is False
        return not (self._refuses_tools or is_listed_without)

    def takes(self, media_type: str) -> bool:
        return catalog.takes(self.target.facts, media_type)

    async def complete(self, request: ModelRequest, chunks: Chunks) -> ModelReply:
        """An attachment that is refused is left out, or it would fail each later turn as well."""
        if any(map(attrgetter("attachments"), request.messages)):
            request = self.without_unreadable(request, _refused_before(request.messages, self.name))
        suspects: list[str] = []
        untried = _suspects(request)
        while True:
            try:
                lighter = self.without_unreadable(request, suspects) if suspects else request
                reply = await self._negotiate(lighter, chunks)
            except ProviderError as refusal:
                if _blames_an_attachment(refusal) and (suspects := next(untried, [])):
                    continue
                if refusal.code == CONTENT_REFUSED:
                    return ModelReply(refusal.message, stop_reason="refusal")
                raise
            return self._with_fields(reply, {_REFUSED_FILES: suspects}) if suspects else reply

    async def _negotiate(self, request: ModelRequest, chunks: Chunks) -> ModelReply:
        capabilities = self._capabilities
        is_streamed = chunks.listener is not None
        attempt = capabilities.attempt(request, is_streamed, self._speaks_messages(request.params))
        while True:
            options = capabilities.options(attempt)
            try:
                reply = await self._exchange(attempt, options, chunks)
            except ProviderError as refusal:
                if chunks.has_text or not capabilities.adapt(attempt, options, refusal):
                    self._refuses_tools |= refusal.code == TOOLS_UNSUPPORTED and bool(request.tools)
                    raise
            else:
                capabilities.confirm(attempt)
                return reply

    async def _exchange(self, attempt: Attempt, options: Json, chunks: Chunks) -> ModelReply:
        request, api, afresh = attempt.request, attempt.apis[0], not attempt.has_earlier_thinking
        options, reader = api.options(options), api.reader(chunks)
        encoded = self._encoder(api, attempt.rules).encode(
            request.messages, request.tools, options.pop("tools", ()), afresh=afresh
        )
        try:
            if isinstance(reader, MessagesReader):
                usage = await self._whole_turn(encoded, options, reader)
            else:
                await self._send(api, encoded, options, reader)
                usage = self._usage(reader)
            reply = replace(reader.reply(), usage=usage)
        except ConfigurationError:
            raise
        except ReportedError as error:
            raise self.endpoint.reported(error.args[0]) from None
        except OSError as error:
            raise self.endpoint.unreachable(error.strerror or str(error)) from None
        except MALFORMED as error:
            raise self.endpoint.unreadable(str(error)) from None
        fields: Json = {STARTS_AFRESH: True} if afresh else {}
        if encoded.checksum is not None:
            fields[PREFIX] = encoded.checksum
        return self._with_fields(reply, fields) if reply.provider_fields or afresh else reply

    async def _whole_turn(self, encoded: Encoded, options: Json, reader: MessagesReader) -> Usage:
        """Ask Claude, and let it go on each time that Anthropic pauses its own tools."""
        system, turns = conversation(json.loads(b"[%b]" % encoded.messages))
        options |= {"system": system} if system else {}
        if not encoded.tools and b'"tool_use"' in encoded.messages:
            encoded, options["tool_choice"] = replace(encoded, tools=NO_TOOL), {"type": "none"}
        usage = Usage()
        for _ in range(_MOST_PAUSES):
            options |= reader.resume()
            paused = [{"role": "assistant", "content": reader.content()}] if reader.blocks else []
            encoded = replace(encoded, messages=encode(turns + paused)[1:-1])
            await self._send(MESSAGES, encoded, dict(options), reader)
            usage += self._usage(reader)
            if not reader.is_paused:
                break
        return usage

    def _with_fields(self, reply: ModelReply, fields: Json) -> ModelReply:
        own = {"model": self.name, **(reply.provider_fields or {}), **fields}
        return replace(reply, provider_fields=own)

    def _usage(self, reader: Reader) -> Usage:
        counts, cost = reader.counts, reader.cost
        usage = catalog.usage_of(counts)
        if self._model.prices or not counts:
            return usage
        if self.target.provider == "openrouter" and is_amount(counts.get("cost")):
            cost = counts["cost"]
        elif not cost and self._listed_prices:
            cost = self._listed_prices.cost(usage, counts)
        return replace(usage, cost=cost)


async def read_body(body: AsyncIterator[bytes], reader: Reader) -> None:
    """Read a whole response or a stream. Any byte is a sign of life, a ping's too."""
    start = b""
    async for data in body:
        reader.chunks.heard()
        if start := data.lstrip().removeprefix(b"\xef\xbb\xbf"):
            break
    if not start.startswith(_EVENT_FIELDS):  # some servers mislabel the type of their content
        return reader.read_json(b"".join([start, *[data async for data in body]]))
    reader.read_events(start)
    try:
        while not reader.is_last:
            reader.read_events((data := await anext(body, b"")) or b"\n")
            reader.chunks.heard()
            if not data:
                break
    except Exception as error:
        if not reader.is_complete or isinstance(error, ReportedError):
            raise
    if not (reader.is_complete or reader.is_last):
        raise ValueError("the stream ended early")
    return await wait_for_end(body)


async def wait_for_end(body: AsyncIterator[object]) -> None:
    """A connection can be used again only once its body has ended, but a server may linger."""
    with contextlib.suppress(Exception):
        async with asyncio.timeout(_SECONDS_FOR_THE_END):
            await anext(body)


def _refused_before(messages: Sequence[Message], model: str) -> Collection[str]:
    fields = filter(None, (message.provider_fields for message in messages))
    return {it for own in fields if own.get("model") == model for it in own.get(_REFUSED_FILES, ())}


def _blames_an_attachment(refusal: ProviderError) -> bool:
    if refusal.code == "provider":  # as vLLM and Ollama fail on an image that they cannot decode
        return "image" in refusal.reason
    codes = ("attachments_unsupported", "bad_request", CONTENT_REFUSED)
    return refusal.code in codes and bool(re.search(_ABOUT_AN_ATTACHMENT, refusal.reason))


def _suspects(request: ModelRequest) -> Iterator[list[str]]:
    """Yield the sets of attachments to try without: each of the newest alone, and then all."""
    files = (file for message in request.messages for file in message.attachments)
    hashes = list(dict.fromkeys(it.sha256 for it in files if it not in request.task_attachments))
    yield from ([it] for it in reversed(hashes[-_MOST_SUSPECTS:]))
    if len(hashes) > 1:
        yield hashes
