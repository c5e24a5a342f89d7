from functools import cache

import agents
from agents import Agent, Runner, SQLiteSession, function_tool
from chain import KEY, MAX_STEPS, MODEL, USES_RESPONSES, lookup
from openai import AsyncOpenAI

agents.set_tracing_disabled(True)


@cache
def options(session):
    return {"max_turns": MAX_STEPS, "session": SQLiteSession(session, "sessions.db")}


class Peer:
    def __init__(self, url):
        kind = agents.OpenAIResponsesModel if USES_RESPONSES else agents.OpenAIChatCompletionsModel
        model = kind(MODEL, AsyncOpenAI(base_url=url, api_key=KEY))
        self.agent = Agent("bench", model=model, tools=[function_tool(lookup)])

    def run(self, task, session):
        return Runner.run_sync(self.agent, task, **options(session)).final_output

    async def arun(self, task, session):
        return (await Runner.run(self.agent, task, **options(session))).final_output

    async def astream(self, task, session):
        async for event in Runner.run_streamed(
            self.agent, task, **options(session)
        ).stream_events():
            if event.type == "raw_response_event" and event.data.type.endswith("output_text.delta"):
                yield event.data.delta
