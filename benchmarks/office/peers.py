"""pydantic-ai and openai-agents, at their defaults but for temperature 0 and the step limit.

With an example, they are handed the taught run of the task's own kind as earlier turns, which
helps a small model more than quoting it does.
"""

import json
from contextlib import asynccontextmanager
from functools import partial

import agents
import pydantic_ai
from openai import APIStatusError, AsyncOpenAI
from pydantic_ai import messages
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.office.data import MAX_STEPS, SYSTEM_PROMPT, legal, taught
from benchmarks.office.lessons import ANSWER, steps_of


async def with_pydantic_ai(client, task, office, example):
    def offered(tool):
        async def invoke(**arguments):
            return office.call(tool["name"], arguments)

        described = legal(tool["name"]), tool["description"], tool["parameters"]
        return pydantic_ai.Tool.from_schema(invoke, *described, sequential=True)

    history = []
    if example:
        history.append(messages.ModelRequest([messages.UserPromptPart(example.task)]))
        for n, (name, arguments, result) in enumerate(steps_of(example)):
            call = messages.ToolCallPart(legal(name), arguments, f"example{n}")
            history.append(messages.ModelResponse([call]))
            reply = messages.ToolReturnPart(call.tool_name, result, call.tool_call_id)
            history.append(messages.ModelRequest([reply]))
        history.append(messages.ModelResponse([messages.TextPart(ANSWER)]))
    agent = pydantic_ai.Agent(
        OpenAIChatModel("granite", provider=OpenAIProvider(openai_client=client)),
        instructions=SYSTEM_PROMPT,
        tools=list(map(offered, office.tools)),
        model_settings={"temperature": 0},
    )
    limits = pydantic_ai.UsageLimits(request_limit=MAX_STEPS)
    result = await agent.run(task.task, message_history=history, usage_limits=limits)
    return result.output, result.usage


async def with_openai_agents(client, task, office, example):
    def offered(tool):
        async def invoke(_, arguments):
            return office.call(tool["name"], json.loads(arguments))

        described = legal(tool["name"]), tool["description"], tool["parameters"]
        return agents.FunctionTool(*described, invoke, strict_json_schema=False)

    history = []
    if example:
        history.append({"role": "user", "content": example.task})
        for n, (name, arguments, result) in enumerate(steps_of(example)):
            call = {
                "call_id": f"example{n}",
                "name": legal(name),
                "arguments": json.dumps(arguments),
            }
            history.append({"type": "function_call", **call})
            history.append(
                {"type": "function_call_output", "call_id": f"example{n}", "output": result}
            )
        history.append({"role": "assistant", "content": ANSWER})
    agent = agents.Agent(
        name="office",
        instructions=SYSTEM_PROMPT,
        model=agents.OpenAIChatCompletionsModel("granite", client),
        model_settings=agents.ModelSettings(temperature=0),
        tools=list(map(offered, office.tools)),
    )
    history.append({"role": "user", "content": task.task})
    result = await agents.Runner.run(agent, history, max_turns=MAX_STEPS)
    return result.final_output, result.context_wrapper.usage


async def solve(peer, client, examples, task, office):
    try:
        answer, usage = await peer(client, task, office, examples.get(task.kind))
    except (pydantic_ai.AgentRunError, agents.AgentsException, APIStatusError) as error:
        if isinstance(error, pydantic_ai.ModelAPIError) and not hasattr(error, "status_code"):
            raise  # the server is down, which says nothing of the peer
        return {"status": "failed", "answer": repr(error)}
    spent = {"model_calls": usage.requests, "tokens": usage.total_tokens}
    return {"status": "completed", "answer": answer, **spent}


@asynccontextmanager
async def solver(arm, url, folder):
    agents.set_tracing_disabled(True)
    name, _, with_example = arm.partition("+")
    peer = {"pydantic-ai": with_pydantic_ai, "openai-agents": with_openai_agents}[name]
    async with AsyncOpenAI(base_url=url, api_key="none", timeout=3600) as client:
        yield partial(solve, peer, client, taught() if with_example else {})
