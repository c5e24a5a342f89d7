"""An analyst that queries a table and returns a typed result."""

import os
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from ai_sdk import ReactAgentBuilder, ToolContext, tool

MODEL = os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct")
Sales = dict[str, list[float]]


class Finding(BaseModel):
    region: str
    value: float


@tool(side_effect=False, parallel=True)
def sales(
    region: Literal["north", "south"],
    statistic: Literal["total", "mean"],
    context: ToolContext[Sales],
) -> float:
    """Compute a statistic of one region's monthly sales."""
    months = context.deps[region]
    return round(sum(months) if statistic == "total" else fmean(months), 2)


agent = (
    ReactAgentBuilder("analyst")
    .with_model(MODEL)
    .with_tools(sales)
    .with_output_type(Finding)
    .build()
)
table = {"north": [1200.0, 1350.5, 990.0], "south": [870.0, 1420.0, 1610.25]}
execution = agent.execute("What are the total sales of the south?", deps=table)
print(execution.status, repr(execution.final_output))
