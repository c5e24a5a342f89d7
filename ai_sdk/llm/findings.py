"""What a provider's own tools found, as text that can serve as evidence."""

from collections.abc import Iterator
from typing import Any

from ai_sdk.core.text import well_formed

# The fields of a reply, or of its message, that hold such results.
FIELDS = frozenset(
    {
        "annotations",  # OpenAI, OpenRouter
        "citation",  # Anthropic, in a stream
        "citations",  # Anthropic, Perplexity, xAI
        "executed_tools",  # Groq
        "search_results",  # Perplexity
        "server_side_tool_invocations",  # Gemini
        "tool_results",  # Anthropic
        "vertex_ai_grounding_metadata",  # Gemini
        "web_search_results",  # Anthropic
    }
)
# Within them, what the model wrote itself and what only a machine can read.
_NO_EVIDENCE = frozenset(
    {"args", "arguments", "code", "input", "query", "supported_text", "webSearchQueries"}
    | {"encrypted_content", "encrypted_index", "id", "searchEntryPoint", "thought_signature"}
    | {"name", "tool_type", "tool_use_id", "type"}
)


def results_in(found: Any) -> Iterator[str]:
    """One text for each result."""
    for result in found if isinstance(found, list) else [found]:
        if text := "\n".join(_texts(result)):
            yield well_formed(text)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [inner for name, inner in value.items() if name not in _NO_EVIDENCE]
    if isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
    elif value and isinstance(value, str):
        yield value
