"""An agent learns a kind of task from one run, and feedback tells it whether that was right."""

import os
import tempfile

from ai_sdk import MemoryManager, ReactAgentBuilder, ToolError, tool

SHELVES = {"kettle": "B4", "lantern": "C9", "compass": "A2"}


@tool(side_effect=False)
def find_shelf(item: str) -> str:
    """Find the shelf that an item is kept on."""
    if item.lower() not in SHELVES:
        raise ToolError(f"No such item. The items are: {', '.join(SHELVES)}.")
    return SHELVES[item.lower()]


# With a lasting folder, or url=, later processes learn from these runs too.
with tempfile.TemporaryDirectory() as folder, MemoryManager("storekeeper", path=folder) as memory:
    agent = (
        ReactAgentBuilder("storekeeper")
        .with_model(os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"))
        .with_tools(find_shelf)
        .with_memory_manager(memory)
        .build()
    )
    for item, shelf in SHELVES.items():
        execution = agent.execute(f"Which shelf is the {item} on?")
        is_right = shelf in (execution.final_output or "")
        agent.feedback(execution, is_right, "" if is_right else "Look it up with find_shelf.")
        print(f"{execution.task} {execution.final_output} ({'right' if is_right else 'wrong'})")
        for episode in execution.recalled:
            print(f"  recalled as {episode.used_as}: {episode.task}")
