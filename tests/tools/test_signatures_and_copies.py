import copy
import dataclasses
import pickle
from typing import NotRequired, Unpack

import pytest
from typing_extensions import TypedDict

from ai_sdk import AgentBuilder, Tool, ToolError, tool
from ai_sdk.testing import ScriptedModel
from tests.support.tool_calls import call


@tool(parallel=True)
def total(scale: int = 1, *values: int, **named: int) -> int:
    """Add numbers.

    Args:
        *values: The numbers.
    """
    return scale * sum([*values, *named.values()])


def test_args_and_kwargs_are_offered_with_their_types():
    values = {"type": "array", "items": {"type": "integer"}, "description": "The numbers."}
    assert total.parameters["properties"]["values"] == values
    assert total.parameters["additionalProperties"] == {"type": "integer"}
    assert call(total) == 0
    assert call(total, values=[1, "2"], more="3") == 6
    assert call(total, scale=2, values=[1]) == 2
    with pytest.raises(ToolError, match=r"values\[0\]: .*integer.*; more: .*integer"):
        call(total, values=["x"], more="y")


class Filters(TypedDict):
    town: str
    rooms: NotRequired[int]


def test_unpacked_kwargs_are_named_arguments():
    def homes(**filters: Unpack[Filters]):
        return filters

    assert call(tool(homes), town="York") == {"town": "York"}
    assert call(tool(homes), town="York", rooms="2") == {"town": "York", "rooms": 2}
    with pytest.raises(ToolError, match="rums: no such argument; town: required"):
        call(tool(homes), rums=2)


@dataclasses.dataclass
class Till:
    cash: int = 0

    @tool
    def add(self, amount: int) -> int:
        self.cash += amount
        return self.cash


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda held: pickle.loads(pickle.dumps(held))])
def test_tools_and_their_holders_can_be_copied(copied):
    till = Till(5)
    external = Tool("pick", "Pick.", None, parameters={"properties": {"day": {"type": "string"}}})
    held = [total, tool(total, name="sum"), till.add, Till.add, external]
    same, renamed, bound, unbound, outside = copied(held)
    assert same is total and unbound is Till.add
    assert (renamed.name, renamed.parallel, call(renamed, values=[1, 2])) == ("sum", True, 3)
    assert (call(bound, amount=1), till.cash) == (6, 5)
    assert outside.is_external and outside.parameters == external.parameters
    assert copied(AgentBuilder("a").with_model("openai/gpt-4o").with_tools(total)).build()


def test_tools_with_chinese_names_can_be_told_apart():
    tools = [Tool(name, "", lambda name=name: name) for name in ("查询天气", "发送邮件")]

    def pick(request):
        assert all(spec.name.isascii() for spec in request.tools)
        (wanted,) = [spec.name for spec in request.tools if "发送邮件" in spec.description]
        return ScriptedModel.call(wanted)

    agent = AgentBuilder("a").with_model(ScriptedModel(pick, "Done.")).with_tools(*tools).build()
    assert agent.execute("Go").traces[0].observation == "发送邮件"
