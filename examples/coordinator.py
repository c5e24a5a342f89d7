"""A coordinator that hands work to two specialists."""

import os

from ai_sdk import AgentBuilder, ReactAgentBuilder, tool

MODEL = os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct")


@tool(side_effect=False)
def count_stock(item: str) -> str:
    """Say how many of an item are in stock."""
    return "14 in stock" if "lamp" in item.lower() else "Item not found."


@tool(side_effect=False)
def look_up_price(item: str) -> str:
    """Say what an item costs."""
    return "$149.50" if "lamp" in item.lower() else "Item not found."


def specialist(name: str, description: str) -> ReactAgentBuilder[str]:
    return ReactAgentBuilder(name).with_model(MODEL).with_description(description)


warehouse = specialist("warehouse", "Ask how many are in stock.").with_tools(count_stock).build()
pricing = specialist("pricing", "Ask what something costs.").with_tools(look_up_price).build()
lead = (
    AgentBuilder("lead")
    .with_model(MODEL)
    .with_tools(warehouse.as_tool(), pricing.as_tool())
    .build()
)

execution = lead.execute("How many lamps are in stock, and what does a lamp cost?")
for child in execution.children:
    print(f"{child.agent_name}: {child.task} -> {child.status}, {child.final_output}")
print(execution.status, execution.final_output)
print(f"{execution.usage.model_calls} model calls, the specialists' included")
