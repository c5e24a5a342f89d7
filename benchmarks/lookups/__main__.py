"""The look-up suites, as a quick test of steering: python -m benchmarks.lookups [MODEL]

Beside the model runs a control that never reads the question, and only does as it is steered.
What the control solves says nothing about a model.
"""

import argparse
import re

from ai_sdk import LLMManager, ModelBackend, ModelReply, ReactAgentBuilder
from ai_sdk.evals import evaluate
from ai_sdk.evals.suites.hard import cases
from benchmarks.lookups.domains import SUITES

SEED = 11


class QuestionBlind(ModelBackend):
    """Calls or answers as it was last told to. Untold, it repeats itself, as small models do."""

    name = "question-blind"

    async def complete(self, request, on_text=None):
        system, *turns = (message.content for message in request.messages)
        if call := re.search(r"Action: (\w+).*?Action Input\W+(?:is )?(\{.*\})", turns[-1], re.S):
            return ModelReply(f"Action: {call[1]}\nAction Input: {call[2]}")
        if "Now answer" in turns[-1]:
            results = re.findall(r"^Observation: (.*?)(?:\n\n|\Z)", "\n\n".join(turns), re.S | re.M)
            return ModelReply(f"Final Answer: {results[-1]}")
        first_tool = re.search(r"^(?:- )?(\w+)[(:]", system, re.M)[1]
        return ModelReply(turns[-2] if turns[1:] else f"Action: {first_tool}\nAction Input: 12345")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?")
    parser.add_argument("--base-url")
    options = parser.parse_args()
    builder = ReactAgentBuilder("solver").with_protocol("text")
    agents = {"question-blind": builder.with_model(QuestionBlind()).with_reflection_interval(0)}
    if options.model:
        manager = LLMManager(base_url=options.base_url, timeout=1800)
        real = builder.with_llm_manager(manager).with_model(options.model).with_temperature(0)
        agents |= {"steered": real, "not steered": real.with_steering(False)}
    for suite in ("hard", "unseen"):
        tasks = [case.task for case in cases(SEED, 3, domains=SUITES[suite])]
        for name, summary in evaluate(agents, tasks).summaries.items():
            print(f"{suite}, {name}: {summary.pass_rate * summary.tasks:.0f} of {summary.tasks}")
