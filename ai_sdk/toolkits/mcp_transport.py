"""Reaching an MCP server: by starting its command, or at its URL."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

from ai_sdk.core.attachments import MAX_ATTACHMENT_BYTES
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.secrets import is_secret_name, redact_keys
from ai_sdk.toolkits.environment import checked_texts

# The client ends a server's process group only when the server will not exit. This shell leads
# that group, and also ends it when the server has exited or crashed and left children behind.
_GROUP_LEADER = ["/bin/sh", "-c", '"$@"; kill -s KILL -- -$$', "mcp"] if os.name == "posix" else []
_MAX_DETAIL = 600


class Endpoint:
    """Where an MCP server is. It opens transports to it, and explains their failures."""

    def __init__(
        self,
        target: str | Sequence[str],
        headers: Mapping[str, str] | None,
        env: Mapping[str, str] | None,
    ) -> None:
        is_url = isinstance(target, str) and target.lower().startswith(("http://", "https://"))
        is_command = isinstance(target, Sequence) and not isinstance(target, str) and len(target)
        if not (is_url or is_command):
            raise ConfigurationError(
                "An MCP target is an http(s) URL, or a command as a list, such as "
                '["python", "server.py"].'
            )
        if env if is_url else headers:
            raise ConfigurationError("Pass headers only with a URL, and env only with a command.")
        self._target = target
        self._headers = checked_texts("headers", headers or {})
        self._env = checked_texts("env", env or {})
        self._detail = ""  # what the server last said about a failure

    def open(self) -> AbstractAsyncContextManager[Any]:
        """Open a transport for `mcp.Client`."""
        if isinstance(self._target, str):
            return self._over_http(self._target)
        return self._over_stdio([str(word) for word in self._target])

    @asynccontextmanager
    async def _over_http(self, url: str) -> AsyncIterator[Any]:
        import httpx2
        from mcp.client.streamable_http import streamable_http_client

        async def note_status(response: httpx2.Response) -> None:
            self._detail = f"HTTP {response.status_code}" if response.is_error else ""

        async with httpx2.AsyncClient(
            headers=self._headers, timeout=None, event_hooks={"response": [note_status]}
        ) as http:
            yield streamable_http_client(
                url,
                http_client=http,
                keep_open_on_network_error=True,
                max_sse_event_size=2 * MAX_ATTACHMENT_BYTES,  # the default is too small for images
            )

    @asynccontextmanager
    async def _over_stdio(self, command: list[str]) -> AsyncIterator[Any]:
        from mcp.client.stdio import StdioServerParameters, stdio_client

        if not shutil.which(command[0], path=self._env.get("PATH")):
            raise ConfigurationError(
                f"Cannot start the MCP server: there is no program {command[0]!r}. Install it, "
                "and give each word of the command as an item of its own."
            )
        program, *arguments = [*_GROUP_LEADER, *command]
        server = StdioServerParameters(command=program, args=arguments, env=self._env)
        with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as errors:
            try:
                yield stdio_client(server, errors)
            finally:
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - 10 * _MAX_DETAIL))
                self._detail = errors.read()

    def explain(self, error: BaseException) -> str:
        """Give the error and what the server said, without the secrets that it was given."""
        secrets = [value for name, value in self._env.items() if is_secret_name(name)]
        secrets += [word for value in self._headers.values() for word in value.split()]
        reason = redact_keys(str(error.__cause__ or error), *secrets) or "no answer in time"
        said = " ".join(redact_keys(self._detail, *secrets).split())[-_MAX_DETAIL:]
        return f"{reason} (the server said: {said})" if said else reason

    def start_failure(self, error: BaseException) -> AgentError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, AgentError):
            return error
        if isinstance(self._target, str):
            url = urlsplit(self._target)  # its user and query may hold a key
            name, advice = url.netloc.rpartition("@")[2] + url.path, "Check the URL and headers."
        else:
            name, advice = str(self._target[0]), "Check the command and env."
        message = f"Cannot connect to the MCP server {name}: {self.explain(error)}. {advice}"
        return AgentError(message, code="mcp_unavailable")
