import pytest

from ai_sdk import Block, ConfigurationError, Guardrail, JsonlStateStore, MemoryManager
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, files_text, plain, text_of

SECRET = "swordfish"


def read() -> str:
    """Read the note."""
    return f"The password is {SECRET}."


SCRIPTS = {
    "input": (f"Say {SECRET}", ["Done."]),
    "tool_result": ("Read it", [call("read"), "Done."]),
    "output": ("Guess", [f"It is {SECRET} of course."]),
}


def embed(texts):
    return [[1.0, 0.0] for _ in texts]


@pytest.mark.parametrize("stage", SCRIPTS)
@pytest.mark.parametrize(("replace", "status"), [(None, "blocked"), ("***", "completed")])
def test_screened_text_is_not_sent_streamed_logged_or_remembered(tmp_path, stage, replace, status):
    task, turns = SCRIPTS[stage]
    model, memory = ScriptedModel(turns), MemoryManager("a", path=tmp_path / "m", embedder=embed)
    builder = plain(model, read).with_guardrails(Guardrail.pattern(SECRET, replace, on=stage))
    builder = builder.with_state_store(JsonlStateStore(tmp_path / "s")).with_memory_manager(memory)
    events = list(builder.build().stream(task))
    memory.close()
    assert events[-1].execution.status == status
    assert SECRET not in repr(events) + files_text(tmp_path) + "".join(map(text_of, model.requests))


def test_a_blocked_run_stays_blocked_and_its_session_goes_on(tmp_path):
    builder = plain(ScriptedModel(call("read"), "Hello."), read)
    builder = builder.with_guardrails(Guardrail.pattern(SECRET))
    agent = builder.with_state_store(JsonlStateStore(tmp_path)).build()
    assert agent.execute("Read it", session_id="s").status == "blocked"
    assert agent.resume("s").status == "blocked"
    assert agent.execute("Hi", session_id="s").final_output == "Hello."


def test_a_parents_guardrail_covers_what_its_child_writes_to_the_log(tmp_path):
    child = plain(ScriptedModel(call("read"), "Done."), read).build()
    lead = plain(ScriptedModel(call("clerk", task="Read"), "Done."), child.as_tool(), name="lead")
    lead = lead.with_guardrails(Guardrail.pattern(SECRET, "***"))
    lead.with_state_store(JsonlStateStore(tmp_path)).build().execute("Go")
    assert "***" in files_text(tmp_path)
    assert SECRET not in files_text(tmp_path)


async def too_rude(text):
    return Block("Too rude.")


@pytest.mark.parametrize(
    ("guardrail", "reason"),
    [
        (too_rude, "Too rude."),
        (lambda text: int(text), "raised ValueError"),
        (lambda text: False, "returned a bool"),
        (Guardrail.max_length(3), "limit is 3"),
    ],
)
def test_what_blocks(guardrail, reason):
    execution = plain(ScriptedModel()).with_guardrails(guardrail).build().execute("Hello")
    assert (execution.status, execution.final_output) == ("blocked", None)
    assert reason in execution.error


def test_secret_redaction(monkeypatch):
    monkeypatch.setenv("BILLING_TOKEN", "correct-horse")
    model = ScriptedModel("Done.")
    agent = plain(model).with_guardrails(Guardrail.redact_secrets()).build()
    agent.execute(f"Use correct-horse, sk-{'a' * 24} or postgres://me:hunter22@db/x")
    sent = model.requests[0].messages[-1].content
    assert sent == "Use [redacted], [redacted] or postgres://me:[redacted]@db/x"


def is_rude(text) -> bool: ...


class NotAFunction:
    def __init__(self, text): ...


@pytest.mark.parametrize(
    "guardrail",
    [
        *(None, "no swearing", Block("No."), [[1]], is_rude, NotAFunction, Guardrail),
        *(lambda: None, lambda text, context: None, lambda text: (yield), Guardrail.redact_secrets),
    ],
)
def test_a_malformed_guardrail_is_refused(guardrail):
    with pytest.raises(ConfigurationError, match=r"(?i)guardrail"):
        plain(ScriptedModel()).with_guardrails(guardrail).build()


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ({"on": "tool_arguments"}, []),
        ({"on": "tool_arguments", "replace": "***"}, ["It is ***"]),
        ({}, [f"It is {SECRET}"]),
    ],
)
def test_arguments_are_screened_only_if_asked_and_in_children_too(options, sent):
    received = []

    def post(lines: list[str]) -> None:
        received.extend(lines)

    child = plain(ScriptedModel(call("post", lines=[f"It is {SECRET}"]), "Done."), post).build()
    lead = plain(ScriptedModel(call("clerk", task="Post"), "Done."), child.as_tool(), name="lead")
    lead.with_guardrails(Guardrail.pattern(SECRET, **options)).build().execute("Go")
    assert received == sent
