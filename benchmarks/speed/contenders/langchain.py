from chain import KEY, MAX_STEPS, MODEL, lookup
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

LIMITS = {"recursion_limit": MAX_STEPS}


class Peer:
    def __init__(self, url):
        self.agent = create_agent(ChatOpenAI(model=MODEL, base_url=url, api_key=KEY), [lookup])

    def run(self, task):
        return self.agent.invoke({"messages": [task]}, LIMITS)["messages"][-1].content

    async def arun(self, task):
        return (await self.agent.ainvoke({"messages": [task]}, LIMITS))["messages"][-1].content
