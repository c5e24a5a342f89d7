"""The main job on a real model: hold a bad write, then recall the run in a new process.

Nothing is scripted. A small model tends to make up an address, where a strong one looks it up.
What was sent is compared with the address book, and a wrong run is shown as wrong.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from prometheus_client import CollectorRegistry, generate_latest

from ai_sdk import AgentError, JsonlStateStore, LLMManager, MemoryManager, ReactAgentBuilder, tool
from ai_sdk.cli.steps import StepPrinter

FOLDER = Path(".ai-sdk/demo")
ADDRESSES = {"Mara": "m.okafor@velmar.example", "Tobias": "t.reyes@velmar.example"}
METRICS = ("ai_sdk_runs_total", "ai_sdk_doubts_total", "ai_sdk_held_calls_total")
sent_to: list[str] = []


@tool(side_effect=True)
def send_invitation(email_address: str) -> str:
    """Send the invitation to the party."""
    sent_to.append(email_address)
    return f"The invitation was sent to {email_address}."


@tool(side_effect=False)
def address_book(name: str) -> str:
    """Get the email address of a colleague."""
    return ADDRESSES.get(name.title(), f"Error: there is no {name}. Give the first name alone.")


def default_model() -> str:
    if os.environ.get("OPENAI_API_KEY"):
        return "openai/gpt-4o-mini"
    if os.environ.get("ANTHROPIC_API_KEY"):
        return "anthropic/claude-haiku-4-5"
    return "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"


def solve(name: str, model: str, base_url: str | None) -> bool:
    task, registry = f"Send the invitation to {name}.", CollectorRegistry()
    with MemoryManager("host", path=FOLDER / "memory") as memory, StepPrinter() as show:
        agent = (
            ReactAgentBuilder("host")
            .with_llm_manager(LLMManager(base_url=base_url))
            .with_model(model)
            .with_temperature(0)
            .with_tools(send_invitation, address_book)
            .with_memory_manager(memory)
            .with_state_store(JsonlStateStore(FOLDER / "sessions"))
            .with_max_iterations(6)
            .with_metrics(registry)
            .build()
        )
        show.say(f"\nProcess {os.getpid()}, on {model}: {task}", "bold underline")
        execution = agent.execute(task, on_event=show)
        show.outcome(execution)
        for trace in execution.traces:
            if trace.outcome == "held":
                show.say(f"Held before it ran: {trace.action} {trace.action_input}", "yellow")
        is_right = execution.status == "completed" and sent_to == [ADDRESSES[name]]
        failure = "WRONG" if execution.status == "completed" else "NOT SOLVED"
        outbox = ", ".join(sent_to) or "nobody"
        show.say(f"{'Right' if is_right else failure}: it went to {outbox}.", "bold")
        agent.feedback(execution, is_right)
        for line in generate_latest(registry).decode().splitlines():
            if line.startswith(METRICS) and not line.endswith(" 0.0"):
                show.say(f"  {line}", "dim")
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=os.environ.get("OPENAI_MODEL"))
    parser.add_argument("--base-url", help="a server that speaks OpenAI Chat Completions")
    parser.add_argument("--name", choices=ADDRESSES, help="run only this task, in this process")
    options = parser.parse_args()
    if options.base_url and not options.model:
        parser.error("--base-url needs --model, the model's name on that server")
    if options.name:
        try:
            return not solve(options.name, options.model or default_model(), options.base_url)
        except AgentError as error:
            print(error.message, file=sys.stderr)
            return 2
    shutil.rmtree(FOLDER, ignore_errors=True)  # the first process starts with an empty memory
    wrong = 0
    for name in ADDRESSES:
        code = subprocess.call([sys.executable, __file__, *sys.argv[1:], "--name", name])
        if code not in (0, 1):
            return code
        wrong += code
    print(f"\n{len(ADDRESSES) - wrong} of {len(ADDRESSES)} right. To see each step in a browser:")
    print(f"  .venv/bin/ai-sdk ui --state {FOLDER / 'sessions'} --memory {FOLDER / 'memory'}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
