"""How often tool search and knowledge search find the right thing, beside controls.

Usage: python benchmarks/search.py tools|knowledge [DATA_FOLDER]
"""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from ai_sdk import Tool
from ai_sdk.toolkits import knowledge_tool
from ai_sdk.tools.search import search_tools

DATA = Path(sys.argv[2] if sys.argv[2:] else os.environ.get("AI_SDK_TEST_DATA", "../shared/data"))


def rows(name):
    return [json.loads(line) for line in (DATA / name).read_bytes().splitlines()]


def report(label, find, cases):
    """Each case is a query and the names of which one should be found."""
    began = time.process_time()
    found = [(find(query), wanted) for query, wanted in cases]
    each = (time.process_time() - began) / len(cases) * 1000
    first, five = (sum(bool({*names[:k]} & wanted) for names, wanted in found) for k in (1, 5))
    print(f"{label:44} first {first:3}, in five {five:3} of {len(cases)}; {each:.1f} ms a search")


def shuffled(cases):
    """The control: each case gets the query of another."""
    queries = random.Random(0).sample([query for query, _ in cases], len(cases))
    return [(query, wanted) for query, (_, wanted) in zip(queries, cases, strict=True)]


def tools():
    choices, office = rows("tool_choices.jsonl"), rows("workbench/tools.jsonl")
    specs = [*(spec for choice in choices for spec in choice["tools"]), *office]
    began = time.process_time()
    made = [Tool(s["name"], s["description"], dict, parameters=s["parameters"]) for s in specs]
    print(f"Made {len(made)} tools in {time.process_time() - began:.3f} s")
    offered = {tool.name: tool for tool in made}.values()
    print(f"Searching {len(offered)} with distinct names")

    def find(query):
        return [tool.name for tool in search_tools(query, offered)]

    requests = [(choice["task"], {*choice["accepted"]}) for choice in choices]
    tasks = [
        (task["task"], {write["tool"] for write in task["wanted"]})
        for task in rows("workbench/tasks.jsonl")
        if task["wanted"]
    ]
    for label, cases in ("Tool choices", requests), ("Office tasks", tasks):
        report(label, find, cases)
        report(f"{label}, with another's query", find, shuffled(cases))


def knowledge():
    """The files are the texts that the runs read. A right run's task should find its own."""
    from ai_sdk.toolkits.knowledge import ranking

    names, cases = {}, []
    for run in rows("text_runs.jsonl"):
        texts = [step["observation"] for step in run["steps"] if step["tool"] == "Search"]
        texts = [text for text in texts if not text.startswith("Could not find")]
        files = {names.setdefault(text, f"{len(names)}.txt") for text in texts}
        if files and run["correct"]:
            cases.append((run["task"], files))
    with tempfile.TemporaryDirectory() as folder:
        (documents := Path(folder, "documents")).mkdir()
        for text, name in names.items():
            (documents / name).write_text(text, encoding="utf-8")
        for label in "Indexed", "Opened again":
            began = time.process_time()
            search = knowledge_tool(documents, path=Path(folder, "index"))
            size = sum(map(len, names)) // 1000
            print(f"{label}: {len(names)} files, {size} KB, {time.process_time() - began:.1f} s")

        def find(query):
            return [line[1:].split(",")[0] for line in search(query).split("\n") if ".txt," in line]

        report("Meaning and words", find, cases)
        report("With another's query", find, shuffled(cases))
        with patch.object(ranking, "_WORDS_WEIGHT", 0):
            report("Meaning alone", find, cases)
        with patch.object(ranking, "_WORDS_WEIGHT", 1000):
            report("Words alone", find, cases)


if __name__ == "__main__":
    {"tools": tools, "knowledge": knowledge}[sys.argv[1]]()
