"""The agents that the tests' workers serve."""

import asyncio
import json
import os

from pydantic import BaseModel

from ai_sdk import (
    AgentBuilder,
    Decision,
    Guardrail,
    MemoryManager,
    PostgresStateStore,
    ReactAgentBuilder,
    Tool,
    ToolContext,
    tool,
)
from tests.durable import office
from tests.memory.runs import word_counts
from tests.support.chat_server import call, calls, error

DEPS = {"colour": "violet"}


class Count(BaseModel):
    count: int


def greet(name: str = "Ann") -> str:
    """Greet someone."""
    return f"Hello, {name}."


def model(body):
    """The traveller's model, and one that carries out tasks such as "call wait" or "say Hi"."""
    messages = body["messages"]
    if not body.get("tools") and "Mallory" in str(messages):
        return json.dumps({"quality": "invalid", "score": 0, "issues": ["Mallory is not owed."]})
    if not any(it["function"]["name"] == "wait" for it in body.get("tools", ())):
        return office.model(body)
    if messages[-1]["role"] == "tool":
        return messages[-1]["content"]
    task = messages[-1]["content"]
    task = task if isinstance(task, str) else [it["text"] for it in task if "text" in it][-1]
    verb, _, rest = task.splitlines()[-1].partition(" ")  # the last, if turns were joined
    if verb == "fail":
        return error(int(rest), "The provider quotes a secret.")
    if verb in ("refund", "run_code"):
        return calls(call(verb, {"to" if verb == "refund" else "code": rest}))
    return calls(call(rest)) if verb == "call" else rest


def agents(dsn, model_url, folder, chroma_url):
    store, ledger = PostgresStateStore(dsn, lease=3), office.Ledger(folder)

    @tool(idempotent=True)
    async def wait(context: ToolContext) -> str:
        """Note which process has the run, and wait for the test's word."""
        ledger.add(context.session_id, os.getpid())
        while not (ledger.folder / f"{context.session_id}.go").exists():
            await asyncio.sleep(0.02)
        return "Waited."

    def context(context: ToolContext) -> str:
        """Tell what the run was given."""
        return f"{context.scope} {context.deps['colour']}"

    @tool(side_effect=True)
    def refund(to: str, context: ToolContext) -> str:
        """Pay a customer back."""
        return ledger.add(context.session_id, f"{to} {os.getpid()}")

    def clerk(name):
        builder = office.on(AgentBuilder(name), model_url, max_retries=0)
        guardrails = Guardrail.pattern("forbidden"), Guardrail.pattern(r"\d{9}", replace="[id]")
        return (
            builder.with_tools(wait, context).with_guardrails(*guardrails).with_state_store(store)
        )

    locate = Tool("locate", "Ask the device where it is.", None, parameters={"type": "object"})
    desk = clerk("desk").with_tools(locate, greet, clerk("expert").build().as_handoff("expert"))
    desk = desk.with_policy(
        lambda call: (Decision.ask if call.tool == "greet" else Decision.allow)()
    )
    refunder = office.on(ReactAgentBuilder("refunder"), model_url).with_state_store(store)
    refunder = refunder.with_tools(wait, refund).with_code_mode()
    refunder = refunder.with_policy(
        lambda call: (Decision.ask if call.arguments.get("to") == "Bo" else Decision.allow)()
    )
    memory = MemoryManager("learner", url=chroma_url, embedder=word_counts)
    return {
        "clerk": clerk("clerk").build(),
        "counter": clerk("counter").with_output_type(Count).build(),
        "desk": desk.build(),
        "learner": clerk("learner").with_memory_manager(memory).build(),
        "refunder": refunder.build(),
        "traveller": office.traveller(model_url, ledger).with_state_store(store).build(),
    }


if "SERVED" in os.environ:
    globals().update(agents(*os.environ["SERVED"].split("\n")))
