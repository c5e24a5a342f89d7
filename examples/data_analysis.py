"""An analyst that reads a CSV file with sandboxed Python, and returns a typed result."""

import os
import tempfile
from pathlib import Path

from pydantic import BaseModel

from ai_sdk import ReactAgentBuilder
from ai_sdk.toolkits import file_tools

MODEL = os.environ.get("OPENAI_MODEL", "openai/gpt-6.2-sol")
SALES = """\
month,region,sales
January,north,1200.00
January,south,870.00
February,north,1350.50
February,south,1420.00
March,north,990.00
March,south,1610.25
"""


class Finding(BaseModel):
    region: str
    total: float


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "sales.csv").write_text(SALES)
    agent = (
        ReactAgentBuilder("analyst")
        .with_model(MODEL)
        .with_tools(tool for tool in file_tools(folder) if not tool.side_effect)
        .with_code_mode()
        .with_output_type(Finding)
        .build()
    )
    execution = agent.execute("Which region in sales.csv sold the most, and how much in all?")
print(execution.status, repr(execution.final_output))
