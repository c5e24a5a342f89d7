import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from ai_sdk import ConfigurationError, ToolError
from ai_sdk.toolkits import web_search_tool
from tests.support.tool_calls import call

KEY = "BSA-test-key-0123456789"
QUERY = "fish & chips #1 é"
EXPECTED = "1. Fish & chips\nhttps://example.org/fish\nA hot dish."


class Service(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((url.path, dict(parse_qsl(url.query or form)), self.headers))
        status, reply = self.server.reply
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.end_headers()
        self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Service) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def search(service, monkeypatch):
    from ddgs.engines.duckduckgo import Duckduckgo

    monkeypatch.setattr(Duckduckgo, "search_url", f"{service.url}/html/")
    monkeypatch.setenv("DDGS_PROXY", service.url)  # whatever ddgs tries stays on this machine
    monkeypatch.setenv("SEARXNG_URL", f"{service.url}/")
    monkeypatch.setenv("BRAVE_API_KEY", KEY)

    def search(provider, status, reply):
        service.reply = status, reply
        base_url = service.url if provider == "brave" else None
        return call(web_search_tool(provider, base_url=base_url, max_results=1), query=QUERY)

    return search


def test_duckduckgo(service, search):
    page = """<div class="result"><div class="links_main result__body">
        <h2><a class="result__a" href="https://example.org/fish">Fish &amp; chips</a></h2>
        <a class="result__snippet" href="https://example.org/fish">A <b>hot</b> dish.</a>
        </div></div>"""
    assert search("duckduckgo", 200, page) == EXPECTED
    assert [(path, form["q"]) for path, form, _ in service.requests] == [("/html/", QUERY)]


def test_brave(service, search):
    hit = {
        "title": "Fish &amp; chips",
        "url": "https://example.org/fish",
        "description": "A <strong>hot</strong>\n\ndish.",
    }
    assert search("brave", 200, {"type": "search", "web": {"results": [hit]}}) == EXPECTED
    [(path, params, headers)] = service.requests
    assert (path, params["q"], params["count"]) == ("/res/v1/web/search", QUERY, "1")
    assert headers["X-Subscription-Token"] == KEY
    assert search("brave", 200, {"type": "search"}).startswith("No results")


def test_searxng(service, search):
    hit = {"title": "Fish & chips", "url": "https://example.org/fish", "content": "A hot dish."}
    assert search("searxng", 200, {"results": [hit, hit], "unresponsive_engines": []}) == EXPECTED
    assert service.requests[0][:2] == ("/search", {"q": QUERY, "format": "json"})


@pytest.mark.parametrize(
    ("provider", "status", "reply", "reason"),
    [
        ("duckduckgo", 202, "Are you human?", "limiting requests"),
        ("brave", 429, {}, "limiting requests"),
        ("brave", 422, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID", "got": KEY}}, "INVALID"),
        ("brave", 302, "", "HTTP 302"),
        ("searxng", 403, "Forbidden", "search.formats"),
        ("searxng", 200, "<html>", "not JSON"),
        ("searxng", 200, {"results": [], "unresponsive_engines": [["bing", "timeout"]]}, "bing"),
    ],
)
def test_a_failure_says_why_and_is_no_empty_result(
    service, search, provider, status, reply, reason
):
    with pytest.raises(ToolError, match=reason) as failure:
        search(provider, status, reply)
    assert KEY not in str(failure.value) and len(service.requests) == 1


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"provider": "brave"}, "BRAVE_API_KEY"),
        ({"provider": "searxng", "base_url": "localhost"}, "SEARXNG_URL"),
        ({"provider": "bing"}, "brave or searxng"),
        ({"api_key": KEY}, "need the provider"),
        ({"max_results": 0}, "1 to 20"),
    ],
)
def test_invalid_settings(settings, reason):
    with pytest.raises(ConfigurationError, match=reason):
        web_search_tool(**settings)
