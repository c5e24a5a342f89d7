"""The floors: a loop with no validation, records or threads."""

import asyncio
import json

from chain import KEY, MODEL, TOOL_SCHEMA, lookup


class Loop:
    def __init__(self, url):
        self.url, self.runner = url, asyncio.Runner()

    def run(self, task):
        return self.runner.run(self.arun(task))

    async def arun(self, task):
        messages = [{"role": "user", "content": task}]
        while True:
            messages.append(message := await self.ask(messages))
            if not message.get("tool_calls"):
                return message["content"]
            for call in message["tool_calls"]:
                result = lookup(**json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


class Aiohttp(Loop):
    session = None

    async def ask(self, messages):
        import aiohttp

        self.session = self.session or aiohttp.ClientSession()
        body = {"model": MODEL, "messages": messages, "tools": [TOOL_SCHEMA]}
        async with self.session.post(f"{self.url}/chat/completions", json=body) as response:
            return (await response.json())["choices"][0]["message"]


class Litellm(Loop):
    async def ask(self, messages):
        import litellm

        response = await litellm.acompletion(MODEL, messages, tools=[TOOL_SCHEMA], api_key=KEY)
        return response.choices[0].message.model_dump(exclude_none=True)
