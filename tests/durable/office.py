"""Agents with side effects, and a scripted model that decides from the conversation alone.

The model acts as a careful one would: told that a call's outcome is unknown, it looks in the
ledger, and repeats the call only if it left no entry there.
"""

import json
from pathlib import Path

from ai_sdk import (
    AgentBuilder,
    Decision,
    LLMManager,
    PlanExecuteAgentBuilder,
    ReactAgentBuilder,
    ToolContext,
    tool,
)
from tests.support.chat_server import call, calls

TASK = "Arrange the trip."
ANSWER = "The trip is arranged."
TRIP = ["book flight", "book hotel", "pay airline", "pay innkeeper"]
PLAN = [
    {"id": "flight", "task": "book flight"},
    {"id": "hotel", "task": "book hotel"},
    {"id": "bill", "task": "pay innkeeper", "depends_on": ["flight", "hotel"]},
]
_VERDICT = {"quality": "good", "score": 0.9, "issues": [], "suggestions": ["Keep the receipts"]}


class Ledger:
    """The world outside: one line for each side effect, whichever process had it."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def add(self, session, entry):
        with (self.folder / f"{session}.ledger").open("a") as file:
            file.write(f"{entry}\n")
        return f"Done: {entry}"

    def entries(self, session):
        path = self.folder / f"{session}.ledger"
        return sorted(path.read_text().splitlines()) if path.exists() else []


def _tools(ledger):
    @tool(parallel=True)
    def book(what: str, context: ToolContext) -> str:
        """Book something."""
        return ledger.add(context.session_id, f"book {what}")

    @tool
    def pay(what: str, context: ToolContext) -> str:
        """Pay someone."""
        return ledger.add(context.session_id, f"pay {what}")

    @tool(idempotent=True, side_effect=False)
    def look(context: ToolContext) -> str:
        """Read the ledger."""
        return "The ledger. " + " ".join(f"Done: {it}" for it in ledger.entries(context.session_id))

    return book, pay, look


def _ask_before_paying(request):
    return Decision.ask("Pay?") if request.tool == "pay" else Decision.allow()


def on(builder, url, **options):
    return builder.with_llm_manager(LLMManager(base_url=url, **options)).with_model("mock")


def traveller(url, ledger):
    """Books two things at once, has a cashier pay, pays once itself, and reflects on the way."""
    book, pay, look = _tools(ledger)
    cashier = on(AgentBuilder("cashier"), url).with_tools(pay, look).build()
    return (
        on(ReactAgentBuilder("traveller"), url)
        .with_tools(book, pay, look, cashier.as_tool())
        .with_reflection_interval(2)
        .with_policy(_ask_before_paying)
    )


def planner(url, ledger):
    builder = on(PlanExecuteAgentBuilder("planner"), url)
    return builder.with_tools(*_tools(ledger)).with_policy(_ask_before_paying)


def model(body):
    tools = {it["function"]["name"] for it in body.get("tools", ())}
    messages = body["messages"]
    if not tools:
        return {"content": json.dumps(_VERDICT)}
    seen = [it["content"] for it in messages if it["role"] == "tool"]
    if "execute_plan" in tools:
        return {"content": ANSWER} if seen else calls(call("execute_plan", {"steps": PLAN}))
    if seen and any("outcome is unknown" in it for it in _latest_results(messages)):
        return calls(call("look"))

    def is_open(entry):
        return not any(
            f"Done: {entry}" in it or f"Denied by the user. {entry}" in it for it in seen
        )

    if "cashier" not in tools:
        task = [it["content"] for it in messages if it["role"] == "user"]
        entry = next(it.rpartition("step: ")[2] for it in task if it.endswith(tuple(TRIP)))
        return calls(_doing(entry)) if is_open(entry) else {"content": f"Done: {entry}"}
    if bookings := [_doing(it) for it in TRIP[:2] if is_open(it)]:
        return calls(*bookings)
    if is_open(TRIP[2]):
        return calls(call("cashier", {"task": TRIP[2]}))
    return calls(_doing(TRIP[3])) if is_open(TRIP[3]) else {"content": ANSWER}


def _doing(entry):
    name, what = entry.split()
    return call(name, {"what": what})


def _latest_results(messages):
    last_reply = max(n for n, it in enumerate(messages) if it["role"] == "assistant")
    return [it["content"] for it in messages[last_reply:] if it["role"] == "tool"]
