from __future__ import annotations

import datetime
import enum
import functools
import threading
from typing import TYPE_CHECKING, Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from ai_sdk import ConfigurationError, Tool, ToolContext, ToolError, tool
from ai_sdk.tools import ToolRegistry

if TYPE_CHECKING:
    from sqlite3 import Connection


async def run(made, context=None, /, **arguments):
    return await made.invoke(made.validate(arguments), context)


def add(a: int, b: int = 1) -> int:
    """Add two numbers.

    Both are whole.

    Args:
        a: The first.
        b: The second.

    Returns:
        The sum.
    """
    return a + b


def test_the_signature_and_docstring_describe_the_tool():
    made = tool(add)
    assert (made.name, made.description) == ("add", "Add two numbers.\n\nBoth are whole.")
    assert made.parameters == {
        "type": "object",
        "properties": {
            "a": {"type": "integer", "description": "The first."},
            "b": {"type": "integer", "description": "The second.", "default": 1},
        },
        "required": ["a"],
        "additionalProperties": False,
    }
    assert made(2, b=3) == 5


@pytest.mark.parametrize(
    "section", [":param a: The first.", "Parameters\n----------\na : int\n    The first."]
)
def test_other_docstring_styles(section):
    def f(a: int): ...

    f.__doc__ = f"Do it.\n\n{section}"
    assert tool(f).description == "Do it."
    assert tool(f).parameters["properties"]["a"]["description"] == "The first."


def test_annotations_give_descriptions_too():
    def f(
        a: Annotated[int, "A"],
        b: Annotated[int, Field(description="B")],
        c: int = Field(description="C"),
    ): ...

    assert [it["description"] for it in tool(f).parameters["properties"].values()] == [*"ABC"]


def test_options_and_their_defaults():
    def options(it):
        return it.name, it.parallel, it.idempotent, it.terminate, it.side_effect, it.timeout

    decorate = tool(
        name="plus", parallel=True, idempotent=True, terminate=True, side_effect=False, timeout=2
    )
    assert options(tool(add)) == ("add", False, False, False, True, None)
    assert options(decorate(add)) == ("plus", True, True, True, False, 2)


async def test_arguments_arrive_as_their_types():
    class Unit(enum.Enum):
        KM = "km"

    class Node(BaseModel):
        children: list[Node] = []

    @tool
    async def f(unit: Unit, day: datetime.date, by: Literal["car"], tree: Node | None = None):
        return unit, day, by, tree

    result = await run(f, unit="km", day="2026-01-02", by="car", tree={"children": [{}]})
    assert result == (Unit.KM, datetime.date(2026, 1, 2), "car", Node(children=[Node()]))


async def test_any_parameter_name_and_kind_works():
    unset = object()

    def f(self_, /, schema, _hidden, model_config: int = Field(3), *rest, copy=unset, **more):
        return self_, schema, _hidden, model_config, copy, more

    assert await run(tool(f), self_=1, schema=2, _hidden=0, x=4) == (1, 2, 0, 3, unset, {"x": 4})


class Counter:
    def __init__(self, start):
        self.start = start

    @tool(name="plus")
    def decorated(self, n: int):
        return self.start + n

    def plain(self, n: int):
        return self.start + n

    async def __call__(self, n: int):
        """Count on."""
        return self.start + n


async def test_methods_and_callable_objects():
    tools = ToolRegistry([Counter(1).decorated, Counter(2).plain, Counter(3)])
    assert {name: await run(it, n=10) for name, it in tools.items()} == {
        "plus": 11,
        "plain": 12,
        "Counter": 13,
    }
    assert tools["Counter"].description == "Count on."
    assert Counter(5).decorated(1) == 6
    with pytest.raises(ConfigurationError, match="take it from an instance"):
        ToolRegistry([Counter.decorated])


async def test_a_partials_values_are_hidden_from_the_model_and_stay_fixed():
    made = tool(functools.partial(add, b=5))
    assert (made.name, list(made.parameters["properties"])) == ("add", ["a"])
    assert await run(made, a=1) == 6
    open_ended = tool(functools.partial(lambda **given: given, user="ann"), name="f")
    assert await run(open_ended, user="bob") == {"user": "ann"}


