"""A WSGI application with a memory, which gunicorn serves in the tests."""

import json
import os
import time
from pathlib import Path

from ai_sdk import AgentBuilder, MemoryManager, tool
from ai_sdk.testing import ScriptedModel

HOME = Path(os.environ["SERVICE_HOME"])
memory = MemoryManager("cook", HOME / "memory")
memory.note("I am allergic to peanuts.", "ann")  # with --preload, before the fork


@tool(side_effect=False)
def simmer() -> str:
    """Wait until the test says so."""
    (HOME / "simmering").touch()
    while not (HOME / "enough").exists():
        time.sleep(0.02)
    return "Ready."


def app(environ, start_response):
    calls = [ScriptedModel.call("simmer")] if environ["PATH_INFO"] == "/slow" else []
    model = ScriptedModel(*calls, "Soup.")
    agent = AgentBuilder("cook").with_model(model).with_tools(simmer).with_memory_manager(memory)
    execution = agent.build().execute("Give me a recipe for dinner.", scope="ann")
    saw_note = "peanuts" in str(model.requests[0].messages)
    start_response("200 OK", [])
    reply = {"id": execution.id, "pid": os.getpid(), "faults": [not saw_note, *execution.warnings]}
    return [json.dumps(reply).encode()]
