"""GPT-4o conversations, turn by turn in one session, against a server as strict as a provider."""

import json

from ai_sdk import AgentBuilder, InMemoryStateStore, LLMManager, Tool
from tests.support.chat_server import ChatServer

HAND_OVER = "transfer_to_human_agents"


def calls_in(messages):
    calls = [call["function"] for it in messages for call in it.get("tool_calls") or ()]
    return [(it["name"], json.loads(it["arguments"])) for it in calls]


def words_in(messages):
    return [(it["role"], (it.get("content") or "").strip()) for it in messages]


async def replay(server, messages):
    """The calls that were made, and the output of each turn."""
    server.script = [it for it in messages if it["role"] == "assistant"]
    results = iter(it["content"] for it in messages if it["role"] == "tool")
    made = []

    def recorded(name):
        async def answer(**arguments):
            made.append((name, arguments))
            return next(results)

        return Tool(name, name, answer, parameters={"type": "object"}, terminate=name == HAND_OVER)

    agent = (
        AgentBuilder("airline")
        .with_llm_manager(LLMManager(base_url=server.url))
        .with_model("gpt-4o")
        .with_tools(*map(recorded, dict(calls_in(messages))))
        .with_max_iterations(40)
        .with_state_store(InMemoryStateStore())
        .build()
    )
    tasks = [it["content"] for it in messages if it["role"] == "user"]
    executions = [await agent.aexecute(task, session_id="chat") for task in tasks]
    return made, [it.final_output if it.status == "completed" else it.error for it in executions]


async def test_every_conversation_replays(real_data):
    with ChatServer() as server:
        for run in real_data("native_runs.jsonl"):
            messages = run["messages"]
            if messages[-1]["role"] == "user":  # the customer's goodbye, which got no reply
                messages = messages[:-1]
            server.requests.clear()
            made, outputs = await replay(server, messages)

            following = [*messages[1:], {"role": "user"}]
            ends = [
                it for it, after in zip(messages, following, strict=True) if after["role"] == "user"
            ]
            assert outputs == [it["content"].strip() for it in ends], run["id"]
            assert made == calls_in(messages), run["id"]
            assert not server.refused
            sent = server.requests[-1]["messages"]
            last_reply = max(at for at, it in enumerate(messages) if it["role"] == "assistant")
            assert words_in(sent) == words_in(messages[:last_reply]), run["id"]
