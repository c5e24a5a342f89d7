"""Reading a run's traces and reflections."""

import os

from ai_sdk import ReactAgentBuilder, ReflectionEngine, tool

MODEL = os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct")


@tool(side_effect=False)
def departure(city: str) -> str:
    """Say when the next train to a city leaves."""
    return "14:35 from platform 6" if city.lower() == "ghent" else "No train found."


agent = (
    ReactAgentBuilder("guide")
    .with_model(MODEL)
    .with_tools(departure)
    .with_reflection_engine(ReflectionEngine(criteria="An answer names the platform."))
    .with_reflection_interval(1)
    .build()
)
execution = agent.execute("When does the next train to Ghent leave?")

for trace in execution.traces:
    print(f"Step {trace.step}, confidence {trace.confidence:.2f}", *trace.doubts)
    if trace.action:
        print(f"  {trace.action}({trace.action_input}) -> {trace.observation}")
    if review := trace.reflection:
        print(f"  judged {review.quality}, {review.score}", *review.issues, *review.suggestions)
print(execution.status, execution.final_output)
