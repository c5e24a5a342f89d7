"""Built runs, an embedder that needs no model, and a store that needs no database."""

import re
import subprocess
import sys
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from ai_sdk import Execution, ReasoningTrace
from ai_sdk.core.execution import RecalledEpisode
from ai_sdk.memory import Entry, VectorStore

ROOT = Path(__file__).parents[2]
FORMAT_1 = ROOT / "tests" / "fixtures" / "memory-format-1"


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT)


def start(code, *arguments):
    command, pipe = [sys.executable, "-c", code, *map(str, arguments)], subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, cwd=ROOT)


def on_disk(folder, text):
    return any(text.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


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


class DictStore(VectorStore):
    def __init__(self):
        self.collections = defaultdict(dict)

    def put(self, collection, entries):
        for entry in entries:
            old = self.collections[collection].get(entry.id, entry)
            fields = {k: v for k, v in {**old.fields, **entry.fields}.items() if v is not None}
            self.collections[collection][entry.id] = Entry(entry.id, entry.vector, fields)

    def get(self, collection, ids):
        return [it for id, it in self.collections[collection].items() if id in ids]

    def ids(self, collection, where=None):
        entries = self.collections[collection].values()
        return [it.id for it in entries if not where or where in it.fields.items()]

    def nearest(self, collection, vector, k):
        return sorted(
            self.collections[collection].values(), key=lambda it: -np.dot(it.vector, vector)
        )[:k]

    def delete(self, collection, ids=None):
        for id in self.ids(collection) if ids is None else ids:
            self.collections[collection].pop(id, None)
