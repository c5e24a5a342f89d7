from pathlib import Path

from chain import KEY, MAX_STEPS, MODEL, USES_RESPONSES, lookup
from pydantic_ai import Agent, ModelMessagesTypeAdapter, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

LIMITS = UsageLimits(request_limit=MAX_STEPS)


def options(session):
    lines = Path(session).read_bytes().splitlines() if Path(session).exists() else ()
    history = [
        message for line in lines for message in ModelMessagesTypeAdapter.validate_json(line)
    ]
    return {"message_history": history, "usage_limits": LIMITS}


def saved(result, session):
    with open(session, "ab") as file:
        file.write(result.new_messages_json() + b"\n")
    return result.output


class Peer:
    """It leaves storage to the application: here each run's messages are a line of a file."""

    def __init__(self, url):
        kind = OpenAIResponsesModel if USES_RESPONSES else OpenAIChatModel
        model = kind(MODEL, provider=OpenAIProvider(base_url=url, api_key=KEY))
        self.agent = Agent(model, tools=[lookup])

    def run(self, task, session):
        return saved(self.agent.run_sync(task, **options(session)), session)

    async def arun(self, task, session):
        return saved(await self.agent.run(task, **options(session)), session)

    async def astream(self, task, session):
        async with self.agent.run_stream_events(task, **options(session)) as events:
            async for event in events:
                if event.event_kind == "part_delta":
                    yield getattr(event.delta, "content_delta", "")
                elif event.event_kind == "agent_run_result":
                    saved(event.result, session)
