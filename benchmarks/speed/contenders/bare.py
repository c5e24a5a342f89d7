"""The floor: a loop with no validation, records or threads."""

import asyncio
import json

import aiohttp
from chain import MODEL, TOOL_SCHEMA, lookup


class Aiohttp:
    http = None

    def __init__(self, url):
        self.url, self.runner = url, asyncio.Runner()

    def run(self, task, session):
        return self.runner.run(self.arun(task, session))

    async def arun(self, task, session):
        messages = [{"role": "user", "content": task}]
        while True:
            messages.append(message := await self.ask(messages))
            if not message.get("tool_calls"):
                return message["content"]
            for call in message["tool_calls"]:
                result = lookup(**json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    async def ask(self, messages):
        self.http = self.http or aiohttp.ClientSession()
        body = {"model": MODEL, "messages": messages, "tools": [TOOL_SCHEMA]}
        async with self.http.post(f"{self.url}/chat/completions", json=body) as response:
            return (await response.json())["choices"][0]["message"]
