from chain import KEY, MAX_STEPS, MODEL, lookup

import ai_sdk
from ai_sdk import LLMManager, ReactAgentBuilder


class Lean:
    """The defaults: confidence is computed for each step, and the gate is on."""

    def __init__(self, url):
        builder = ReactAgentBuilder("bench").with_model(MODEL).with_tools(lookup)
        self.agent = self.configured(builder.with_max_iterations(MAX_STEPS), url).build()

    def configured(self, builder, url):
        return builder.with_llm_manager(LLMManager(base_url=url, api_key=KEY))

    def run(self, task):
        return self.agent.execute(task).final_output

    async def arun(self, task):
        return (await self.agent.aexecute(task)).final_output


class Stored(Lean):
    def configured(self, builder, url):
        return super().configured(builder, url).with_state_store(ai_sdk.JsonlStateStore("state"))


class Remembering(Lean):
    def configured(self, builder, url):
        memory = ai_sdk.MemoryManager("bench", path="memory")
        return super().configured(builder, url).with_memory_manager(memory)


class Litellm(Lean):
    def configured(self, builder, url):
        """litellm finds the mock through OPENAI_API_BASE."""
        return builder.with_llm_manager(LLMManager(api_key=KEY))
