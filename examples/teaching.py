"""A person or a strong model does a task once, and a cheap model takes over.

python examples/teaching.py                            # the person's steps are written below
python examples/teaching.py --teacher openai/gpt-4o    # a strong model finds them itself
"""

import argparse
import os
import tempfile

from ai_sdk import AgentBuilder, MemoryManager, ReactAgentBuilder, tool
from ai_sdk.testing import ScriptedModel

CHEAP = os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct")
OWNERS = {"Mara": "T-4471", "Tobias": "T-9038", "Ines": "T-2256"}
moved = {}


@tool(side_effect=False)
def find_ticket(customer: str) -> list[dict[str, str]]:
    """Find a customer's open tickets."""
    found = OWNERS.get(customer.title())
    return [{"ticket_id": found, "queue": "inbox"}] if found else []


@tool(side_effect=True)
def move_ticket(ticket_id: str, queue: str) -> str:
    """Move a ticket to another queue."""
    moved[ticket_id] = queue
    return "Moved."


# A person's way of doing it. The tools really run, so the lesson holds their real results.
person = ScriptedModel(
    ScriptedModel.call("find_ticket", customer="Mara"),
    ScriptedModel.call("move_ticket", ticket_id="T-4471", queue="billing"),
    "I moved ticket T-4471 to billing.",
)
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--teacher", default=person, help="a strong model's name")
teacher = AgentBuilder("desk").with_model(parser.parse_args().teacher)

# With a lasting folder, or url=, later processes know the routine too.
with tempfile.TemporaryDirectory() as folder, MemoryManager("desk", path=folder) as memory:
    lesson = teacher.with_tools(find_ticket, move_ticket).build()
    lesson = lesson.execute("Move Mara's ticket to billing.")
    memory.remember(lesson)
    memory.feedback(lesson.id, success=moved == {"T-4471": "billing"})  # only this makes a routine
    for routine in memory.routines():
        print(f"Learnt from {routine.example!r}:", *(step.tool for step in routine.steps))

    agent = (
        ReactAgentBuilder("desk")
        .with_model(CHEAP)
        .with_tools(find_ticket, move_ticket)
        .with_memory_manager(memory)
        .with_steering()  # spells out each step of the routine, which a small model needs
        .build()
    )
    for customer, queue in ("Tobias", "returns"), ("Ines", "repairs"):
        moved.clear()
        execution = agent.execute(f"Move {customer}'s ticket to {queue}.")
        is_right = moved == {OWNERS[customer]: queue}
        agent.feedback(execution, is_right)  # each mark also teaches the checks
        print(f"{execution.task} {execution.status}, {'right' if is_right else 'WRONG'}: {moved}")
