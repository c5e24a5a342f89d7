"""A researcher that searches a small library. For the web, give it `web_search_tool()`."""

import os

from ai_sdk import ReactAgentBuilder, ToolError, tool

MODEL = os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct")
LIBRARY = {
    "Harbour Bridge": "The Harbour Bridge of Velmar opened in 1931. Ines Okafor designed it.",
    "Ines Okafor": "Ines Okafor was an engineer, born in Tarrow in 1884.",
}


@tool(side_effect=False)
def search(query: str) -> str:
    """Search the library for a person, place or building."""
    pages = [text for title, text in LIBRARY.items() if title.lower() in query.lower()]
    if not pages:
        raise ToolError(f"Nothing found. The library has pages on: {', '.join(LIBRARY)}.")
    return "\n".join(pages)


agent = (
    ReactAgentBuilder("researcher")
    .with_model(MODEL)
    .with_system_prompt("You are a careful research assistant. State only what you have found.")
    .with_tools(search)
    .build()
)
execution = agent.execute("In which year did the Harbour Bridge open?")
print(execution.status, execution.final_output)
