import sqlite3
from functools import cached_property

from chain import KEY, MAX_STEPS, MODEL, USES_RESPONSES, lookup
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver


def config(session):
    return {"recursion_limit": MAX_STEPS, "configurable": {"thread_id": session}}


class Peer:
    """Its blocking and its async calls each need a checkpointer of their own kind."""

    def __init__(self, url):
        self.model = ChatOpenAI(
            model=MODEL, base_url=url, api_key=KEY, use_responses_api=USES_RESPONSES
        )

    @cached_property
    def agent(self):
        saver = SqliteSaver(sqlite3.connect("sessions.db", check_same_thread=False))
        return create_agent(self.model, [lookup], checkpointer=saver)

    @cached_property
    def async_agent(self):
        import aiosqlite
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        saver = AsyncSqliteSaver(aiosqlite.connect("async.db"))
        return create_agent(self.model, [lookup], checkpointer=saver)

    def run(self, task, session):
        return self.agent.invoke({"messages": [task]}, config(session))["messages"][-1].text

    async def arun(self, task, session):
        state = await self.async_agent.ainvoke({"messages": [task]}, config(session))
        return state["messages"][-1].text

    def stream(self, task, session):
        asked = {"messages": [task]}, config(session)
        for message, _ in self.agent.stream(*asked, stream_mode="messages"):
            yield message.text

    async def astream(self, task, session):
        asked = {"messages": [task]}, config(session)
        async for message, _ in self.async_agent.astream(*asked, stream_mode="messages"):
            yield message.text
