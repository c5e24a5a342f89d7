"""What can be said of a run without its values, so that runs of one kind can be compared."""

from ai_sdk.core.routines import Condition
from ai_sdk.routines.demonstration import Demonstration


def traits_of_run(run: Demonstration, condition: Condition | None) -> list[str]:
    return [f"called {tool}" for tool in run.written]
