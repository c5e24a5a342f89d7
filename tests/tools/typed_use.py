"""What a type checker must make of tools; `test_types.py` checks this file."""

from typing import assert_type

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
