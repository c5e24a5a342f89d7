"""The server's CPU for a chat's turn, early and late in a thread, beside `execute`'s.

A turn is one call and an answer, on a scripted model with a window of 6,000 tokens. The client
sends the whole conversation each time, as the protocol's clients do.
"""

import asyncio
import json
import statistics
import tempfile
import time

import httpx

from ai_sdk import AgentBuilder, ContextManager, JsonlStateStore
from ai_sdk.serve import ag_ui_app
from ai_sdk.testing import ScriptedModel

TURNS, SHOWN = 1005, (10, 100, 1000)
QUESTION, ANSWER = "What is the weather in Oslo?", "It is sunny in Oslo."


def weather(city: str) -> str:
    """Get a city's weather."""
    return "sunny"


def agent_in(folder):
    model = ScriptedModel(*[ScriptedModel.call("weather", city="Oslo"), ANSWER] * TURNS)
    builder = AgentBuilder("chat").with_model(model).with_tools(weather)
    builder = builder.with_context_manager(ContextManager(6000))
    return builder.with_state_store(JsonlStateStore(folder)).build()


def shown(n):
    call = {"name": "weather", "arguments": '{"city":"Oslo"}'}
    calls = [{"id": f"c{n}", "type": "function", "function": call}]
    return [
        {"id": f"a{n}", "role": "assistant", "toolCalls": calls},
        {"id": f"t{n}", "role": "tool", "toolCallId": f"c{n}", "content": "sunny"},
        {"id": f"b{n}", "role": "assistant", "content": ANSWER},
    ]


async def main(folder):
    direct, transport = agent_in(folder), httpx.ASGITransport(ag_ui_app(agent_in(folder)))
    http = httpx.AsyncClient(transport=transport, headers={"content-type": "application/json"})
    messages, times = [], {"ag_ui_app": [], "execute": []}
    for n in range(TURNS):
        messages.append({"id": f"u{n}", "role": "user", "content": QUESTION})
        body = json.dumps({"threadId": "served", "runId": "r", "messages": messages}).encode()
        began = time.process_time()
        response = await http.post("http://app/", content=body)
        between = time.process_time()
        execution = await direct.aexecute(QUESTION, session_id="direct")
        times["ag_ui_app"].append(between - began)
        times["execute"].append(time.process_time() - between)
        assert ANSWER in response.text and execution.final_output == ANSWER
        messages += shown(n)
    for name, each in times.items():
        cells = (f"turn {n}: {statistics.median(each[n - 5 : n + 5]) * 1000:.1f} ms" for n in SHOWN)
        print(f"{name:10}", *cells, sep="  ")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(folder))
