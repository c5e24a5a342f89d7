"""The agent that the tests serve. Its task names the tool to call, and it prints all it can."""

import asyncio
import atexit
import subprocess
from pathlib import Path

from ai_sdk import AgentBuilder, AgentError, Decision, JsonlStateStore
from ai_sdk.testing import ScriptedModel

print("noise at import")
atexit.register(print, "noise at exit")


def greet() -> str:
    """Greet."""
    print("noise from a tool")
    subprocess.run(["echo", "noise from a child"], check=True)
    return "Héllo"


def pay() -> str:
    """Pay."""
    Path("paid").write_text("yes")
    return "Paid"


async def hang() -> None:
    """Never return."""
    try:
        Path("begun").write_text("yes")
        await asyncio.Event().wait()
    finally:
        Path("ended").write_text("yes")


def crash() -> None:
    """End the run."""
    raise AgentError("The provider is down.")


def turn(request):
    last = request.messages[-1]
    return last.content if last.role == "tool" else ScriptedModel.call(last.content)


agent = (
    AgentBuilder("clerk")
    .with_description("Runs errands.")
    .with_model(ScriptedModel([turn] * 100))
    .with_tools(greet, pay, hang, crash)
    .with_state_store(JsonlStateStore("state"))
    .with_policy(lambda call: Decision.ask() if call.tool == "pay" else Decision.allow())
    .build()
)
