"""Memory's figures, none of which needs a language model: `python -m benchmarks.memory [PART]`.

The parts are `quality` (is the right kind of task recalled?), `crowd`, `languages`, `notes` and
`speed` (one folder with a scope of 50,000 episodes and 10,000 small scopes). The first `speed` is
slow to fill its folder, `MEMORY_FOLDER` or `.cache/memory-benchmark`; later ones use it again.

To measure another version beside this one, run this file with that checkout as `PYTHONPATH`.
"""

import asyncio
import gzip
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

from ai_sdk import MemoryManager
from ai_sdk.core.bridge import wait
from ai_sdk.memory.embedding import Embedder
from ai_sdk.memory.episode import Episode, episode_of
from tests.memory.facts import FACTS, HELD_OUT_FACTS, HELD_OUT_UNRELATED, UNRELATED
from tests.memory.kinds import HELD_OUT, TUNING, draw, kinds_of, solved
from tests.memory.languages import TASKS, asked, example_for, taught
from tests.memory.runs import run as built

EPISODES, SCOPES = 50_000, 10_000
NEAR = 0.37  # from where a match counts as recalled
KINDS = list(kinds_of(TUNING | HELD_OUT))
KEPT = os.environ.get("MEMORY_FOLDER", ".cache/memory-benchmark")


def quality(folder: str) -> None:
    """The control, `plain`, is the nearest task by its whole embedding, however far."""
    print(f"{'':35}   plain   first   right   wrong   other")
    for title, domains in (("tuning", TUNING), ("held out", HELD_OUT)):
        rows: dict[str, Counter[str]] = defaultdict(Counter)
        for seed, lower in product(range(2), (False, True)):
            with MemoryManager(f"{title}-{seed}-{lower}", folder) as memory:
                _score_round(memory, domains, random.Random(seed), lower, rows)
        for name, row in rows.items():
            columns = ("plain", "first", "right", "wrong", "other")
            shares = "".join(f"{row[it] / row['n']:8.0%}" for it in columns)
            print(f"{title:9} {name:20} {row['n']:4}{shares}")


def _score_round(memory, domains, rng, lower, rows) -> None:
    """Teach one run of each kind; ask each wording about new values and about another kind's."""

    def values():
        return {name: it.lower() if lower else it for name, it in draw(rng).items()}

    kinds = list(kinds_of(domains))
    taught = {name: values() for _, name, _ in kinds}
    runs = [solved(name, wordings[0], taught[name]) for _, name, wordings in kinds]
    for run in runs:
        memory.remember(run)
    embed = Embedder(None)
    plain = embed([run.task for run in runs])
    for domain, name, wordings in kinds:
        sibling = rng.choice([it for where, it, _ in kinds if where == domain and it != name])
        for (number, wording), about in product(enumerate(wordings), (values(), taught[sibling])):
            task = wording.format(**about)
            matches = wait(memory._relevant(task, None))
            shown = [it.episode.id for it in matches if it.similarity >= NEAR]
            row = rows[("reworded" if number else "same wording") + (", lower" if lower else "")]
            row["n"] += 1
            row["plain"] += runs[(plain @ embed([task])[0]).argmax()].id == name
            row["first"] += [it.episode.id for it in matches[:1]] == [name]
            row["right"] += shown[:1] == [name]
            row["wrong"] += shown[:1] not in ([], [name])
            row["other"] += bool(set(shown) - {name})  # what is shown if the right kind is missing


def crowd(folder: str) -> None:
    """Requests that crowd workers worded, where a kind is the tool that the first turn led to."""
    data = Path(os.environ.get("AI_SDK_TEST_DATA", "../shared/data"))
    kinds = defaultdict(list)
    with gzip.open(data / "conversations/services.jsonl.gz", "rt") as lines:
        for number, line in enumerate(lines):
            turns = json.loads(line)["turns"]
            if step := next((turn["steps"][0] for turn in turns if turn["steps"]), None):
                call = (step["tool"], step["arguments"], "found")
                kinds[step["tool"]].append(built(str(number), turns[0]["user"], call))
    row: Counter[str] = Counter()
    with MemoryManager("crowd", folder) as memory:
        for first, *_ in kinds.values():
            memory.remember(first)
        embed = Embedder(None)
        plain = embed([first.task for first, *_ in kinds.values()])
        for kind, (_, *others) in kinds.items():
            for other in others:
                found = [it.action for it in memory.recall_similar_traces(other.task, k=1)]
                row["right" if found == [kind] else "another kind" if found else "nothing"] += 1
                row["plain"] += [*kinds][(plain @ embed([other.task])[0]).argmax()] == kind
    print(f"One request taught for each of {len(kinds)} tools. Recalled first: {dict(row)}")


def languages(folder: str) -> None:
    """Five kinds are taught in each language. Which example is an agent shown for a new value?"""
    print("           same wording  reworded  of another kind, if its own is not taught")
    with MemoryManager("languages", folder) as memory:
        for language in TASKS:
            row: Counter[object] = Counter()
            for kind, *_ in asked(language):
                for run in taught(language):
                    if run.id != kind:
                        memory.remember(run, f"{language} but {kind}")
                    else:
                        memory.remember(run)
            for kind, *tasks in asked(language):
                for number, task in enumerate(tasks):
                    row[number] += example_for(memory, task, language) == kind
                    row["other"] += bool(example_for(memory, task, f"{language} but {kind}"))
            print(f"{language:10}{row[0]:11}/5{row[1]:8}/5{row['other']:14}/10")


