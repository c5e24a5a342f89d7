"""Chat Completions straight over aiohttp: the fast path for `base_url`."""

import json
import os
import urllib.request
import weakref
from collections.abc import AsyncIterator, Sequence
from typing import Any

import aiohttp
from yarl import URL

from ai_sdk.core.errors import ConfigurationError, describe
from ai_sdk.core.messages import Message, ToolSpec
from ai_sdk.core.model import ModelReply, ModelRequest
from ai_sdk.core.text import well_formed
from ai_sdk.llm import catalog
from ai_sdk.llm.backend import OnText
from ai_sdk.llm.chat import MAX_RESPONSE_BYTES, ChatBackend
from ai_sdk.llm.connections import shared_session
from ai_sdk.llm.failures import Endpoint
from ai_sdk.llm.model import Model, checked_key
from ai_sdk.llm.replies import MALFORMED, ReplyReader
from ai_sdk.llm.wire import Json, chat_message, chat_messages, chat_tools

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


class LeanBackend(ChatBackend):
    def __init__(self, model: Model) -> None:
        super().__init__(model, model.name)
        base = URL(model.base_url or "")
        path = base.path.rstrip("/").removesuffix("/chat/completions")
        self._url = base.with_path(f"{path}/chat/completions", keep_query=True)
        self._proxy = _proxy_for(base)
        self._headers = {"Content-Type": "application/json"}
        key = model.api_key or checked_key(os.environ.get("OPENAI_API_KEY"), "OPENAI_API_KEY")
        if key and base.user is None:
            self._headers["Authorization"] = f"Bearer {key}"
        self._endpoint = Endpoint.at(self.name, model.base_url or "", key, "OPENAI_API_KEY")
        self._tools: tuple[Sequence[ToolSpec], bytes] = (), b""
        self._encoded: dict[int, tuple[weakref.ref[Message], bytes]] = {}

    def takes(self, media_type: str) -> bool:
        return catalog.takes(catalog.openai_facts(self.name.removeprefix("openai/")), media_type)

    async def _send(
        self, request: ModelRequest, options: Json, on_text: OnText | None
    ) -> ModelReply:
        headers = self._headers | options.pop("extra_headers", {})
        body, session = self._body(request, options), await shared_session()
        try:
            async with session.post(
                self._url, data=body, headers=headers, proxy=self._proxy, allow_redirects=False
            ) as response:
                return await self._read(response, on_text)
        except aiohttp.ClientConnectorError as error:
            raise self._endpoint.unreachable(error.strerror or str(error)) from None
        except aiohttp.ClientError as error:
            raise self._endpoint.unreachable(describe(error)) from None
        except MALFORMED as error:
            raise self._endpoint.unreadable(str(error)) from None

    async def _read(self, response: aiohttp.ClientResponse, on_text: OnText | None) -> ModelReply:
        reader = ReplyReader(self.name)
        if response.status == 200 and response.content_type == "text/event-stream":
            is_done = False
            async for data in _events(response):
                is_done = is_done or data == b"[DONE]"
                text = "" if is_done else reader.read(self._decoded(data))
                if on_text:
                    await on_text(text)
            if not (reader.finish or is_done):
                raise ValueError("the stream ended early")
            return reader.reply()
        data = b"".join([piece async for piece in _pieces(response)])
        if response.status != 200:
            said = data[:8000].decode(errors="replace")
            raise self._endpoint.refusal(response.status, said, response.headers)
        text, reply = reader.read(self._decoded(data)), reader.reply()
        if on_text:
            await on_text(text)
        return reply

    def _decoded(self, data: bytes) -> Json:
        text = data.decode("utf-8-sig", "replace")
        try:
            body: Json = json.loads(text)
        except ValueError:
            raise self._endpoint.unreadable(text or "an empty body") from None
        if error := body if body.get("object") == "error" else body.get("error"):
            code: Any = error.get("code") if isinstance(error, dict) else None
            raise self._endpoint.refusal(code if code in range(400, 600) else 500, text, {})
        return body

    def _body(self, request: ModelRequest, options: Json) -> bytes:
        """Each message is encoded once, so that a step costs no more as the run grows."""
        options |= options.pop("extra_body", {})
        try:
            head = _encode({**options, "model": self.name.removeprefix("openai/")})[:-1]
        except (TypeError, ValueError) as error:
            raise ConfigurationError(f"The model's parameters must be JSON: {error}.") from None
        tools, encoded_tools = self._tools
        if request.tools and request.tools != tools:
            encoded_tools = b',"tools":' + _encode(chat_tools(request.tools))
            self._tools = request.tools, encoded_tools
        messages = b",".join(chat_messages(request.messages, self._message))
        return b'%b%b,"messages":[%b]}' % (head, encoded_tools if request.tools else b"", messages)

    def _message(self, message: Message) -> bytes:
        key, cache = id(message), self._encoded
        if (known := cache.get(key)) is None:
            alive = weakref.ref(message, lambda _: cache.pop(key, None))
            known = cache[key] = alive, _encode(chat_message(message, self.name))
        return known[1]


def _encode(value: object) -> bytes:
    return well_formed(_to_json(value)).encode()


def _proxy_for(url: URL) -> str | None:
    """Looked up once: aiohttp's `trust_env` would do it in a thread for every request."""
    host = url.host or ""
    proxy = urllib.request.getproxies().get(url.scheme)
    if not proxy or host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


async def _pieces(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    size = 0
    while piece := await response.content.readany():
        if (size := size + len(piece)) > MAX_RESPONSE_BYTES:
            raise ValueError("the response is over 64 MiB")
        yield piece


async def _events(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """The data of each server-sent event. That of an error is put under the key `error`."""
    unfinished, has_failed = bytearray(), False
    async for piece in _pieces(response):
        unfinished += piece
        if b"\n" in piece:
            *lines, unfinished = unfinished.split(b"\n")
            for line in filter(None, lines):
                field, _, data = bytes(line).partition(b":")
                if field == b"data" and (data := data.strip()):
                    is_bare_error = has_failed and b'"error":' not in data
                    yield b'{"error":%b}' % data if is_bare_error else data
                elif field == b"error":
                    yield b'{"error":%b}' % data
                elif field == b"event":
                    has_failed = data.strip() == b"error"
    if unfinished.startswith(b"data:"):
        yield bytes(unfinished[5:].strip())
