"""What a type checker must make of tools and output types; `test_types.py` checks this file."""

from typing import Annotated, Literal, assert_type

from ai_sdk import AgentBuilder, PlanExecuteAgentBuilder, ReactAgentBuilder
from ai_sdk.tools import tool


@tool
def add(a: int, b: int = 1) -> int:
    return a + b


class Shop:
    @tool(parallel=True)
    def price(self, item: str) -> float:
        return 1.0


assert_type(add(1, b=2), int)
assert_type(Shop().price("tea"), float)
assert_type(Shop().price.name, str)
add("1")  # type: ignore[arg-type]
Shop().price(1)  # type: ignore[arg-type]

react, plain, planner = ReactAgentBuilder("a"), AgentBuilder(), PlanExecuteAgentBuilder("a")
assert_type(react.with_output_type(Shop), ReactAgentBuilder[Shop])
assert_type(react.with_output_type(list[Shop]), ReactAgentBuilder[list[Shop]])
assert_type(react.with_output_type(Shop | int), ReactAgentBuilder[Shop | int])
assert_type(plain.with_output_type(Shop | None), AgentBuilder[Shop | None])
assert_type(planner.with_output_type(Annotated[int, "A count."]), PlanExecuteAgentBuilder[int])
assert_type(plain.with_output_type(Literal["a", "b"]), AgentBuilder[Literal["a", "b"]])
