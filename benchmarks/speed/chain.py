"""The task that every contender gets: follow a chain of keys, one tool call for each link."""

import os

MAX_STEPS = 1000  # each library's own limit is raised to this
PIECES = 500  # of a streamed reply
USES_RESPONSES = os.environ.get("BENCH_API") == "responses"  # or else Chat Completions
MODEL = "gpt-6.2-sol" if USES_RESPONSES else "gpt-5.4-mini"
KEY = "not-a-real-key"
TOOL_SCHEMA = {
    "type": "function",
    "function": {
        "name": "lookup",
        "description": "Find the key that follows a key.",
        "parameters": {
            "type": "object",
            "properties": {"key": {"type": "string", "description": "The key to look up."}},
            "required": ["key"],
        },
    },
}


def lookup(key: str) -> str:
    """Find the key that follows a key.

    Args:
        key: The key to look up.
    """
    job, link = key.split("-")
    return f"The next key is {job}-{int(link) + 1}."


def task(job: int, steps: int) -> str:
    return f"Follow the chain from job{job}-1 to link {steps}."


def answer(job: int, steps: int) -> str:
    return f"The last key is job{job}-{steps}."
