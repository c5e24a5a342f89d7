"""Memory's figures, none of which needs a language model: `python -m benchmarks.memory [PART]`.

The parts are `quality` (is the right kind of task recalled?), `speed` (recall among 50,000
episodes) and `start` (from a new process to the first recall). The first `speed` takes some
minutes to fill `.cache/memory-benchmark`, which later ones use again.
"""

import random
import statistics
import subprocess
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
from ai_sdk.memory.selection import SHOWN
from tests.memory.kinds import HELD_OUT, TUNING, draw, kinds_of, solved

EPISODES = 50_000
KINDS = list(kinds_of(TUNING | HELD_OUT))
KEPT = Path(__file__).parents[1] / ".cache/memory-benchmark"


def quality(folder: str) -> None:
    print(f"{'':35}   plain   first   right   wrong   other")
    for title, domains in (("tuning", TUNING), ("held out", HELD_OUT)):
        rows: dict[str, Counter[str]] = defaultdict(Counter)
        for seed, lower in product(range(4), (False, True)):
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
            shown = [it.episode.id for it in matches if it.similarity >= SHOWN]
            row = rows[("reworded" if number else "same wording") + (", lower" if lower else "")]
            row["n"] += 1
            row["plain"] += runs[(plain @ embed([task])[0]).argmax()].id == name
            row["first"] += [it.episode.id for it in matches[:1]] == [name]
            row["right"] += shown[:1] == [name]
            row["wrong"] += shown[:1] not in ([], [name])
            row["other"] += bool(set(shown) - {name})  # what is shown if the right kind is missing


def speed(folder: str) -> None:
    """All in one scope, the worst case: a search never touches another scope's index."""
    with MemoryManager("one scope", folder) as memory:
        if memory.count(scope="0") < EPISODES:
            rng = random.Random(0)
            memory.import_episodes("\n".join(_line(number, rng) for number in range(EPISODES)))
        memory.recall_similar_traces("Load the embedder.", scope="0")
        rng, times, right = random.Random(1), [], 0
        for _ in range(200):
            _, name, wordings = rng.choice(KINDS)
            task = wordings[0].format(**_fresh_values(rng))
            started = time.perf_counter()
            traces = memory.recall_similar_traces(task, scope="0")
            times.append((time.perf_counter() - started) * 1000)
            right += [it.thought for it in traces[:1]] == [name]
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"Recall: median {median:.0f} ms, 95% {slow:.0f} ms, right kind {right / 200:.0%}")


def _line(number: int, rng: random.Random) -> str:
    """An exported episode whose first thought names its kind. One in five is a failure."""
    _, name, wordings = KINDS[number % len(KINDS)]
    run = solved(f"run-{number}", wordings[0], _fresh_values(rng))
    episode = episode_of(run, "", "0").model_dump()
    episode["traces"][0]["thought"] = name
    episode["feedback"] = rng.choice([None, None, None, {"success": True}, {"success": False}])
    return Episode(**episode).model_dump_json()


def _fresh_values(rng: random.Random) -> dict[str, str]:
    def name() -> str:
        return "".join(rng.choice("bdklmnrst") + rng.choice("aeiou") for _ in range(3)).title()

    made_up = {it: f"{name()} {name()}" for it in ("person", "title", "place", "host")}
    return draw(rng) | made_up | {"code": f"K-{rng.randrange(10**6)}"}


def start(folder: str) -> None:
    with MemoryManager("start", folder) as memory:
        memory.remember(solved("run", "Who wrote {title}?", {"title": "Salt"}))
    programs = {
        "memory": "from ai_sdk import MemoryManager\n"
        f"assert MemoryManager('start', {folder!r}).recall_similar_traces('Who wrote Hunger?')",
        "sentence-transformers alone": "from sentence_transformers import SentenceTransformer\n"
        "SentenceTransformer('sentence-transformers/all-MiniLM-L6-v2').encode(['Who wrote it?'])",
    }
    for title, program in programs.items():
        timed = f"{program}\nimport time; print(time.time())"
        times = []
        for _ in range(3):
            started = time.time()
            done = subprocess.run([sys.executable, "-c", timed], check=True, capture_output=True)
            times.append(float(done.stdout) - started)
        print(f"{title}: first result after {min(times):.1f} s")


if __name__ == "__main__":
    for part in (quality, speed, start):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(str(KEPT) if part is speed else scratch)
