import contextlib
import os
import pickle

from chain import KEY, MAX_STEPS, MODEL, lookup
from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, tool


class Peer:
    """An agent holds its run's state, so each run gets one. Its steps are pickled to a file."""

    def __init__(self, url):
        self.model, self.tools = OpenAIModel(MODEL, api_base=url, api_key=KEY), [tool(lookup)]

    @contextlib.contextmanager
    def agent(self, session, **options):
        agent = ToolCallingAgent(self.tools, self.model, verbosity_level=LogLevel.OFF, **options)
        if os.path.exists(session):
            with open(session, "rb") as file:
                agent.memory.steps = pickle.load(file)
        yield agent
        for step in agent.memory.steps:
            step.model_input_messages = None  # each step's copy of the whole conversation
            if message := getattr(step, "model_output_message", None):
                message.raw = None
        with open(session, "wb") as file:
            pickle.dump(agent.memory.steps, file)

    def run(self, task, session):
        with self.agent(session) as agent:
            return agent.run(task, max_steps=MAX_STEPS, reset=False)

    def stream(self, task, session):
        with self.agent(session, stream_outputs=True) as agent:
            for event in agent.run(task, max_steps=MAX_STEPS, reset=False, stream=True):
                yield getattr(event, "content", None) or ""
            yield event.output
