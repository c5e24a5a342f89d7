"""Run by `installs` in a fresh environment: python installed.py slim|whole"""

import json
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import ai_sdk
from ai_sdk import (
    ConfigurationError,
    JsonlStateStore,
    MemoryManager,
    Model,
    ReactAgentBuilder,
    tool,
)
from ai_sdk import serve as serving
from ai_sdk import toolkits as kits


def paying(account):
    function = {"name": "pay", "arguments": json.dumps({"account": account})}
    return {"tool_calls": [{"id": account, "type": "function", "function": function}]}


REPLIES = [paying("AC-90417"), paying("AC-55203"), {"content": "Paid."}, {"content": "Bye."}]
requests, paid = [], []


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        message = {"role": "assistant", "content": None, **REPLIES.pop(0)}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, *_):
        pass


@tool(side_effect=True)
def pay(account: str) -> str:
    """Pay the bill to an account."""
    paid.append(account)
    return "Paid."


server = HTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=server.serve_forever, daemon=True).start()
model = Model("mock", base_url=f"http://127.0.0.1:{server.server_port}/v1")
folder = tempfile.mkdtemp(dir=".")
builder = ReactAgentBuilder("clerk").with_model(model).with_tools(pay).with_reflection_interval(0)
agent = builder.with_state_store(JsonlStateStore(folder)).build()

run = agent.execute("Pay the bill to AC-55203.", session_id="s").raise_for_status()
assert (run.traces[0].outcome, paid) == ("held", ["AC-55203"]), run.traces
assert agent.execute("Thanks.", session_id="s").final_output == "Bye."
assert "Pay the bill to AC-55203." in str(requests[-1]["messages"])
assert Path(ai_sdk.__file__).is_relative_to(sys.prefix)

PARTS = {
    "ag-ui": lambda: serving.ag_ui_app(agent),
    "display": run.to_html,
    "memory": lambda: MemoryManager("clerk", f"{folder}.memory").close(),
    "observe": lambda: builder.with_metrics().build(),
    "toolkits": kits.python_tool,
}
ONLY_WHEN_MISSING = {  # where they are installed, these would download or connect
    "cluster": lambda: __import__("ai_sdk.cluster"),
    "knowledge": lambda: kits.knowledge_tool(folder),
    "litellm": lambda: builder.with_model("bedrock/any").build().execute("Hi"),
    "local": lambda: builder.with_model("local/any/model").build().execute("Hi"),
    "mcp": lambda: kits.mcp_tools(["true"]).__enter__(),
}
command = [Path(sys.executable).with_name("ai-sdk"), "--version"]
said = subprocess.run(command, capture_output=True, text=True)
if sys.argv[1] == "whole":
    assert said.returncode == 0, said.stderr
    for use in PARTS.values():
        use()
else:
    assert "slim[cli]" in said.stderr, said.stderr
    for extra, use in (PARTS | ONLY_WHEN_MISSING).items():
        try:
            use()
        except ConfigurationError as error:
            assert f"slim[{extra}]" in str(error), error
        else:
            raise AssertionError(f"{extra} works without its extra")
