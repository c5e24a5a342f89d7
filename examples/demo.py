"""The main job on a real model: solve a task, then recall that run in a new process.

Nothing is scripted. Each answer is checked against the data, and a wrong one is shown as wrong.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from prometheus_client import CollectorRegistry, generate_latest

from ai_sdk import (
    AgentError,
    JsonlStateStore,
    LLMManager,
    MemoryManager,
    ReactAgentBuilder,
    ToolError,
    tool,
)
from ai_sdk.cli.steps import StepPrinter

FOLDER = Path(".ai-sdk/demo")
ORDERS = {"Mara": "A1042", "Tobias": "B7735"}
CITIES = {"A1042": "Utrecht", "B7735": "Porto"}


@tool(side_effect=False)
def find_order(customer: str) -> str:
    """Get the order number of a customer."""
    if customer.title() not in ORDERS:
        raise ToolError(f"There is no customer {customer}. Give the first name alone.")
    return f"The order number is {ORDERS[customer.title()]}."


@tool(side_effect=False)
def track_order(order_number: str) -> str:
    """Get the city that an order is in."""
    if order_number not in CITIES:
        raise ToolError(f"There is no order {order_number}. find_order gives the order number.")
    return f"Order {order_number} is in {CITIES[order_number]}."


def default_model() -> str:
    if os.environ.get("OPENAI_API_KEY"):
        return "openai/gpt-4o-mini"
    if os.environ.get("ANTHROPIC_API_KEY"):
        return "anthropic/claude-haiku-4-5"
    return "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"


def solve(customer: str, model: str, base_url: str | None) -> bool:
    task, city = f"Which city is {customer}'s order in?", CITIES[ORDERS[customer]]
    registry = CollectorRegistry()
    with MemoryManager("tracker", path=FOLDER / "memory") as memory, StepPrinter() as show:
        agent = (
            ReactAgentBuilder("tracker")
            .with_llm_manager(LLMManager(base_url=base_url))
            .with_model(model)
            .with_tools(find_order, track_order)
            .with_memory_manager(memory)
            .with_state_store(JsonlStateStore(FOLDER / "sessions"))
            .with_reflection_interval(3)
            .with_max_iterations(6)
            .with_metrics(registry)
            .build()
        )
        show.say(f"\nProcess {os.getpid()}, on {model}: {task}", "bold underline")
        execution = agent.execute(task, on_event=show)
        show.outcome(execution)
        is_right = execution.status == "completed" and city in (execution.final_output or "")
        failure = "WRONG" if execution.status == "completed" else "NOT SOLVED"
        show.say(f"{'Right' if is_right else failure}: the data says {city}.", "bold")
        agent.feedback(execution, is_right)
    print("\nThis process's metrics, without the histograms' buckets:")
    for line in generate_latest(registry).decode().splitlines():
        if line.startswith("ai_sdk_") and not any(it in line for it in ("_bucket", "_created")):
            print(f"  {line}")
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=os.environ.get("OPENAI_MODEL"))
    parser.add_argument("--base-url", help="a server that speaks OpenAI Chat Completions")
    parser.add_argument("--customer", choices=ORDERS, help="run only this task, in this process")
    options = parser.parse_args()
    if options.base_url and not options.model:
        parser.error("--base-url needs --model, the model's name on that server")
    if options.customer:
        try:
            return not solve(options.customer, options.model or default_model(), options.base_url)
        except AgentError as error:
            print(error.message, file=sys.stderr)
            return 2
    shutil.rmtree(FOLDER, ignore_errors=True)  # the first process starts with an empty memory
    wrong = 0
    for customer in ORDERS:
        code = subprocess.call([sys.executable, __file__, *sys.argv[1:], "--customer", customer])
        if code not in (0, 1):
            return code
        wrong += code
    print(f"\n{len(ORDERS) - wrong} of {len(ORDERS)} right. To see each step in a browser:")
    print(f"  .venv/bin/ai-sdk ui --state {FOLDER / 'sessions'} --memory {FOLDER / 'memory'}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
