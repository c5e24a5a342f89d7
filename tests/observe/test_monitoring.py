"""The dashboard and the alert rules, against a real Prometheus."""

import json
import math
import re
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from prometheus_client import CollectorRegistry, start_http_server

from ai_sdk import InMemoryStateStore, MemoryManager, ReactAgentBuilder, ToolError, Usage
from ai_sdk.core.model import ModelReply
from ai_sdk.testing import ScriptedModel
from tests.viewer.agents import refunding

pytestmark = pytest.mark.system

MONITORING = Path(__file__).parents[2] / "examples" / "monitoring"
VARIABLES = {"$agent": ".*", "$__rate_interval": "20s", "$__range": "1m"}


def promtool(*words):
    done = subprocess.run(["promtool", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_configuration_and_its_rules_are_valid():
    promtool("check", "config", MONITORING / "prometheus.yml")


def test_each_alert_fires_when_it_should_and_only_then():
    cases = Path(__file__).with_name("alerts_test.yml")
    promtool("test", "rules", cases)
    alerts = re.findall(r"alert: (\w+)", (MONITORING / "alerts.yml").read_text())
    assert set(alerts) == set(re.findall(r"alertname: (\w+)", cases.read_text()))


@pytest.fixture
def registry():
    return CollectorRegistry()


@pytest.fixture
def prometheus(registry, tmp_path):
    exporter, _ = start_http_server(0, "127.0.0.1", registry)
    config = (MONITORING / "prometheus.yml").read_text().replace("15s", "1s")
    config = config.replace(":8000", f":{exporter.server_port}")
    (tmp_path / "config.yml").write_text(
        config.replace("alerts.yml", str(MONITORING / "alerts.yml"))
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = [
        "--config.file=config.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
    ]
    with subprocess.Popen(["prometheus", *flags], cwd=tmp_path) as server:
        try:
            yield f"http://{address}/api/v1"
        finally:
            server.terminate()
            exporter.shutdown()
            exporter.server_close()


def has_data(api, query):
    for name, value in VARIABLES.items():
        query = query.replace(name, value)
    try:
        response = httpx.get(f"{api}/query", params={"query": query}, trust_env=False)
    except httpx.ConnectError:
        return False
    if response.status_code == 503:  # still starting
        return False
    values = [float(it["value"][1]) for it in response.raise_for_status().json()["data"]["result"]]
    return any(math.isfinite(value) and value > 0 for value in values)


def fetch(page: int) -> str:
    """Fetch a page."""
    if page < 0:
        raise ToolError("There is no such page.")
    return "Some text."


def unplugged(texts):
    raise ConnectionError("The embedder is down.")


def test_every_panel_and_rule_finds_data_from_a_real_workload(registry, prometheus, tmp_path):
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    empty = [target["expr"] for panel in panels for target in panel["targets"]]
    empty += set(re.findall(r"ai_sdk_\w+", (MONITORING / "alerts.yml").read_text()))
    memories = [
        MemoryManager(
            "desk", path=tmp_path / "up", embedder=lambda texts: [[1.0, 0.0]] * len(texts)
        ),
        MemoryManager("desk", path=tmp_path / "down", embedder=unplugged),
    ]
    builder = ReactAgentBuilder("desk").with_tools(fetch).with_confidence_threshold(0)
    calls = [ScriptedModel.call("fetch", page=page) for page in (1, -1)]
    answer = ModelReply("Text.", usage=Usage(100, 20, 1, cached_tokens=80, reasoning_tokens=15))

    deadline = time.monotonic() + 60
    while empty and time.monotonic() < deadline:
        for memory in memories:
            model = ScriptedModel(calls, '{"quality": "good", "score": 0.9}', answer, prices=(2, 8))
            agent = builder.with_model(model).with_memory_manager(memory).with_metrics(registry)
            agent.build().execute("Read the pages")
        clerk = refunding(InMemoryStateStore(), "AC-99812", "AC-20417").with_metrics(registry)
        clerk.build().execute("Refund 42 dollars to Ana.")
        time.sleep(0.5)
        empty = [query for query in empty if not has_data(prometheus, query)]
    for memory in memories:
        memory.close()

    assert empty == []
