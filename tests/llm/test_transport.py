"""TLS, proxies, and the ways in which servers speak HTTP."""

import base64
import contextlib
import gzip
import json
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
import traceback

import pytest

from ai_sdk import (
    AgentBuilder,
    AgentError,
    ConfigurationError,
    ContextManager,
    LLMManager,
    Model,
    ReflectionEngine,
    Tool,
)
from ai_sdk.llm import http
from tests.llm.conftest import KEY
from tests.llm.wire_servers import AnthropicServer
from tests.support.agents import verdict
from tests.support.chat_server import ChatServer, call, calls

REPLY = json.dumps({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}).encode()
PACKED = gzip.compress(REPLY)


def agent_at(url, **options):
    manager = LLMManager(base_url=url, max_retries=0, **options)
    return AgentBuilder("a").with_llm_manager(manager).with_model("m").build()


@contextlib.contextmanager
def raw_server(answer):
    """`answer` gets the head of a connection's first request, and its socket."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
            self.rfile.read(int(head.partition("Content-Length: ")[2].partition("\r")[0] or 0))
            answer(head, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def sized(body, *headers):
    lines = "".join(f"{line}\r\n" for line in (*headers, f"content-length: {len(body)}"))
    return f"HTTP/1.1 200 OK\r\n{lines}Connection: close\r\n\r\n".encode() + body


@pytest.mark.parametrize(
    "response",
    [
        b"HTTP/1.0 200 OK\r\n\r\n" + REPLY,
        b"HTTP/1.1 100 Continue\r\n\r\n" + sized(REPLY),
        sized(PACKED, "Content-Encoding: gzip"),
        sized(b"\xef\xbb\xbf" + REPLY),
    ],
    ids=["ended by closing", "after an interim response", "gzip", "with a BOM"],
)
def test_each_way_of_sending_a_body(response):
    with raw_server(lambda _, peer: peer.sendall(response)) as place:
        agent = agent_at(f"http://{place}/v1")
        assert [agent.execute("Hi").final_output for _ in range(2)] == ["Hi", "Hi"]


@pytest.mark.parametrize(
    ("response", "code"),
    [
        (b"", "connection"),
        (sized(REPLY)[:-5], "connection"),
        (b"-ERR unknown command\r\n", "bad_response"),
        (sized(REPLY, "Content-Encoding: gzip"), "bad_response"),
        (sized(gzip.compress(REPLY + b" " * 2**20), "Content-Encoding: gzip"), "bad_response"),
        (b"HTTP/1.1 200 OK\r\n" + b"X-Filler: 1234567890\r\n" * 100_000, "bad_response"),
    ],
    ids=["nothing", "cut", "no HTTP", "no gzip", "a bomb", "endless headers"],
)
def test_each_way_of_failing_to(response, code, monkeypatch):
    monkeypatch.setattr(http, "MAX_RESPONSE_BYTES", 2**20)

    def answer(_, peer):
        with contextlib.suppress(OSError):
            peer.sendall(response)

    with raw_server(answer) as place, pytest.raises(AgentError) as raised:
        agent_at(f"http://{place}/v1").execute("Hi")
    assert (raised.value.code, raised.value.retryable) == (code, True)


def test_the_client_runs_on_uvloop_as_it_does_under_uvicorn(certificates, monkeypatch):
    uvloop, server = pytest.importorskip("uvloop"), ChatServer(lambda _: "Hi")
    server.tls = certificates[1]
    monkeypatch.setenv("SSL_CERT_DIR", str(certificates[0]))
    with server:
        running = agent_at(server.url).aexecute("Hi", on_event=lambda event: None)
        assert uvloop.run(running).final_output == "Hi"


def test_a_key_is_read_for_each_call(monkeypatch):
    with ChatServer(lambda _: "Hi") as server:
        agent = agent_at(server.url)
        for key in ("first", "second"):
            monkeypatch.setenv("OPENAI_API_KEY", key)
            agent.execute("Hi")
    assert [sent["Authorization"] for sent in server.headers] == ["Bearer first", "Bearer second"]


def test_a_login_and_a_query_in_the_address_are_sent():
    heads = []
    with raw_server(lambda head, peer: (heads.append(head), peer.sendall(sized(REPLY)))) as place:
        agent_at(f"http://me:p%40ss@{place}/my v1?api-version=1", api_key=KEY).execute("Hi")
    assert heads[0].startswith("POST /my%20v1/chat/completions?api-version=1 HTTP/1.1\r\n")
    assert base64.b64encode(b"me:p@ss").decode() in heads[0] and KEY not in heads[0]


@pytest.mark.parametrize("headers", [{"X-Team": "a\r\nX-Admin: 1"}, {"X Team": "a"}, "X-Team: a"])
def test_a_header_stays_one_line(headers):
    with ChatServer() as server, pytest.raises(ConfigurationError, match="header"):
        agent = agent_at(server.url).to_builder().with_model_params(extra_headers=headers).build()
        agent.execute("Hi")
    assert server.requests == []


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """A folder with one certificate, as `SSL_CERT_DIR` wants it, and a server's context for it."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder, key = tmp_path_factory.mktemp("trusted"), tmp_path_factory.mktemp("key") / "key.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    names = "-subj /CN=mock -addext subjectAltName=IP:127.0.0.1,DNS:models.test"
    files = ["-keyout", key, "-out", folder / "mock.pem"]
    subprocess.run([*making.split(), *names.split(), *files], check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", folder], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "mock.pem", key)
    return folder, context


def test_a_certificate_that_nobody_vouches_for_is_refused(certificates):
    server = ChatServer(["Hi"])
    server.tls = certificates[1]
    with server, pytest.raises(AgentError, match="certificate verify failed"):
        agent_at(server.url).execute("Hi")


@pytest.mark.parametrize(
    ("client", "provider"), [("lean", "openai"), ("litellm", "openai"), ("litellm", "anthropic")]
)
def test_ssl_cert_dir_vouches_for_one(client, provider, certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_DIR", str(certificates[0]))
    is_chat = provider == "openai"
    server = ChatServer(["Hi"]) if is_chat else AnthropicServer([[{"type": "text", "text": "Hi"}]])
    server.tls = certificates[1]
    with server:
        agent = agent_at(server.origin + "/v1" * is_chat, client=client, api_key=KEY)
        assert agent.to_builder().with_provider(provider).build().execute("Hi").final_output == "Hi"


@pytest.fixture
def proxy_at(monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)
    return lambda scheme, place: monkeypatch.setenv(f"{scheme}_proxy", f"http://me:secret@{place}")


def test_a_plain_request_goes_to_the_proxy(proxy_at):
    heads = []
    with raw_server(lambda head, peer: (heads.append(head), peer.sendall(sized(REPLY)))) as place:
        proxy_at("http", place)
        assert agent_at("http://models.test/v1").execute("Hi").final_output == "Hi"
    assert heads[0].startswith("POST http://models.test/v1/chat/completions ")
    assert "Proxy-Authorization: Basic bWU6c2VjcmV0" in heads[0]


def test_a_secure_request_goes_through_the_proxy(proxy_at, certificates, monkeypatch, run):
    def tunnel(head, near):
        heads.append(head)
        near.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        port = int(server.origin.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(OSError):
            while data := (ready := select.select([near, far], [], [])[0][0]).recv(65536):
                (far if ready is near else near).sendall(data)

    heads, server = [], ChatServer(lambda _: "Hi")
    server.tls = certificates[1]
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates[0] / "mock.pem"))
    with server, raw_server(tunnel) as place:
        proxy_at("https", place)
        agent = agent_at("https://models.test/v1", api_key=KEY)
        assert [run(agent).final_output for _ in range(2)] == ["Hi", "Hi"]
    (head,) = heads
    assert head.startswith("CONNECT models.test:443 ") and KEY not in head
    assert "Proxy-Authorization" in head and "Proxy-Authorization" not in server.headers[0]


def test_a_proxys_refusal_is_named(proxy_at):
    with raw_server(lambda _, peer: peer.sendall(b"HTTP/1.1 407 Who?\r\n\r\n")) as place:
        proxy_at("https", place)
        with pytest.raises(AgentError, match="proxy answered with status 407"):
            agent_at("https://models.test/v1").execute("Hi")


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_proxied"),
    [
        ("", "models.test:8000", True),
        ("other.test, models.test:8000", "models.test:8000", False),
        ("plain.models.test:80", "plain.models.test", False),
        ("models.test:9000", "models.test:8000", True),
        (".test", "eu.models.test", False),
    ],
)
def test_all_proxy_and_no_proxy_are_obeyed(no_proxy, host, is_proxied, proxy_at, monkeypatch):
    def resolve(name, *_, **__):
        assert name.endswith("models.test")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", int(port)))]

    heads = []
    with raw_server(lambda head, peer: (heads.append(head), peer.sendall(sized(REPLY)))) as place:
        port = place.partition(":")[2]
        monkeypatch.setattr(socket, "getaddrinfo", resolve)  # the proxy also plays the server
        monkeypatch.setenv("NO_PROXY", no_proxy)
        proxy_at("all", place)
        agent_at(f"http://{host}/v1").execute("Hi")
    assert heads[0].startswith("POST http://") == is_proxied


