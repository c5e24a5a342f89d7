"""The tool that searches the web."""

import html
import json
import os
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import ConfigurationError, ToolError
from ai_sdk.core.extras import require
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.text import one_line
from ai_sdk.tools import Tool, tool

_BRAVE_URL = "https://api.search.brave.com"
_MAX_RESULTS = 20  # Brave's limits, which suit the others too
_MAX_QUERY = 400
_SECONDS = 20
_MAX_REPLY_BYTES = 5_000_000
_HIGHLIGHT = re.compile(r"</?strong>")


class _Hit(NamedTuple):
    title: str
    url: str
    snippet: str


def web_search_tool(
    provider: Literal["duckduckgo", "brave", "searxng"] = "duckduckgo",
    *,
    api_key: str | None = None,
    base_url: str | None = None,
    max_results: int = 5,
) -> Tool[..., Any]:
    """The tool `web_search`.

    Args:
        api_key: Brave's key; by default `BRAVE_API_KEY`.
        base_url: The SearXNG instance, by default `SEARXNG_URL`; or a proxy for Brave.
        max_results: 1 to 20.
    """
    if not 1 <= max_results <= _MAX_RESULTS:
        raise ConfigurationError(f"max_results must be 1 to {_MAX_RESULTS}, not {max_results}.")
    search = _backend(provider, api_key, base_url)

    @tool(side_effect=False, idempotent=True, parallel=True, timeout=3 * _SECONDS)
    async def web_search(query: str) -> str:
        """Search the web for public or recent facts. Do not use it for local files or private data.

        Args:
            query: A few keywords.
        """
        if not query.strip() or len(query) > _MAX_QUERY:
            raise ToolError(f"Give a query of a few keywords, {_MAX_QUERY} characters at most.")
        hits = await search(query, max_results)
        entries = (
            f"{number}. {one_line(title, 200)}\n{one_line(url, 600)}\n{one_line(snippet, 500)}"
            for number, (title, url, snippet) in enumerate(hits[:max_results], 1)
        )
        return "\n\n".join(entries) or "No results found. Try fewer or other words."

    return web_search


def _backend(
    provider: str, api_key: str | None, base_url: str | None
) -> Callable[[str, int], Awaitable[list[_Hit]]]:
    if provider == "brave":
        if not (key := api_key or os.environ.get("BRAVE_API_KEY")):
            raise ConfigurationError("Brave search needs a key: pass api_key or set BRAVE_API_KEY.")
        return partial(_brave, (base_url or _BRAVE_URL).rstrip("/"), key.strip())
    if provider == "searxng":
        url = base_url or os.environ.get("SEARXNG_URL", "")
        if api_key or not url.startswith(("http://", "https://")):
            raise ConfigurationError(
                "SearXNG takes no key, and needs an http(s) URL: pass base_url or set SEARXNG_URL."
            )
        return partial(_searxng, url.rstrip("/").removesuffix("/search"))
    if provider != "duckduckgo":
        raise ConfigurationError(f"Search with duckduckgo, brave or searxng, not {provider!r}.")
    if api_key or base_url:
        raise ConfigurationError('api_key and base_url need the provider "brave" or "searxng".')
    require("search")
    return lambda query, count: in_thread(_duckduckgo, query, count)


def _duckduckgo(query: str, count: int) -> list[_Hit]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        found = DDGS(timeout=_SECONDS).text(query, backend="duckduckgo", max_results=count)
    except DDGSException as error:
        if str(error) == "No results found.":  # ddgs says the same when it is turned away
            raise ToolError(
                "No results found, or DuckDuckGo is limiting requests. Try other words, once."
            ) from None
        raise _failure("DuckDuckGo", str(error)) from None
    return [_Hit(hit["title"], hit["href"], hit["body"]) for hit in found]


async def _brave(base_url: str, key: str, query: str, count: int) -> list[_Hit]:
    params = {"q": query, "count": str(count), "result_filter": "web"}
    reply = await _get("Brave", f"{base_url}/res/v1/web/search", params, key)
    found = (reply.get("web") or {}).get("results", [])  # there is no "web" without results
    return [_Hit(_plain(hit["title"]), hit["url"], _plain(hit.get("description"))) for hit in found]


async def _searxng(base_url: str, query: str, count: int) -> list[_Hit]:
    reply = await _get("SearXNG", f"{base_url}/search", {"q": query, "format": "json"})
    found = reply["results"][:count]
    if not found and (down := reply.get("unresponsive_engines")):
        raise _failure("SearXNG", f"its engines did not answer: {down}")
    return [_Hit(hit["title"], hit.get("url") or "", hit.get("content") or "") for hit in found]


async def _get(service: str, url: str, params: dict[str, str], key: str | None = None) -> Any:
    import aiohttp

    headers = {"Accept": "application/json"} | ({"X-Subscription-Token": key} if key else {})
    body = bytearray()
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_SECONDS), trust_env=True) as http,
            # A redirect would carry the key to whichever host it names.
            http.get(url, params=params, headers=headers, allow_redirects=not key) as response,
        ):
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > _MAX_REPLY_BYTES:
                    raise _failure(service, "its reply is over 5 MB")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise _failure(service, str(error) or f"no reply in {_SECONDS} s", key) from None
    if response.status == 429:
        raise ToolError(f"{service} is limiting requests (HTTP 429). Search less, or later.")
    if response.status == 403 and service == "SearXNG":
        raise _failure(service, "HTTP 403: its settings.yml must list json under search.formats")
    if response.status != 200:
        raise _failure(service, f"HTTP {response.status}: {body.decode(errors='replace')}", key)
    try:
        return json.loads(body)
    except ValueError:
        raise _failure(service, "its reply is not JSON, so base_url may be wrong") from None


def _failure(service: str, reason: str, key: str | None = None) -> ToolError:
    reason = one_line(redact_keys(reason, key), 300)
    return ToolError(f"{service} search failed ({reason}). Go on without it, or report this.")


def _plain(markup: str | None) -> str:
    return html.unescape(_HIGHLIGHT.sub("", markup or ""))
