"""Serves an application on loopback, and drives it with `@ag-ui/client` or `@copilotkit/core`."""

import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


class FrontEnd:
    def __init__(self, process):
        self._process = process

    def run(self, *add, **parameters):
        """Add messages, of which a text is the user's, and give the run's last event."""
        add = [{"role": "user", "content": m} if isinstance(m, str) else m for m in add]
        print(json.dumps({"add": add, **parameters}), file=self._process.stdin, flush=True)
        vars(self).update(json.loads(self._process.stdout.readline()))
        assert self.fault is None
        return self.events[-1]

    def answer(self, ending, **payload):
        (interrupt,) = ending["outcome"]["interrupts"]
        return [{"interruptId": interrupt["id"], "status": "resolved", "payload": payload}]

    @property
    def screen(self):
        """Each text, and the name of each call."""
        shown = []
        for message in self.messages:
            shown += filter(None, [message.get("content")])
            shown += [call["function"]["name"] for call in message.get("toolCalls", ())]
        return shown


@contextmanager
def front_end(app, token="ann", client="client.cjs"):
    """`.ci/run` installs the client beside the MCP server that is on the PATH."""
    modules = Path(shutil.which("mcp-server-filesystem")).parents[1] / "lib/node_modules"
    with serving(app) as url:
        command = ["node", Path(__file__).with_name(client), url, token]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = {**os.environ, "NODE_PATH": str(modules)}
        with subprocess.Popen(command, env=env, text=True, **pipes) as process:
            yield FrontEnd(process)
            warnings = process.communicate()[1]  # of what the client had to repair
            assert not warnings, warnings
