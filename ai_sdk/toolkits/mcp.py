"""An MCP server's tools as ordinary tools, and their results as text and attachments."""

from __future__ import annotations

import asyncio
import base64
import json
import re
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice
from threading import Thread
from typing import TYPE_CHECKING, Any

from ai_sdk.core.attachments import MAX_ATTACHMENT_BYTES, Attachment
from ai_sdk.core.bridge import in_thread, wait
from ai_sdk.core.errors import AgentError, ConfigurationError, ToolError
from ai_sdk.core.extras import require
from ai_sdk.core.text import as_json
from ai_sdk.toolkits.mcp_transport import Endpoint
from ai_sdk.tools import Tool

if TYPE_CHECKING:
    from anyio import CancelScope
    from anyio.abc import TaskStatus
    from mcp import Client, types

_SHORTEST_START_SECONDS = 15
_MAX_PAGES = 1000
_VALUES_TO_COMPARE = 200
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")


def mcp_tools(
    target: str | Sequence[str],
    *,
    prefix: str = "",
    include: Collection[str] | None = None,
    headers: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 60,
) -> _Connection:
    """Connect to an MCP server for a `with` or `async with` block, which gets its tools.

    Args:
        target: A streamable HTTP URL, or a command as a list.
        prefix: Put before each tool's name, such as `"files_"`.
        include: The server's names of the tools to take; by default all.
        headers: For a URL: sent with each request.
        env: For a command: its variables, besides PATH, HOME and the like.
        timeout: Seconds for each call, and for connecting (which gets at least 15).
    """
    require("mcp")
    if not timeout > 0:
        raise ConfigurationError(f"The MCP timeout must be above 0 seconds, not {timeout}.")
    names = [include] if isinstance(include, str) else include
    return _Connection(Endpoint(target, headers, env), prefix, names, timeout)


