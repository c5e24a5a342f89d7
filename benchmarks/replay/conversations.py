"""What the checks cost on GPT-4o's conversations, and how many swapped values they notice."""

import json
import random
import re
import string
from collections import Counter, deque
from collections.abc import Iterator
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
    Tool,
    ToolCall,
)
from benchmarks.replay.figures import Share
from benchmarks.replay.player import with_approving_judge
from benchmarks.replay.recordings import DATA, read_jsonl

Chat = list[dict[str, Any]]
THRESHOLD = 0.7
SWAPPABLE = {
    "booking code": r"\b(?!HAT\d{3})(?=[A-Z0-9]{6}\b)\w*[A-Z]\w*",
    "flight number": r"\bHAT\d{3}\b",
    "amount": r"(?<=\$)\d+(?:,\d{3})*",
}


class _RecordedTurn(ModelBackend):
    """Plays a turn's replies, and repeats the last when that is turned back."""

    def __init__(self) -> None:
        self.messages: deque[dict[str, Any]] = deque()
        self.result = ""

    async def complete(self, request: ModelRequest, on_text: Any = None) -> ModelReply:
        reply = self.messages.popleft() if len(self.messages) > 1 else self.messages[0]
        calls = [ToolCall(call["id"], **call["function"]) for call in reply.get("tool_calls") or ()]
        if calls:
            self.result = self.messages.popleft()["content"]
        return ModelReply(reply.get("content") or "", tuple(calls))

    async def play_result(self, **arguments: Any) -> str:
        return self.result


def right_conversations(folder: Path = DATA) -> list[Chat]:
    return [run["messages"] for run in read_jsonl(folder / "native_runs.jsonl") if run["correct"]]


def turns_of(chat: Chat) -> Iterator[Chat]:
    starts = [position for position, message in enumerate(chat) if message["role"] == "user"]
    for start, end in zip(starts, [*starts[1:], len(chat)], strict=True):
        if end - start > 1:
            yield chat[start:end]


def replay_chat(chat: Chat, builder: Any) -> list[Execution[str]]:
    """Each turn's execution, all in one session. The tools declare nothing about their effects."""
    model = _RecordedTurn()
    names = {call["function"]["name"] for each in chat for call in each.get("tool_calls") or ()}
    tools = [
        Tool(
            name,
            "A recorded tool.",
            model.play_result,
            parameters={"type": "object"},
            terminate=name == "transfer_to_human_agents",
        )
        for name in sorted(names | {"get_user_details", "cancel_reservation"})
    ]
    builder = builder.with_model(model).with_tools(tools).with_max_iterations(50)
    agent = builder.with_state_store(InMemoryStateStore()).build()
    executions = []
    for task, *messages in turns_of(chat):
        goodbye = [{"content": "Goodbye."}] if messages[-1]["role"] == "tool" else []
        model.messages = deque(messages + goodbye)
        executions.append(agent.execute(task["content"], session_id="replay"))
    return executions


def extra_calls(chats: list[Chat]) -> Share:
    """The model calls that the default settings add to those of a plain agent."""
    plain, default = (
        sum(turn.usage.model_calls for chat in chats for turn in replay_chat(chat, builder))
        for builder in (AgentBuilder("agent"), with_approving_judge(ReactAgentBuilder("agent")))
    )
    return Share(default - plain, plain)


def swaps_caught(chats: list[Chat], seed: int = 0) -> dict[str, Share]:
    """One value of each kind is swapped in each reply that passed as it was written."""
    rng, caught, tried = random.Random(seed), Counter[str](), Counter[str]()
    for chat in chats:
        turns = list(turns_of(chat))
        for number, original in enumerate(replay_chat(chat, AgentBuilder("agent"))):
            *steps, answer = turns[number]
            if original.confidence < THRESHOLD or answer["role"] != "assistant":
                continue
            earlier = [message for turn in turns[:number] for message in turn]
            for kind, swapped in _swaps(answer["content"], json.dumps(chat), rng):
                altered = [*earlier, *steps, {**answer, "content": swapped}]
                tried[kind] += 1
                caught[kind] += (
                    replay_chat(altered, AgentBuilder("agent"))[-1].confidence < THRESHOLD
                )
    return {kind: Share(caught[kind], tried[kind]) for kind in SWAPPABLE}


def _swaps(text: str, known: str, rng: random.Random) -> Iterator[tuple[str, str]]:
    for kind, pattern in SWAPPABLE.items():
        if found := list(re.finditer(pattern, text)):
            match = rng.choice(found)
            yield kind, text[: match.start()] + _invent(match[0], known, rng) + text[match.end() :]


def _invent(value: str, known: str, rng: random.Random) -> str:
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
