import pytest

from ai_sdk import ConfigurationError, Decision, JsonlStateStore
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, text_of

PAY = call("pay", amount=500)


def asking(request):
    return Decision.ask("Pay this?") if request.side_effect else Decision.allow()


@pytest.fixture
def paid():
    return []


@pytest.fixture
def payer(paid, tmp_path):
    def pay(amount: int) -> str:
        """Pay an amount."""
        paid.append(amount)
        return "Paid."

    return lambda model: plain(model, pay).with_state_store(JsonlStateStore(tmp_path))


def test_a_policy_sees_the_values_that_the_tool_would_get(payer, paid):
    requests = []

    async def policy(request):
        requests.append(request)
        return Decision.deny("Too much.") if request.arguments["amount"] > 100 else Decision.allow()

    model = ScriptedModel(call("pay", amount="500"), call("pay", amount=50), "Done.")
    payer(model).with_policy(policy).build().execute("Go", session_id="s", scope="ana", deps=1)
    assert paid == [50]
    assert "Too much." in text_of(model.requests[1])
    assert (requests[0].session_id, requests[0].scope, requests[0].deps) == ("s", "ana", 1)


@pytest.mark.parametrize("policy", [lambda _: 1 / 0, lambda _: True, lambda _: None])
def test_a_policy_that_fails_allows_nothing(payer, paid, policy):
    execution = payer(ScriptedModel(PAY, "Done.")).with_policy(policy).build().execute("Go")
    assert paid == []
    assert "policy failed" in execution.warnings[0]


def test_without_a_store_an_ask_is_a_denial_that_says_why(payer, paid):
    agent = payer(ScriptedModel(PAY, "Done.")).with_state_store(None).with_policy(asking).build()
    assert "state store" in agent.execute("Go").traces[0].observation
    assert paid == []


def test_an_approval_covers_one_call_once(payer, paid):
    agent = payer(ScriptedModel(PAY, PAY, "Done.")).with_policy(asking).build()
    paused = agent.execute("Go")
    (first,) = paused.pending
    assert (paused.status, first.tool, first.arguments) == ("paused", "pay", {"amount": 500})
    assert agent.resume(paused.session_id).pending == [first]

    (second,) = agent.resume(paused.session_id, approve=[first.id]).pending
    assert agent.resume(paused.session_id, approve=[first.id]).pending == [second]
    done = agent.resume(paused.session_id, deny={second.id: "Once is enough."})
    assert (done.status, done.id, paid) == ("completed", paused.id, [500])
    assert "Once is enough." in done.traces[1].observation


def test_an_unknown_approval_changes_nothing(payer, paid):
    agent = payer(ScriptedModel(PAY)).with_policy(asking).build()
    paused = agent.execute("Go")
    with pytest.raises(ConfigurationError, match=paused.pending[0].id):
        agent.resume(paused.session_id, approve=[paused.pending[0].id, "typo"])
    assert (agent.get_execution(paused.id).status, paid) == ("paused", [])


@pytest.mark.parametrize("mistake", [lambda it: {it.id: False}, lambda it: [it], lambda _: True])
def test_only_ids_approve(payer, paid, mistake):
    agent = payer(ScriptedModel(PAY)).with_policy(asking).build()
    paused = agent.execute("Go")
    with pytest.raises(ConfigurationError, match="approve takes ids"):
        agent.resume(paused.session_id, approve=mistake(paused.pending[0]))
    assert paid == []


def test_a_denial_at_resume_outweighs_an_approval(payer, paid):
    builder = payer(ScriptedModel(PAY, "Done."))
    paused = builder.with_policy(asking).build().execute("Go")
    stricter = builder.with_policy(lambda _: Decision.deny("Frozen.")).build()
    stricter.resume(paused.session_id, approve=[paused.pending[0].id])
    assert paid == []


def test_a_new_task_denies_what_was_pending(payer, paid):
    model = ScriptedModel(PAY, "Hello.")
    agent = payer(model).with_policy(asking).build()
    paused = agent.execute("Go")
    assert agent.execute("Never mind", session_id=paused.session_id).status == "completed"
    assert "Denied" in text_of(model.requests[1])
    assert (agent.get_execution(paused.id).status, paid) == ("cancelled", [])


def test_a_parents_policy_binds_its_child(payer, paid, tmp_path):
    child = payer(ScriptedModel(PAY, "Paid.")).with_policy(lambda _: Decision.allow()).build()
    lead = plain(ScriptedModel(call("clerk", task="Pay"), "Done."), child.as_tool(), name="lead")
    lead = lead.with_policy(asking).with_state_store(JsonlStateStore(tmp_path / "lead")).build()
    paused = lead.execute("Go")
    assert (paused.status, paused.pending[0].tool, paid) == ("paused", "pay", [])
    done = lead.resume(paused.session_id, approve=[paused.pending[0].id])
    assert (done.status, len(done.children), paid) == ("completed", 1, [500])
