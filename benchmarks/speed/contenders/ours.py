from chain import MAX_STEPS, MODEL, lookup

import ai_sdk
from ai_sdk import ReactAgentBuilder, tool


class Readme:
    """The README's example without its memory. The mock's address is in OPENAI_BASE_URL."""

    declared = staticmethod(tool)

    def __init__(self, url, function=lookup):
        builder = ReactAgentBuilder("bench").with_model(f"openai/{MODEL}")
        builder = builder.with_tools(self.declared(function))
        builder = builder.with_confidence_threshold(0.7).with_max_iterations(MAX_STEPS)
        self.agent = self.configured(builder).build()

    def configured(self, builder):
        return builder.with_state_store(ai_sdk.JsonlStateStore("state"))

    def options(self, session):
        return {"session_id": session} if self.agent.state_store else {}

    def run(self, task, session):
        return self.agent.execute(task, **self.options(session)).raise_for_status().final_output

    async def arun(self, task, session):
        execution = await self.agent.aexecute(task, **self.options(session))
        return execution.raise_for_status().final_output

    def stream(self, task, session):
        for event in self.agent.stream(task, **self.options(session)):
            if event.type == "text_delta":
                yield event.text

    async def astream(self, task, session):
        async for event in self.agent.astream(task, **self.options(session)):
            if event.type == "text_delta":
                yield event.text


class ReadOnly(Readme):
    """No call waits for the disk."""

    declared = staticmethod(tool(side_effect=False))


class Remembering(Readme):
    def configured(self, builder):
        memory = ai_sdk.MemoryManager("bench", path="memory")
        return super().configured(builder).with_memory_manager(memory)


class Storeless(Readme):
    def configured(self, builder):
        return builder


class Litellm(Readme):
    def configured(self, builder):
        return super().configured(builder).with_llm_manager(ai_sdk.LLMManager(client="litellm"))


class SmallWindow(Readme):
    """Its context fills at about turn 80."""

    def configured(self, builder):
        manager = ai_sdk.ContextManager(max_tokens=6000)
        return super().configured(builder).with_context_manager(manager)
