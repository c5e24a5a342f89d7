from chain import KEY, MAX_STEPS, MODEL, lookup
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

LIMITS = UsageLimits(request_limit=MAX_STEPS)


class Peer:
    def __init__(self, url):
        model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key=KEY))
        self.agent = Agent(model, tools=[lookup])

    def run(self, task):
        return self.agent.run_sync(task, usage_limits=LIMITS).output

    async def arun(self, task):
        return (await self.agent.run(task, usage_limits=LIMITS)).output
