"""A researcher that streams a typed report: python examples/research.py

It searches a small library. For the web, give it `web_search_tool()`.
"""

import os
import sys

from pydantic import BaseModel

from ai_sdk import Doubt, Proposal, ReactAgentBuilder, ToolContext, ToolError, tool

MODEL = os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct")
LIBRARY = {
    "Harbour Bridge": "The Harbour Bridge of Velmar opened in 1931. Ines Okafor designed it.",
    "Ines Okafor": "Ines Okafor was an engineer, born in Tarrow in 1884.",
}


class Finding(BaseModel):
    fact: str
    page: str


class Report(BaseModel):
    title: str
    findings: list[Finding]


@tool(side_effect=False)
def search(query: str, context: ToolContext) -> dict[str, str]:
    """Search the library for a person, place or building. It gives pages by their titles."""
    context.report(f"Searching for {query}")
    pages = {title: text for title, text in LIBRARY.items() if title.lower() in query.lower()}
    if not pages:
        raise ToolError(f"Nothing found. The library has pages on: {', '.join(LIBRARY)}.")
    return pages


def cites_what_it_read(proposal: Proposal) -> list[Doubt]:
    read = " ".join(trace.observation for trace in proposal.traces if trace.outcome == "ok")
    return [
        Doubt("unread_page", f"No search gave the page {finding.page}.", factor=0)
        for finding in (proposal.output.findings if proposal.tool is None else ())
        if f'"{finding.page}":' not in read
    ]


agent = (
    ReactAgentBuilder("researcher")
    .with_model(MODEL)
    .with_system_prompt("You are a careful research assistant. State only what you have found.")
    .with_tools(search)
    .with_output_type(Report)
    .with_checks(cites_what_it_read)
    .build()
)

shown = 0
for event in agent.stream("When did the Harbour Bridge open, and where was its designer born?"):
    if event.type == "tool_progress":
        print(f"({event.text})")
    elif event.type == "output_delta" and isinstance(event.output, dict):
        for finding in event.output.get("findings", [])[shown:-1]:  # the last is still growing
            print(f"Draft: {finding}", flush=True)
            shown += 1
    elif event.type == "text_retracted":
        print("That draft was turned back.")
        shown = 0

execution = event.execution  # only this is validated and checked
if execution.status != "completed":
    sys.exit(f"No report: the run ended {execution.status}. {execution.error}")
print(f"\n# {execution.final_output.title}")
for finding in execution.final_output.findings:
    print(f"- {finding.fact} [{finding.page}]")
