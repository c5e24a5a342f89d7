"""A plan whose independent steps run together. Without `with_plan`, the model writes it."""

import os

from ai_sdk import PlanExecuteAgentBuilder, PlanStep, tool

MODEL = os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct")


@tool(side_effect=False)
def temperature(city: str) -> str:
    """Say how warm it is in a city."""
    return {"oslo": "4 degrees", "rome": "17 degrees"}.get(city.lower(), "City not found.")


agent = (
    PlanExecuteAgentBuilder("forecaster")
    .with_model(MODEL)
    .with_tools(temperature)
    .with_plan(
        [
            PlanStep(id="oslo", task="How warm is it in Oslo?"),
            PlanStep(id="rome", task="How warm is it in Rome?"),
        ]
    )
    .build()
)
execution = agent.execute("Which is warmer, Oslo or Rome?")
for step in execution.plan.steps if execution.plan else ():
    print(f"{step.id}: {step.status}, {step.output}")
print(execution.status, execution.final_output)