@dataclass(repr=False)
class _Connection:
    """Holds the client on a loop of its own, so that no caller can block it, on any thread."""

    _endpoint: Endpoint
    _prefix: str
    _include: Collection[str] | None
    _timeout: float
    _client: Client = field(init=False)
    _scope: CancelScope = field(init=False)  # ends the client's session

    def __enter__(self) -> list[Tool[..., Any]]:
        return wait(self.__aenter__())

    def __exit__(self, *_: object) -> None:
        wait(self.__aexit__())

    async def __aenter__(self) -> list[Tool[..., Any]]:
        tools: Future[list[Tool[..., Any]]] = Future()
        self._closing: Future[None] = Future()
        for future in (tools, self._closing):
            future.set_running_or_notify_cancel()  # so that a cancelled waiter cannot cancel it
        self._thread = Thread(target=self._run, args=[tools], name="ai-sdk-mcp", daemon=True)
        self._thread.start()
        try:
            return await asyncio.wrap_future(tools)
        except BaseException:
            await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._closing.set_result(None)
        await in_thread(self._thread.join)

    def _run(self, tools: Future[list[Tool[..., Any]]]) -> None:
        try:
            asyncio.run(self._serve(tools))
        except Exception as error:
            if not tools.done():  # later, each call reports the lost connection itself
                tools.set_exception(self._endpoint.start_failure(error))
        finally:
            if not tools.done():  # else whoever is entering the block would wait for ever
                tools.set_exception(AgentError("The MCP client stopped.", code="mcp_unavailable"))

    async def _serve(self, tools: Future[list[Tool[..., Any]]]) -> None:
        """Connect, hand over the tools, and stay connected until the block ends."""
        import anyio

        self._renewing = asyncio.Lock()
        async with anyio.create_task_group() as self._sessions:
            # Only anyio's cancellation lets the client end its server in good order.
            cancel = self._sessions.cancel_scope.cancel
            asyncio.wrap_future(self._closing).add_done_callback(lambda _: cancel())
            with anyio.fail_after(max(self._timeout, _SHORTEST_START_SECONDS)):
                self._client, self._scope = await self._sessions.start(self._hold_session)
                listed = await _list_tools(self._client)
            tools.set_result(list(self._usable(listed)))

    async def _hold_session(self, *, task_status: TaskStatus[tuple[Client, CancelScope]]) -> None:
        """Keep one session open. It has its own task, since a client must end where it began."""
        import anyio
        from mcp import Client

        with anyio.CancelScope() as scope:
            async with (
                self._endpoint.open() as transport,
                # Its check reads patterns as Python's, and fails a call that took effect.
                Client(transport, validate_tool_results=False) as client,
            ):
                task_status.started((client, scope))
                await anyio.sleep_forever()

    async def _renew(self, expired: Client) -> None:
        """Start a new session, unless another call has done so meanwhile."""
        import anyio

        async with self._renewing:
            if self._client is not expired:
                return
            old = self._scope
            try:
                with anyio.fail_after(self._timeout):
                    self._client, self._scope = await self._sessions.start(self._hold_session)
            except Exception as error:
                reason = self._endpoint.start_failure(error).message
                raise ToolError(
                    f"The session expired, and the call was not made. {reason}"
                ) from None
            old.deadline = anyio.current_time() + self._timeout  # calls may still be waiting on it

    def _usable(self, listed: list[types.Tool]) -> Iterator[Tool[..., Any]]:
        """Yield the wanted tools. A faulty one is left out, unless it was asked for by name."""
        names = [remote.name for remote in listed]
        if unknown := [name for name in self._include or () if name not in names]:
            raise ConfigurationError(
                f"The MCP server has no tool named {', '.join(unknown)}; it has {', '.join(names)}."
            )
        for remote in listed:
            if self._include is not None and remote.name not in self._include:
                continue
            try:
                yield self._as_tool(remote)
            except ConfigurationError as error:
                if self._include is not None:
                    raise
                warnings.warn(f"An MCP tool is left out. {error}", stacklevel=1)

    def _as_tool(self, remote: types.Tool) -> Tool[..., Any]:
        loop = asyncio.get_running_loop()

        async def call(**arguments: Any) -> object:
            if loop.is_closed():
                raise ToolError("The connection to this tool's MCP server is closed. Report this.")
            request = self._call(remote.name, arguments)
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(request, loop))

        # The server's annotations are ignored: they are its own word, and would loosen a policy.
        return Tool(
            self._prefix + remote.name,
            remote.description or remote.title or remote.name,
            call,
            parameters=remote.input_schema,
            timeout=3 * self._timeout + 10,  # a call, a new session, and the call again
        )

    async def _call(self, name: str, arguments: dict[str, Any]) -> object:
        from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

        try:
            result = await self._send(name, arguments)
        except ToolError:
            raise
        except RequestTimeoutError:
            problem = f"timed out after {self._timeout:g} s"
        except (ConnectionClosedError, asyncio.CancelledError) as error:
            if isinstance(error, asyncio.CancelledError) and not self._closing.done():
                raise
            problem = "lost its connection to the MCP server"
        except Exception as error:
            raise ToolError(f"The MCP call failed: {self._endpoint.explain(error)}") from None
        else:
            return read_result(result)
        raise ToolError(f"The call {problem}. It may have had its effect; check before a retry.")

    async def _send(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        from mcp.shared.exceptions import SessionNotFoundError

        client = self._client
        try:
            return await client.call_tool(name, arguments, self._timeout)
        except SessionNotFoundError:  # the server refused the call, so it is safe to send again
            await self._renew(client)
        return await self._client.call_tool(name, arguments, self._timeout)


async def _list_tools(client: Client) -> list[types.Tool]:
    listed, cursor = [], None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        listed += page.tools
        if not (cursor := page.next_cursor):
            return listed
    raise ValueError(f"its list of tools has over {_MAX_PAGES} pages")


def read_result(result: types.CallToolResult) -> str | list[str | Attachment]:
    parts = [_read_block(block) for block in result.content]
    attachments = [part for part in parts if isinstance(part, Attachment)]
    text = "\n".join(part for part in parts if isinstance(part, str))
    data = result.structured_content
    if data is not None and not _repeats_content(result):
        text = f"{text}\n{as_json(data)}".removeprefix("\n")
    if result.is_error:
        raise ToolError(text or "The MCP tool failed and gave no reason. Try another way.")
    if not result.content and data is None:
        return "[]"  # servers send a list as one block for each item
    return [text, *attachments] if attachments else text


def _read_block(block: types.ContentBlock) -> str | Attachment:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"{block.name}: {block.uri}"
    if block.type != "resource":
        return _file(block.data, block.mime_type)
    if hasattr(block.resource, "text"):
        return block.resource.text
    return _file(block.resource.blob, block.resource.mime_type or "application/octet-stream")


def _file(encoded: str, media_type: str) -> str | Attachment:
    data = base64.b64decode(encoded)
    viewable = media_type.startswith("image/") or media_type == "application/pdf"
    if viewable and len(data) <= MAX_ATTACHMENT_BYTES:
        return Attachment(data, media_type)
    return f"[{len(data):,} bytes of {media_type}, which cannot be shown]"


def _repeats_content(result: types.CallToolResult) -> bool:
    """Whether the content has the structured result's values, as the protocol recommends."""
    content = "\n".join(map(str, _values([block.model_dump() for block in result.content])))
    sample = islice(_values(result.structured_content), _VALUES_TO_COMPARE)
    numbers = set(_NUMBER.findall(content))
    return bool(content) and all(_states(content, numbers, value) for value in sample)


def _states(content: str, numbers: set[str], value: object) -> bool:
    if type(value) in (int, float):  # "Order 1042" does not state the amount 4
        return str(value) in numbers
    return str(value) in content or json.dumps(value) in content


def _values(data: object) -> Iterator[object]:
    if data and isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item)
    elif data is not None:
        yield data
