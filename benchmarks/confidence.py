"""What the default checks cost a strong model, and what they catch, on recorded real runs.

Usage: python benchmarks/confidence.py [FOLDER with native_runs.jsonl and text_runs.jsonl]
"""

import json
import os
import random
import re
import string
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ai_sdk import (
    AgentBuilder,
    Execution,
    InMemoryStateStore,
    ModelBackend,
    ModelReply,
    ModelRequest,
    ReactAgentBuilder,
    ReflectionEngine,
    Tool,
    ToolCall,
)
from ai_sdk.testing import ScriptedModel

Chat = list[dict[str, Any]]
THRESHOLD = 0.7
SWAPPABLE = {
    "booking code": r"\b(?!HAT\d{3})(?=[A-Z0-9]{6}\b)\w*[A-Z]\w*",
    "flight number": r"\bHAT\d{3}\b",
    "amount": r"(?<=\$)\d+(?:,\d{3})*",
}


class Agreeable(ModelBackend):
    """A judge that approves, as it should of a correct conversation."""

    async def complete(self, request: ModelRequest, on_text: Any = None) -> ModelReply:
        return ModelReply('{"quality": "good", "score": 0.9}')


class Recording(ModelBackend):
    """Plays a turn's replies, and repeats the last when that is turned back."""

    def __init__(self) -> None:
        self.replies: deque[dict[str, Any]] = deque()

    async def complete(self, request: ModelRequest, on_text: Any = None) -> ModelReply:
        reply = self.replies.popleft() if len(self.replies) > 1 else self.replies[0]
        calls = (ToolCall(it["id"], **it["function"]) for it in reply.get("tool_calls") or ())
        return ModelReply(reply.get("content") or "", tuple(calls))


def turns_of(chat: Chat) -> Iterator[Chat]:
    starts = [position for position, message in enumerate(chat) if message["role"] == "user"]
    for start, end in zip(starts, [*starts[1:], len(chat)], strict=True):
        if end - start > 1:
            yield chat[start:end]


def replay(chat: Chat, builder: Any) -> list[Execution[str]]:
    """Each turn's execution, all in one session."""
    model, results = Recording(), deque(it["content"] for it in chat if it["role"] == "tool")
    names = {call["function"]["name"] for it in chat for call in it.get("tool_calls") or ()}
    tools = [
        Tool(
            name,
            "A recorded tool.",
            lambda **_: results.popleft(),
            parameters={"type": "object"},
            terminate=name == "transfer_to_human_agents",
        )
        for name in sorted(names | {"get_user_details"})
    ]
    builder = builder.with_model(model).with_tools(tools).with_max_iterations(50)
    agent = builder.with_state_store(InMemoryStateStore()).build()
    executions = []
    for turn in turns_of(chat):
        model.replies = deque(it for it in turn if it["role"] == "assistant")
        if turn[-1]["role"] == "tool":
            model.replies.append({"content": "Goodbye."})
        executions.append(agent.execute(turn[0]["content"], session_id="replay"))
    return executions


def extra_calls(chats: list[Chat]) -> float:
    """Model calls with default settings, as a share on top of those of a plain agent."""
    checked = ReactAgentBuilder("agent").with_reflection_engine(ReflectionEngine(Agreeable()))
    plain, default = (
        sum(it.usage.model_calls for chat in chats for it in replay(chat, builder))
        for builder in (AgentBuilder("agent"), checked)
    )
    return default / plain - 1


def invent(value: str, known: str, rng: random.Random) -> str:
    """A value of the same shape that stands nowhere in the conversation."""
    while True:
        if value.startswith("HAT"):
            invented = f"HAT{rng.randrange(1000):03}"
        elif value.replace(",", "").isdigit():
            size = int(value.replace(",", ""))
            invented = str(rng.randint(size // 2 + 1, size * 3 // 2 + 300))
        else:
            invented = "".join(rng.choices(string.ascii_uppercase + string.digits, k=6))
        if not re.search(rf"\b{invented}\b", known):
            return invented


def swaps_caught(chats: list[Chat], seed: int = 0) -> dict[str, tuple[int, int]]:
    """For each kind, (caught, tried): one swap in each reply that passed as it was written."""
    rng, caught, tried = random.Random(seed), Counter[str](), Counter[str]()
    for chat in chats:
        turns = list(turns_of(chat))
        for number, before in enumerate(replay(chat, AgentBuilder("agent"))):
            *steps, answer = turns[number]
            if before.confidence < THRESHOLD or answer["role"] != "assistant":
                continue
            for kind, pattern in SWAPPABLE.items():
                if found := list(re.finditer(pattern, text := answer["content"])):
                    match = rng.choice(found)
                    invented = invent(match[0], json.dumps(chat), rng)
                    swapped = text[: match.start()] + invented + text[match.end() :]
                    earlier = [message for turn in turns[:number] for message in turn]
                    altered = [*earlier, *steps, {**answer, "content": swapped}]
                    tried[kind] += 1
                    caught[kind] += (
                        replay(altered, AgentBuilder("agent"))[-1].confidence < THRESHOLD
                    )
    return {kind: (caught[kind], tried[kind]) for kind in SWAPPABLE}


def text_run(run: dict[str, Any]) -> Execution[str]:
    results = deque(step["observation"] for step in run["steps"])
    tools = [
        Tool(name, "A recorded tool.", _one_argument(results.popleft))
        for name in ("Search", "Lookup")
    ]
    model = ScriptedModel([*(step["reply"] for step in run["steps"]), run["final_reply"]])
    builder = AgentBuilder("agent").with_model(model).with_protocol("text").with_tools(tools)
    return builder.with_max_iterations(20).build().execute(run["task"])


def _one_argument(result: Callable[[], str]) -> Callable[[str], str]:
    def play(query: str) -> str:
        return result()

    return play


def auroc(scores: list[float], labels: list[bool]) -> float:
    right = [score for score, label in zip(scores, labels, strict=True) if label]
    wrong = [score for score, label in zip(scores, labels, strict=True) if not label]
    return sum((a > b) + (a == b) / 2 for a in right for b in wrong) / len(right) / len(wrong)


def main(folder: Path) -> None:
    native, text = (
        [json.loads(line) for line in (folder / name).read_bytes().splitlines()]
        for name in ("native_runs.jsonl", "text_runs.jsonl")
    )
    correct = [run["messages"] for run in native if run["correct"]]
    print(f"Extra model calls in {len(correct)} correct conversations: {extra_calls(correct):.1%}")
    for kind, (caught, tried) in swaps_caught(correct).items():
        print(f"Invented {kind}: {caught} of {tried} caught ({caught / tried:.0%})")
    labels = [run["correct"] for run in text]
    by_confidence = auroc([text_run(run).confidence for run in text], labels)
    by_steps = auroc([-len(run["steps"]) for run in text], labels)
    print(f"AUROC on {len(text)} text runs: {by_confidence:.2f}; by step count {by_steps:.2f}")


if __name__ == "__main__":
    main(
        Path(sys.argv[1] if sys.argv[1:] else os.environ.get("AI_SDK_TEST_DATA", "../shared/data"))
    )