async def test_a_tool_can_be_made_again_with_other_options():
    first = Tool("sum", "Add.", add, parameters={"properties": {"a": {}}}, side_effect=False)
    again = tool(first, name="plus", parallel=True)
    assert (again.name, again.description, again.parameters) == ("plus", "Add.", first.parameters)
    assert (again.parallel, again.side_effect) == (True, False)
    assert await run(again, a=1) == 2
    assert await run(tool(functools.partial(first, b=5)), a="1") == 6


async def test_the_context_is_hidden_from_the_model_and_cannot_be_forged():
    def f(run: ToolContext[Connection], maybe: ToolContext | None = None, **more):
        return run, maybe

    made = tool(f)
    assert made.parameters["properties"] == {}
    assert await run(made, "real", run="forged") == ("real", "real")


async def test_blocking_code_runs_off_the_loop():
    def plain():
        return [threading.get_ident()]

    def generator():
        yield threading.get_ident()

    for func in (plain, generator):
        (thread,) = await run(tool(func))
        assert thread != threading.get_ident()


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({}, "a: required, but missing. Its arguments are: a, b (optional)."),
        (
            {"a": "two"},
            'a: Input should be a valid integer, unable to parse string as an integer, got "two"',
        ),
        ({"a": True}, "a: expected a number, got true"),
        ({"c": 1}, "c: no such argument; a: required"),
        ({"a": float("nan")}, "cannot be checked"),
        ({"a": 10**5000}, "cannot be checked"),
        ({"a": functools.reduce(lambda it, _: [it], range(5000), [])}, "recursion"),
    ],
    ids=range(7),
)
def test_the_model_hears_what_was_wrong(arguments, fault):
    with pytest.raises(ToolError, match="Invalid arguments for add") as caught:
        tool(add).validate(arguments)
    assert fault in str(caught.value)


def test_the_explanation_stays_short():
    with pytest.raises(ToolError) as caught:
        tool(add).validate({f"{n}{'x' * 9999}": 1 for n in range(99)})
    assert len(str(caught.value)) < 6000


def needs_a_lock(lock: threading.Thread): ...
def needs_an_import(db: Connection): ...
async def streams():
    yield


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: tool(lambda: 1), "lambda has no name"),
        (lambda: tool("search"), "name=..."),
        (lambda: tool(add, name=""), "a name is one line"),
        (lambda: tool(add, timeout=0), "positive number of seconds"),
        (lambda: tool(needs_a_lock), "needs_a_lock.*ToolContext"),
        (lambda: tool(needs_an_import), "'db' cannot be resolved"),
        (lambda: tool(streams), "async generator"),
        (lambda: Tool("add", add, "Add."), "description must be text"),
    ],
)
def test_a_tool_that_cannot_work_is_refused_when_it_is_made(make, reason):
    with pytest.raises(ConfigurationError, match=reason):
        make()


def test_a_tool_cannot_be_changed():
    made = tool(add)
    made.parameters["properties"].clear()
    assert list(made.spec.parameters["properties"]) == ["a", "b"]
    with pytest.raises(AttributeError):
        made.side_effect = False


def test_a_registry_keeps_order_and_is_read_only():
    given = [tool(add, name="z"), add]
    registry = ToolRegistry(given)
    given.clear()
    assert list(registry) == [spec.name for spec in registry.specs] == ["z", "add"]
    with pytest.raises(TypeError):
        registry["y"] = tool(add)


def test_a_registry_reports_every_fault_at_once():
    with pytest.raises(ConfigurationError, match=r"Duplicate tool name 'add'.*'search' is neither"):
        ToolRegistry([add, tool(add), "search"])


@pytest.mark.parametrize("option", ["args_schema", "parameters"])
def test_a_function_must_take_what_its_schema_gives(option):
    class Sum(BaseModel):
        a: int
        c: int

    schema = Sum if option == "args_schema" else Sum.model_json_schema()
    with pytest.raises(ConfigurationError, match="as a keyword, and lacks c"):
        Tool("add", "Add.", add, **{option: schema})
