import asyncio

from chain import KEY, MAX_STEPS, MODEL, lookup
from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, tool


class Peer:
    """It has no async call, and an agent holds its run's state: each run gets an agent."""

    def __init__(self, url):
        self.model, self.tools = OpenAIModel(MODEL, api_base=url, api_key=KEY), [tool(lookup)]

    def run(self, task):
        agent = ToolCallingAgent(self.tools, self.model, verbosity_level=LogLevel.OFF)
        return agent.run(task, max_steps=MAX_STEPS)

    async def arun(self, task):
        return await asyncio.to_thread(self.run, task)
