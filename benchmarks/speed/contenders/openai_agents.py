from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from chain import KEY, MAX_STEPS, MODEL, lookup
from openai import AsyncOpenAI

set_tracing_disabled(True)


class Peer:
    def __init__(self, url):
        model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=url, api_key=KEY))
        self.agent = Agent("bench", model=model, tools=[function_tool(lookup)])

    def run(self, task):
        return Runner.run_sync(self.agent, task, max_turns=MAX_STEPS).final_output

    async def arun(self, task):
        return (await Runner.run(self.agent, task, max_turns=MAX_STEPS)).final_output
