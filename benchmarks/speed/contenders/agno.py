from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat, OpenAIResponses
from chain import KEY, MAX_STEPS, MODEL, USES_RESPONSES, lookup


class Peer:
    def __init__(self, url):
        kind = OpenAIResponses if USES_RESPONSES else OpenAIChat
        self.agent = Agent(
            model=kind(MODEL, base_url=url, api_key=KEY),
            tools=[lookup],
            db=SqliteDb(db_file="sessions.db"),
            add_history_to_context=True,
            num_history_runs=MAX_STEPS,
            telemetry=False,
        )

    def run(self, task, session):
        return self.agent.run(task, session_id=session).content

    async def arun(self, task, session):
        return (await self.agent.arun(task, session_id=session)).content

    def stream(self, task, session):
        for event in self.agent.run(task, session_id=session, stream=True):
            yield event.content or ""

    async def astream(self, task, session):
        async for event in self.agent.arun(task, session_id=session, stream=True):
            yield event.content or ""
