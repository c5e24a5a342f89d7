"""Hand-built runs, and an embedder that needs no model."""

import re
import zlib

from ai_sdk import Execution, ReasoningTrace
from ai_sdk.core.execution import RecalledEpisode


def run(id, task, *calls, answer="done", shown=(), **fields):
    """Each call is (tool, arguments, observation)."""
    traces = [
        ReasoningTrace(
            step=step,
            thought=f"Use {tool}.",
            action=tool,
            action_input=arguments,
            observation=result,
        )
        for step, (tool, arguments, result) in enumerate(calls, 1)
    ]
    traces.append(ReasoningTrace(step=len(calls) + 1, answer=answer))
    recalled = [
        RecalledEpisode(id=it, task=task, outcome="success", similarity=1, used_as="example")
        for it in shown
    ]
    defaults = {"session_id": f"session-{id}", "status": "completed", "confidence": 0.9}
    return Execution(
        id=id, task=task, final_output=answer, traces=traces, recalled=recalled, **defaults | fields
    )


def wrote(id, title="Salt", author="Ines Roca", **fields):
    call = ("author_of", {"title": title}, author)
    return run(id, f"Who wrote {title}?", call, **{"answer": author} | fields)


def word_counts(texts, size=64):
    vectors = [[0.0] * size for _ in texts]
    for vector, text in zip(vectors, texts, strict=True):
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % size] += 1
    return vectors


def ids(episodes):
    return [it.id for it in episodes]
