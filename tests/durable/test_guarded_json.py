"""What the shipped guardrails find behind JSON's escapes."""

import json

import pytest
from pydantic import BaseModel

from ai_sdk import AgentBuilder, ConfigurationError, Guardrail, InMemoryStateStore
from ai_sdk.testing import ScriptedModel


class Note(BaseModel):
    text: str


@pytest.mark.parametrize(
    ("guardrail", "secret", "mask"),
    [
        (Guardrail.pattern(r"\b\d{3}-\d{2}-\d{4}\b", replace="[SSN]"), "123-45-6789", "[SSN]"),
        (Guardrail.redact_secrets(), "sk-" + "a1" * 16, "[redacted]"),
    ],
)
def test_a_secret_at_the_start_of_a_line_in_a_structured_result(guardrail, secret, mask):
    def look_up() -> dict:
        """Look the customer up."""
        return {"notes": f'Says "hello".\n{secret}'}

    store = InMemoryStateStore()
    builder = AgentBuilder("a").with_model(ScriptedModel(ScriptedModel.call("look_up"), "Done."))
    agent = builder.with_tools(look_up).with_guardrails(guardrail).with_state_store(store).build()
    execution = agent.execute("Go.")
    assert json.loads(execution.traces[0].observation) == {"notes": f'Says "hello".\n{mask}'}
    assert secret not in repr(store.read(execution.session_id))


@pytest.mark.parametrize(("replace", "output"), [(None, None), ("X", Note(text="For X"))])
def test_an_escaped_letter_in_typed_output(replace, output):
    builder = AgentBuilder("a").with_model(ScriptedModel(json.dumps({"text": "For Müller"})))
    agent = builder.with_output_type(Note).with_guardrails(Guardrail.pattern("Müller", replace))
    execution = agent.build().execute("Go.")
    assert execution.status == ("completed" if replace else "blocked")
    assert execution.final_output == output


@pytest.mark.parametrize(
    "make",
    [
        lambda: Guardrail.max_length("100"),
        lambda: Guardrail.pattern(["a", "b"]),
        lambda: Guardrail(str.strip, on=None),
    ],
)
def test_a_wrong_setting_is_refused_at_once(make):
    with pytest.raises(ConfigurationError):
        make()


def test_a_key_at_the_start_of_a_line_in_an_error_that_quotes_json():
    def look_up():
        """Look the customer up."""
        raise ValueError(json.dumps({"error": "Refused:\nsk-" + "a1" * 16}))

    model = ScriptedModel(ScriptedModel.call("look_up"), "Done.")
    execution = AgentBuilder("a").with_model(model).with_tools(look_up).build().execute("Go")
    assert "[redacted]" in execution.traces[0].observation


def test_answers_in_a_supplied_history_are_screened_as_output():
    model = ScriptedModel("Done.")
    guardrail = Guardrail.pattern(r"\d{3}-\d{2}-\d{4}", replace="[SSN]")
    history = [
        {"role": "user", "content": "Mine?"},
        {"role": "assistant", "content": "123-45-6789"},
    ]
    agent = AgentBuilder("a").with_model(model).with_guardrails(guardrail).build()
    agent.execute("Thanks.", history=history)
    assert model.requests[0].messages[1].content == "[SSN]"