def notes(folder: str) -> None:
    sets = {"tuning": (FACTS, UNRELATED), "held out": (HELD_OUT_FACTS, HELD_OUT_UNRELATED)}
    with MemoryManager("notes", folder) as memory:

        def recalled(task: str, scope: str) -> list[str]:
            return [note.text for note in wait(memory._relevant_notes(task, scope))]

        for title, (facts, unrelated) in sets.items():
            for text in facts:
                memory.note(text, title)
            found = [text in recalled(task, title) for text in facts for task in facts[text]]
            stray = sum(len(recalled(task, title)) for task in unrelated)
            print(f"Notes, {title}: {sum(found)} of {len(found)} shown where they bear,", end=" ")
            print(f"{stray} of {len(unrelated) * len(facts)} where they do not")


def speed(folder: str) -> None:
    _fill(folder)
    with MemoryManager("speed", folder) as memory:

        def use(scope: str) -> None:
            memory.remember(solved("extra", "Who wrote {title}?", {"title": "Salt"}), scope)
            memory.recall_similar_traces("Who wrote Hunger?", scope=scope)

        started = time.perf_counter()
        use("large")  # loads the embedder and the vectors
        print(f"The first run's memory work: {time.perf_counter() - started:.1f} s")
        _time_recalls(memory, "50,000 episodes", ["large"] * 200)
        _time_recalls(memory, "small scopes", [str(number) for number in range(200)])
        before = _used()
        for number in range(300):
            use(f"further {number}")
        seconds, megabytes, files = ((b - a) / 300 for a, b in zip(before, _used(), strict=True))
        print(f"A further scope: {megabytes:.3f} MB and {files:.2f} descriptors")
        print(f"To store a run and recall: {seconds * 1000:.0f} ms of CPU")
        print(f"The loop's longest stall: {asyncio.run(_longest_stall(memory)):.0f} ms")
        started = time.perf_counter()
        memory.forget("extra", scope="large")
        print(f"To forget an episode: {time.perf_counter() - started:.1f} s")
        memory.forget("extra")


def _fill(folder: str) -> None:
    with MemoryManager("speed", folder) as memory:
        for first in range(memory.count(all_scopes=True), EPISODES + SCOPES, 2_000):
            rng = random.Random(first)
            memory.import_episodes("\n".join(_line(first + n, rng) for n in range(2_000)))


def _line(number: int, rng: random.Random) -> str:
    """An exported episode whose first thought names its kind. One in five is a failure."""
    _, name, wordings = KINDS[number % len(KINDS)]
    values = _fresh_values(random.Random(rng.randrange(30)))
    run = solved(f"run-{number}", f"{wordings[0]} #{number}", values)
    episode = episode_of(run, "", str(number) if number < SCOPES else "large").model_dump()
    episode["traces"][0]["thought"] = name
    episode["feedback"] = rng.choice([None, None, None, {"success": True}, {"success": False}])
    return Episode(**episode).model_dump_json()


def _time_recalls(memory: MemoryManager, title: str, scopes: list[str]) -> None:
    rng, wall, cpu, right = random.Random(1), [], [], 0
    for number, scope in enumerate(scopes):
        _, name, wordings = KINDS[number % len(KINDS)]
        task = f"{wordings[0]} #{number}".format(**_fresh_values(rng))
        started = _used()[0], time.perf_counter()
        traces = memory.recall_similar_traces(task, scope=scope)
        wall.append((time.perf_counter() - started[1]) * 1000)
        cpu.append((_used()[0] - started[0]) * 1000)
        right += [trace.thought for trace in traces[:1]] == [name]
    for clock, times in (("wall", wall), ("CPU", cpu)):
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"Recall, {title}, {clock}: median {median:.1f} ms, 95% {slow:.1f} ms")
    print(f"The right kind: {right / len(scopes):.0%}")


def _used() -> tuple[float, float, int]:
    """CPU seconds, megabytes and descriptors of this process and its children, on Linux."""
    children = (task / "children" for task in Path("/proc/self/task").iterdir())
    pids = ["self", *" ".join(file.read_text() for file in children).split()]
    threads = [
        task / "schedstat" for pid in pids[1:] for task in Path(f"/proc/{pid}/task").iterdir()
    ]
    seconds = time.process_time() + sum(int(file.read_text().split()[0]) for file in threads) / 1e9
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    files = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
    return seconds, pages * os.sysconf("SC_PAGE_SIZE") / 1e6, files


async def _longest_stall(memory: MemoryManager) -> float:
    """While 100 recalls and as many writes are under way at once."""
    rng = random.Random(2)
    runs = [
        solved("extra", wordings[0], _fresh_values(rng)) for _, _, wordings in (KINDS * 9)[:100]
    ]
    work = asyncio.gather(
        *(memory.arecall_similar_traces(run.task, scope="large") for run in runs),
        *(memory.aremember(run, f"further {number}") for number, run in enumerate(runs)),
    )
    longest = 0.0
    while not work.done():
        started = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - started)
    await work
    return longest * 1000


def _fresh_values(rng: random.Random) -> dict[str, str]:
    def name() -> str:
        return "".join(rng.choice("bdklmnrst") + rng.choice("aeiou") for _ in range(3)).title()

    made_up = {it: f"{name()} {name()}" for it in ("person", "title", "place", "host")}
    return draw(rng) | made_up | {"code": f"K-{rng.randrange(10**6)}"}


if __name__ == "__main__":
    for part in (quality, crowd, languages, notes, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(KEPT if part is speed else scratch)
