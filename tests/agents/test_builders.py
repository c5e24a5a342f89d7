import dataclasses
import subprocess
import sys
from enum import Enum
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel

import ai_sdk
from ai_sdk import AgentBuilder, ConfigurationError, ContextManager, ReactAgentBuilder, toolkits
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, price, react, text_of


def stock(item: str) -> int:
    """Count an item."""
    return 3


def test_one_base_serves_many_agents():
    base = plain(ScriptedModel())
    assert list(base.with_tools(stock).build().tools) == ["price", "stock"]
    assert list(base.build().tools) == ["price"]


def test_an_agent_cannot_be_changed():
    agent = plain(ScriptedModel()).with_id("a-1").build()
    assert (agent.id, agent.name) == ("a-1", "clerk")
    with pytest.raises(dataclasses.FrozenInstanceError):
        agent.name = "other"
    with pytest.raises(TypeError):
        agent.tools["stock"] = stock


@pytest.mark.parametrize(
    ("preset", "threshold", "temperature"),
    [("exploratory", 0.6, 0.8), ("focused", 0.85, 0.3), ("production", 0.75, 0.7)],
)
def test_presets(preset, threshold, temperature):
    model = ScriptedModel("Hello.")
    execution = react(model).with_preset(preset).build().execute("Hi")
    assert execution.status == "completed"
    assert execution.confidence_threshold == threshold
    assert model.requests[0].temperature == temperature


def test_an_explicit_setting_beats_a_preset_in_any_order():
    model = ScriptedModel("Hello.", "Hello.", "Hello.")
    react(model).with_temperature(0).with_preset("focused").build().execute("Hi")
    react(model).with_preset("focused").with_temperature(0).build().execute("Hi")
    react(model).build().execute("Hi")
    assert [it.temperature for it in model.requests] == [0, 0, None]


def test_build_names_every_invalid_setting_at_once():
    builder = (
        ReactAgentBuilder("clerk")
        .with_tools(price, price)
        .with_max_iterations(0)
        .with_confidence_threshold(70)
        .with_protocol("xml")
        .with_reasoning_prompt("Use {toolz}")
    )
    with pytest.raises(ConfigurationError) as raised:
        builder.build()
    for word in ("max_iterations", "confidence_threshold", "protocol", "price", "model", "toolz"):
        assert word in raised.value.message


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda it: it.with_tools(it.build()), r"Pass its as_tool\(\)"),
        (lambda it: it.with_tools(it.build().as_tool), "as_tool makes tools"),
        (lambda it: it.with_tools(toolkits.python_tool), "python_tool makes tools"),
        (lambda it: it.with_tools(toolkits.file_tools), "file_tools makes tools"),
        (lambda it: it.with_output_type({"type": "object"}), "output_type must be a type"),
        (lambda it: it.with_model_params(max_tokens="500"), "max_tokens must be"),
        (lambda it: it.with_model_params(timeout=5), "use LLMManager"),
        (lambda it: it.with_context_manager(ContextManager(max_tokens="8k")), "max_tokens must"),
    ],
)
def test_a_common_mistake_is_named(mistake, advice):
    with pytest.raises(ConfigurationError, match=advice):
        mistake(plain(ScriptedModel())).build()


def test_a_plain_agent_refuses_settings_that_would_have_no_effect():
    with pytest.raises(ConfigurationError, match="ReactAgentBuilder"):
        plain(ScriptedModel()).with_reflection_interval(2).build()


def test_a_cost_budget_needs_prices():
    with pytest.raises(ConfigurationError, match="prices"):
        plain(ScriptedModel()).with_budget(cost=1).build()


def test_prompts_and_params_reach_the_request():
    model = ScriptedModel("Final Answer: Hello.")
    builder = plain(model).with_protocol("text").with_model_params(max_tokens=9)
    builder = builder.with_system_prompt("Be terse.").with_reasoning_prompt("Pick {tool_names}.")
    assert builder.build().execute("Hi").final_output == "Hello."
    assert "Be terse." in text_of(model.requests[0])
    assert "Pick price." in text_of(model.requests[0])
    assert model.requests[0].params == {"max_tokens": 9}


class Quote(BaseModel):
    item: str
    dollars: float


class Mood(Enum):
    GLAD = "glad"


@pytest.mark.parametrize(
    ("kind", "answer", "expected"),
    [
        (Quote, '```json\n{"item": "desk", "dollars": 420}\n```', Quote(item="desk", dollars=420)),
        (list[int], "[1, 2]", [1, 2]),
        (Mood, "glad", Mood.GLAD),
        (bool, "false", False),
    ],
)
def test_typed_output(kind, answer, expected):
    agent = AgentBuilder("a").with_model(ScriptedModel(answer)).with_output_type(kind).build()
    assert agent.execute("Go").final_output == expected


def test_a_validation_error_goes_back_to_the_model():
    model = ScriptedModel(
        call("price", item="desk"), '{"item": "desk"}', '{"item": "desk", "dollars": 420}'
    )
    execution = react(model).with_output_type(Quote).build().execute("Quote the desk")
    assert (execution.status, execution.final_output.dollars) == ("completed", 420)
    assert "dollars: Field required" in model.requests[2].messages[-1].content


def test_a_validator_that_raises_is_a_validation_error():
    code = Annotated[str, AfterValidator(lambda it: {"Oslo": "OSL"}[it])]
    execution = plain(ScriptedModel("Olso", "Oslo")).with_output_type(code).build().execute("Go")
    assert "KeyError: 'Olso'" in execution.traces[0].observation
    assert execution.final_output == "OSL"


def test_output_that_never_validates_stalls():
    agent = plain(ScriptedModel("no", "no", "no")).with_output_type(Quote).build()
    execution = agent.execute("Quote the desk")
    assert (execution.status, execution.final_output) == ("stalled", None)


def test_the_import_loads_nothing_heavy():
    heavy = {"litellm", "torch", "chromadb", "openai", "aiohttp", "numpy", "rich", "structlog"}
    code = "import sys; from ai_sdk import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not heavy & set(loaded)
    assert all(hasattr(ai_sdk, name) for name in ai_sdk.__all__)


def test_an_agent_without_memory_does_not_load_it():
    code = "import sys, ai_sdk; ai_sdk.ReactAgentBuilder('a').with_model('openai/gpt-4o').build()"
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)"])
    assert not {b"ai_sdk.memory", b"ai_sdk.routines"} & set(loaded.split())