@pytest.mark.parametrize(
    "proxy", ["http://me:hunter2x@{}", "http://me:hunter2x/@{}", "socks5://me:hunter2x@{}"]
)
@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 407 Who?\r\n\r\n", b"Hello\r\n\r\n"])
def test_no_error_quotes_a_proxys_password(proxy, answer, proxy_at, monkeypatch):
    with raw_server(lambda _, peer: peer.sendall(answer)) as place:
        monkeypatch.setenv("https_proxy", proxy.format(place))
        with pytest.raises((AgentError, ConfigurationError)) as raised:
            agent_at("https://models.test/v1").execute("Hi")
    assert "hunter2x" not in "".join(traceback.format_exception(raised.value))
    assert proxy == "http://me:hunter2x@{}" or "like http://host:3128, with" in str(raised.value)


def test_a_connection_that_went_stale_costs_no_retry():
    def answer(_, peer):
        peer.sendall(sized(REPLY).replace(b"Connection: close\r\n", b""))
        peer.recv(1)  # it hangs up only once the next request is on its way

    with raw_server(answer) as place:
        agent = agent_at(f"http://{place}/v1")
        assert [agent.execute("Hi").final_output for _ in range(3)] == ["Hi"] * 3


@pytest.mark.parametrize("then", ["lingers", "hangs up"])
@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_whole_stream_is_kept_whatever_the_server_does_next(then, is_streamed):
    def answer(_, peer):
        events = b"data: %b\n\ndata: [DONE]\n\n" % REPLY.replace(b"message", b"delta")
        head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        peer.sendall(b"%b%x\r\n%b\r\n" % (head, len(events), events))
        if then == "lingers":
            peer.recv(1)

    with raw_server(answer) as place:
        listener = (lambda event: None) if is_streamed else None
        execution = agent_at(f"http://{place}/v1", timeout=20).execute("Hi", on_event=listener)
    assert execution.final_output == "Hi"


