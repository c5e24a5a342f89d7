from agno.agent import Agent
from agno.models.openai import OpenAIChat
from chain import KEY, MODEL, lookup


class Peer:
    def __init__(self, url):
        model = OpenAIChat(MODEL, base_url=url, api_key=KEY)
        self.agent = Agent(model=model, tools=[lookup], telemetry=False)

    def run(self, task):
        return self.agent.run(task).content

    async def arun(self, task):
        return (await self.agent.arun(task)).content
