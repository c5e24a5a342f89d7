"""The ways in which an application may type a context, on each version of Python."""

import sys

import pytest

from ai_sdk import AgentBuilder
from ai_sdk.testing import ScriptedModel

MODULE = """
from typing import TYPE_CHECKING, Annotated, Optional, TypeAlias
from typing_extensions import TypeAliasType
import ai_sdk
from ai_sdk import Decision, RunContext, ToolContext, ToolContext as Renamed
if TYPE_CHECKING:
    from shop import Deps
Plain = ToolContext[dict]
Quoted: TypeAlias = "RunContext[Deps]"
Lazy = TypeAliasType("Lazy", ToolContext["Deps"])
{alias}

def greet(name: str, context: {hint}) -> {result}:
    "Greet."
    return f"{{context.deps}} {{name}}"

def prompt(context: {hint}) -> str:
    return "Be kind."

def policy(request: {result}):
    return Decision.allow()

def guardrail(text: {result}):
    return None
"""
HINTS = ["RunContext", "RunContext[dict]", "Plain", "Quoted", "Lazy", "Annotated[Lazy, 1]"]
UNIMPORTED = ["ToolContext[Deps]", "Renamed[Deps] | None", "Optional[ai_sdk.RunContext[Deps]]"]


def check(hint, result="str", alias="", future=""):
    names = {}
    exec(future + MODULE.format(hint=hint, result=result, alias=alias), names)
    model = ScriptedModel(ScriptedModel.call("greet", name="Ann"), "Done.")
    builder = AgentBuilder().with_model(model).with_tools(names["greet"])
    builder = builder.with_system_prompt(names["prompt"]).with_policy(names["policy"])
    agent = builder.with_guardrails(names["guardrail"]).build()
    assert list(agent.tools["greet"].parameters["properties"]) == ["name"]
    assert agent.execute("Greet Ann.", deps="Hello").traces[0].observation == "Hello Ann"


@pytest.mark.parametrize("hint", HINTS)
def test_a_context_is_known_by_either_type_or_an_alias(hint):
    check(hint)


@pytest.mark.parametrize("hint", HINTS + UNIMPORTED)
def test_postponed_annotations_may_name_what_is_not_imported(hint):
    check(hint, "Deps", future="from __future__ import annotations")


@pytest.mark.skipif(sys.version_info < (3, 14), reason="Annotations are evaluated at once.")
@pytest.mark.parametrize("hint", [*UNIMPORTED, "Own", "Generic[Deps]"])
def test_deferred_annotations_may_name_what_is_not_imported(hint):
    check(hint, "Deps", alias="type Own = ToolContext[Deps]\ntype Generic[T] = RunContext[T]")