@pytest.mark.parametrize("judge", [None, "gpt-4o-mini", "elsewhere"])
def test_a_gateways_headers_reach_the_judge_and_the_summariser_on_its_server(judge, builder_for):
    def script(body):
        if "tools" in body:
            pages.append(len(pages))
            return calls(call("read", {"page": pages[-1]})) if len(pages) < 5 else "Done."
        return verdict() if "response_format" in body else "They read."

    pages, read = [], Tool("read", "Reads a page.", lambda page: f"Page {page}: " + "word " * 400)
    with ChatServer(script) as gateway, ChatServer(script) as other:
        model = Model("m", base_url=other.url) if judge == "elsewhere" else judge
        builder = builder_for(gateway).with_tools(read).with_reflection_interval(1)
        builder = builder.with_reflection_engine(ReflectionEngine(model))
        builder = builder.with_context_manager(ContextManager(1200, summarize=True))
        builder.with_model_params(extra_headers={"X-Team": "blue"}, seed=7).build().execute("Read")
    aside = [body for body in gateway.requests if "tools" not in body]
    kinds = {"response_format" in body for body in aside}
    assert kinds == ({False} if judge == "elsewhere" else {False, True})
    assert {headers.get("X-Team") for headers in gateway.headers} == {"blue"}
    assert not any("X-Team" in headers for headers in other.headers)
    assert not any("seed" in body for body in aside)
