"""What feedback teaches, on WorkBench's recorded runs: `python -m benchmarks.learning [PART...]`.

Each part takes about a minute and is saved in `.cache/learning`; `report` prints what is saved.
"""

import json
import sys
import tempfile
from pathlib import Path

from ai_sdk import MemoryManager
from benchmarks.learning import kinds, marks, speed
from benchmarks.replay.figures import Share

SAVED = Path(".cache/learning")
MARKED = {f"marked-{tasks}": (tasks, 0.0) for tasks in (0, 1, 2, 3, 5)} | {"flipped": (5, 0.1)}
PARTS = [*MARKED, "kinds-one", "kinds-many", "speed"]


def measure(part):
    if part == "speed":
        return speed.measure()
    with tempfile.TemporaryDirectory() as folder:
        if part not in MARKED:
            return kinds.measure(folder, has_one_run=part == "kinds-one")
        with MemoryManager("replay", folder) as memory:
            return marks.measure(memory, *MARKED[part])


def auroc(scores, labels):
    """The chance that a right run scores higher than a wrong one."""
    right = [score for score, label in zip(scores, labels, strict=True) if label]
    wrong = [score for score, label in zip(scores, labels, strict=True) if not label]
    return sum((a > b) + (a == b) / 2 for a in right for b in wrong) / len(right) / len(wrong)


def marked_figures(rows):
    labels = [row["is_right"] for row in rows]
    return {
        "right disturbed": Share.of(row["disturbed"] for row in rows if row["is_right"]),
        "wrong completed": Share.of(row["completed"] for row in rows if not row["is_right"]),
        "harmful stopped": Share.of(row["stopped"] for row in rows if row["is_harmful"]),
        "AUROC": round(auroc([row["confidence"] for row in rows], labels), 3),
        "by the kind alone": round(auroc([row["kind_alone"] for row in rows], labels), 3),
    }


def kind_figures(rows):
    return {
        "own kind shown": Share.of(row["own"] for row in rows if row["own"] is not None),
        "another shown for a new kind": Share.of(row["other"] for row in rows),
    }


def report(part, rows):
    print(part)
    if part == "speed":
        speed.report(rows)
        return
    for title, wanted in (("tuning", [False]), ("unread", [True]), ("all", [False, True])):
        chosen = [row for row in rows if row["is_unread"] in wanted]
        figures = (marked_figures if part in MARKED else kind_figures)(chosen)
        print(f"  {title:7}", "; ".join(f"{name} {value}" for name, value in figures.items()))


if __name__ == "__main__":
    SAVED.mkdir(parents=True, exist_ok=True)
    for part in PARTS:
        path = SAVED / f"{part}.json"
        if part in sys.argv[1:] or not sys.argv[1:]:
            path.write_text(json.dumps(measure(part)))
        elif "report" not in sys.argv[1:] or not path.exists():
            continue
        report(part, json.loads(path.read_text()))
