"""Shows that parsing and streaming a reply take linear time on hostile text.

Each text is read at 250 kB and at 1 MB by all three protocols. Linear work takes 4 times as
long on the larger one, and quadratic work 16 times. Exits with 1 if any ratio is above 8.

    python benchmarks/parsers.py
"""

import sys
import time
from collections.abc import Callable

from ai_sdk import ModelReply, ToolCall, tool
from ai_sdk.protocols import PROTOCOLS

SMALL, LARGE = 250_000, 1_000_000
WORST_RATIO = 8
NOISE_SECONDS = 0.005  # shorter times are too short to compare
DELTA_CHARS = 16

INPUT = "Action: search\nAction Input: "
# An opening, and the piece that is repeated after it.
HOSTILE = [
    *(("", piece) for piece in ("a", " ", "\n", "{", "[", "(", '"', "`", "*", "<", "\\", ". ")),
    *(("", piece) for piece in ("<think>", "</think>", "<think>a</think>\n", "```\n", "` ")),
    *(("", piece) for piece in ("Thought:\n", "Action: None\n", "Action: Finish\n", "Answer: a\n")),
    *(("", piece) for piece in ('{"a": 1}\n', ': {"a": 1}', '{"name": "', "search()", "{ \n")),
    *(("<tool_call>", piece) for piece in ("<tool_call>", "search(", "<function=a>", "a")),
    *(("<function=search>", piece) for piece in ("<parameter=a>", "<parameter=a></parameter>")),
    *(("Action: ", piece) for piece in ("a ", "search[", "Action Input", " ")),
    *((INPUT, piece) for piece in ("a\n", " \n", "\n```", "query=", "query: a\n", "```a", "`")),
    *((INPUT + '{"query": ', piece) for piece in ("[", "/*", "9", '"""a', "#\n")),
    *((INPUT + '{"query": [', piece) for piece in ("1,", '"\\n",', "{},")),
    *(("Final Answer: a", piece) for piece in (" ", "\n", "a\n", "\n```", "\nAction: a")),
    *(('{"final_answer": "', piece) for piece in ("a", " ", "\\n", "\\ud83d\\ude00")),
]


@tool
def search(query: str) -> None:
    """Search."""


def parse(text: str) -> None:
    PROTOCOLS["native"].parse(ModelReply(tool_calls=(ToolCall("1", "search", text),)), (), ())
    for protocol in PROTOCOLS.values():
        for tools in ([search.spec], []):
            protocol.parse(ModelReply(text), tools, ())


def stream(text: str) -> None:
    for protocol in PROTOCOLS.values():
        answer = protocol.answer_stream()
        for start in range(0, len(text), DELTA_CHARS):
            answer.feed(text[start : start + DELTA_CHARS])


def cpu_seconds(work: Callable[[str], None], opening: str, piece: str, size: int) -> float:
    text = opening + piece * (size // len(piece)) + "."
    start = time.process_time()
    work(text)
    return time.process_time() - start


def main() -> int:
    is_linear = True
    for work in (parse, stream):
        rows = []
        for case in HOSTILE:
            small, large = (cpu_seconds(work, *case, size) for size in (SMALL, LARGE))
            rows.append((large / max(small, NOISE_SECONDS), large, case))
        ratio, _, steepest = max(rows)
        _, seconds, slowest = max(rows, key=lambda row: row[1])
        median = sorted(row[1] for row in rows)[len(rows) // 2]
        print(f"{work.__name__}: {len(rows)} texts, median {median:.2f} s of CPU at 1 MB")
        print(f"  slowest {seconds:.2f} s: {slowest!r}\n  highest ratio {ratio:.1f}: {steepest!r}")
        is_linear &= ratio <= WORST_RATIO
    return 0 if is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
