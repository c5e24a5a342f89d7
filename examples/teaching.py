"""A strong model does each task once and writes a program for it; then a cheap model takes over.

python examples/teaching.py --strong anthropic/claude-opus-5-5 --cheap openai/gpt-6-luna

Without --strong, a script stands in for the strong model. The cheap one is local by default.
"""

import argparse
import os
import tempfile

from ai_sdk import MemoryManager, ReactAgentBuilder, tool
from ai_sdk.testing import ScriptedModel

TICKETS = [
    {"id": "T-4471", "customer": "Mara", "opened": "2031-02-03", "queue": "inbox"},
    {"id": "T-4502", "customer": "Mara", "opened": "2031-02-20", "queue": "inbox"},
    {"id": "T-9038", "customer": "Tobias", "opened": "2031-02-25", "queue": "inbox"},
    {"id": "T-8110", "customer": "Tobias", "opened": "2031-01-09", "queue": "inbox"},
    {"id": "T-2256", "customer": "Ines", "opened": "2031-02-14", "queue": "inbox"},
]
moved = {}


@tool(side_effect=False)
def find_tickets(customer: str) -> list[dict[str, str]]:
    """Find a customer's open tickets."""
    return [ticket for ticket in TICKETS if ticket["customer"].lower() == customer.lower()]


@tool(side_effect=True)
def set_queue(ticket_id: str, queue: str) -> str:
    """Put a ticket in another queue."""
    moved[ticket_id] = queue
    return "Moved."


STAND_IN = ScriptedModel(
    ScriptedModel.call("find_tickets", customer="Mara"),
    ScriptedModel.call("set_queue", ticket_id="T-4502", queue="billing"),
    "I moved ticket T-4502 to billing.",
    '''```python
def move_newest_ticket(customer: str, queue: str) -> str:
    """Move <customer>'s newest ticket to <queue>."""
    newest = max(find_tickets(customer=customer), key=lambda ticket: ticket["opened"])
    set_queue(ticket_id=newest["id"], queue=queue)
    return f"Moved {newest['id']} to {queue}."
```
```json
{"1": {"customer": "Mara", "queue": "billing"}}
```''',
)
LOCAL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--strong", default=STAND_IN)
parser.add_argument("--cheap", default=os.environ.get("OPENAI_MODEL", LOCAL))
models = parser.parse_args()

# With a lasting folder, later processes have the programs too.
with tempfile.TemporaryDirectory() as folder, MemoryManager("desk", path=folder) as memory:
    desk = ReactAgentBuilder("desk").with_tools(find_tickets, set_queue).with_memory_manager(memory)

    # 1. The strong model does one task of each kind, and you say whether it was right.
    strong = desk.with_model(models.strong).build()
    first = strong.execute("Move Mara's newest ticket to billing.")
    strong.feedback(first, success=moved == {"T-4502": "billing"})

    # 2. It writes a program for each kind, which is kept only if it repeats the confirmed run.
    for routine in strong.learn():
        print(f"Learnt from {routine.example!r}:\n\n{routine.program}\n")

    # 3. The cheap model only has to pick the program and fill in its arguments.
    cheap = desk.with_model(models.cheap).build()
    for customer, ticket, queue in ("Tobias", "T-9038", "returns"), ("Ines", "T-2256", "repairs"):
        moved.clear()
        execution = cheap.execute(f"Move {customer}'s newest ticket to {queue}.")
        is_right = moved == {ticket: queue}
        print(f"{execution.task} {execution.status}, {'right' if is_right else 'WRONG'}: {moved}")
