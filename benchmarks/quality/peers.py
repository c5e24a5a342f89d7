"""Runs pydantic-ai and openai-agents on the hard suite: python peers.py URL FOLDER SEED

Needs `pip install "pydantic-ai-slim[openai]" openai-agents`. Each has its default settings, but
for temperature 0, ten steps, and that a tool's error goes back to the model every time.
"""

import asyncio
import json
import sys
import time
from functools import partial
from pathlib import Path

import agents
import pydantic_ai
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from scoring import MAX_STEPS, measure

from ai_sdk import Execution, ToolError
from ai_sdk.core.usage import Usage
from ai_sdk.evals import hard


async def call(tool, /, **arguments):
    try:
        return await tool.func(**arguments)
    except ToolError as error:
        return f"Error: {error}"
    except (KeyError, AttributeError):
        return f"Error: {tool.name} takes the text {tool.parameters['required'][0]}."


async def with_pydantic_ai(client, task):
    tools = [
        pydantic_ai.Tool.from_schema(partial(call, it), it.name, it.description, it.parameters)
        for it in task.tools
    ]
    model = OpenAIChatModel("smollm2", provider=OpenAIProvider(openai_client=client))
    agent = pydantic_ai.Agent(model, tools=tools, retries=MAX_STEPS)
    limits = pydantic_ai.UsageLimits(request_limit=MAX_STEPS)
    result = await agent.run(task.input, model_settings={"temperature": 0}, usage_limits=limits)
    return result.output, result.usage


async def with_openai_agents(client, task):
    def offered(tool):
        async def invoke(_, arguments):
            return await call(tool, **json.loads(arguments))

        return agents.FunctionTool(
            tool.name, tool.description, tool.parameters, invoke, strict_json_schema=False
        )

    agent = agents.Agent(
        name="solver",
        model=agents.OpenAIChatCompletionsModel("smollm2", client),
        model_settings=agents.ModelSettings(temperature=0),
        tools=[offered(it) for it in task.tools],
    )
    result = await agents.Runner.run(agent, task.input, max_turns=MAX_STEPS)
    return result.final_output, result.context_wrapper.usage


async def execution(peer, client, task):
    started = time.monotonic()
    try:
        answer, used = await peer(client, task)
        usage = Usage(used.input_tokens, used.output_tokens, used.requests)
        ending = {"status": "completed", "final_output": answer, "usage": usage}
    except (
        pydantic_ai.UsageLimitExceeded,
        pydantic_ai.UnexpectedModelBehavior,
        agents.MaxTurnsExceeded,
        agents.ModelBehaviorError,
    ) as error:
        ending = {"status": "stalled", "error": repr(error)}
    duration = time.monotonic() - started
    return Execution(id="", session_id="", task=task.input, duration=duration, **ending)


async def main(url, folder, seed):
    agents.set_tracing_disabled(True)
    client = AsyncOpenAI(base_url=url, api_key="none", timeout=1800)
    for name, peer in {
        "pydantic-ai": with_pydantic_ai,
        "openai-agents": with_openai_agents,
    }.items():
        solve = partial(execution, peer, client)
        await measure(name, hard(int(seed)), solve, Path(folder, f"{name}.jsonl"))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
