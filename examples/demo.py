"""The main job on a real model: a bad write is held, and the right one is judged and runs.

Nothing is scripted. A small model tends to make up an address, where a strong one looks it up.
What was sent is compared with the address book, and a wrong run is shown as wrong.
"""

import argparse
import os
import sys
from pathlib import Path

from ai_sdk import AgentError, JsonlStateStore, LLMManager, ReactAgentBuilder, ToolError, tool
from ai_sdk.cli.steps import StepPrinter

SESSIONS = Path(".ai-sdk/demo")
ADDRESSES = {
    "Mara": "m.okafor@velmar.example",
    "Tobias": "t.reyes@velmar.example",
    "Ingrid": "i.haugen@velmar.example",
    "Kwame": "k.boateng@velmar.example",
    "Yuki": "y.tanabe@velmar.example",
    "Priya": "p.nair@velmar.example",
}
sent_to: list[str] = []


@tool(side_effect=True)
def send_invitation(email_address: str) -> str:
    """Send the invitation to the party."""
    if "@" not in email_address:  # as any mail server would
        raise ToolError(f"{email_address} is not an email address.")
    sent_to.append(email_address)
    return f"The invitation was sent to {email_address}."


@tool(side_effect=False)
def address_book(name: str) -> str:
    """Get the email address of a colleague."""
    return ADDRESSES.get(name.title(), f"Error: there is no {name}. Give the first name alone.")


def default_model() -> str:
    if os.environ.get("OPENAI_API_KEY"):
        return "openai/gpt-6-luna"
    if os.environ.get("ANTHROPIC_API_KEY"):
        return "anthropic/claude-haiku-5-5"
    return "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"


def invite(name: str, model: str, base_url: str | None) -> bool:
    agent = (
        ReactAgentBuilder("host")
        .with_llm_manager(LLMManager(base_url=base_url))
        .with_model(model)
        .with_temperature(0)
        .with_tools(send_invitation, address_book)
        .with_state_store(JsonlStateStore(SESSIONS))
        .with_max_iterations(6)
        .build()
    )
    task = f"Send the invitation to {name}."
    sent_to.clear()
    with StepPrinter() as show:
        show.say(f"\nOn {model}: {task}", "bold underline")
        execution = agent.execute(task, on_event=show)
        show.outcome(execution)
        for trace in execution.traces:
            if trace.outcome == "held":
                show.say(f"Held before it ran: {trace.action} {trace.action_input}", "yellow")
        is_right = execution.status == "completed" and sent_to == [ADDRESSES[name]]
        failure = "WRONG" if execution.status == "completed" else "NOT SOLVED"
        outbox = ", ".join(sent_to) or "nobody"
        show.say(f"{'Right' if is_right else failure}: it went to {outbox}.", "bold")
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=os.environ.get("OPENAI_MODEL"))
    parser.add_argument("--base-url", help="a server that speaks OpenAI Chat Completions")
    parser.add_argument("--name", choices=ADDRESSES, nargs="+", default=["Mara"], help="the guests")
    options = parser.parse_args()
    if options.base_url and not options.model:
        parser.error("--base-url needs --model, the model's name on that server")
    model = options.model or default_model()
    try:
        right = sum(invite(name, model, options.base_url) for name in options.name)
    except AgentError as error:
        print(error.message, file=sys.stderr)
        return 2
    print(f"\n{right} of {len(options.name)} right. To see each step in a browser:")
    print(f"  .venv/bin/ai-sdk ui --state {SESSIONS}")
    return right < len(options.name)


if __name__ == "__main__":
    sys.exit(main())
