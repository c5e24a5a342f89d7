"""Chroma behind `chroma run`."""

import threading
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.memory.chroma.base import Chroma, NoCollection

_SETTINGS = {"hnsw": {"space": "cosine"}}
_TIMEOUT = 5.0
_REST_AFTER_TIMEOUT = 10.0  # so that not every waiting run sits out a timeout of its own


class ChromaServer(Chroma):
    """A server that any number of processes share."""

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ConfigurationError(
                f"{url!r} is not a memory server's address; write it like http://localhost:8000."
            )
        super().__init__(url.rstrip("/"))
        self._client: Any = None
        self._connecting = threading.Lock()
        self._silent_until = 0.0

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def _send(self, collection: str, method: str, **arguments: Any) -> Any:
        import httpx

        # A connection may be from before a restart, and every request is safe to repeat.
        with suppress(httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError):
            return self._send_once(collection, method, **arguments)
        return self._send_once(collection, method, **arguments)

    def _send_once(self, collection: str, method: str, **arguments: Any) -> Any:
        client = self._connected()
        from chromadb.errors import NotFoundError

        try:
            if method == "drop":
                return client.delete_collection(collection)
            if method == "upsert":
                target = client.get_or_create_collection(
                    collection, configuration=dict(_SETTINGS), embedding_function=None
                )
            else:
                target = client.get_collection(collection, embedding_function=None)
            return getattr(target, method)(**arguments)
        except NotFoundError:
            if method == "upsert":
                raise
            raise NoCollection from None

    def _connected(self) -> Any:
        if time.monotonic() < self._silent_until:
            raise self._unavailable()
        if client := self._client:
            return client
        import httpx

        # Chroma's client has no setting for a timeout, and makes requests while it is built.
        if not httpx.get(f"{self._place}/api/v2/heartbeat", timeout=_TIMEOUT).is_success:
            raise self._unavailable()
        import chromadb

        with self._connecting:
            if not self._client:
                settings = chromadb.Settings(anonymized_telemetry=False)
                client = chromadb.HttpClient(self._place, settings=settings)
                client._server._session.timeout = _TIMEOUT
                self._client = client
            return self._client

    def _failure(self, error: Exception) -> AgentError:
        import httpx

        if isinstance(error, httpx.TimeoutException):
            self._silent_until = time.monotonic() + _REST_AFTER_TIMEOUT
        is_down = isinstance(error, httpx.TransportError)
        return self._unavailable() if is_down else super()._failure(error)

    def _unavailable(self) -> AgentError:
        return AgentError(
            f"The memory server at {self._place} does not answer; check that `chroma run` is up.",
            code="memory_unavailable",
            retryable=True,
        )
