"""Published ReAct runs, with numbered labels, `Search[...]` and `Finish[...]`."""

from ai_sdk import AgentBuilder, Tool
from ai_sdk.testing import ScriptedModel


async def replay(run):
    observations = iter(step["observation"] for step in run["steps"])
    made = []

    def recorded(name):
        async def answer(query: str):
            made.append((name, query))
            return next(observations)

        return Tool(name, f"{name} in Wikipedia.", answer)

    model = ScriptedModel(*(step["reply"] for step in run["steps"]), run["final_reply"])
    builder = AgentBuilder("reader").with_model(model).with_protocol("text")
    agent = builder.with_tools(recorded("Search"), recorded("Lookup")).build()
    return made, await agent.aexecute(run["task"])


async def test_every_run_makes_the_recorded_calls_and_gives_the_recorded_answer(real_data):
    for run in real_data("text_runs.jsonl"):
        made, execution = await replay(run)
        recorded = [(step["tool"], step["argument"]) for step in run["steps"]]
        if execution.status == "stalled":
            assert made == recorded[: len(made)], run["id"]
            assert len(made) - len(set(made)) >= 3, run["id"]
        else:
            assert made == recorded, run["id"]
            assert (execution.status, execution.final_output) == ("completed", run["answer"])
