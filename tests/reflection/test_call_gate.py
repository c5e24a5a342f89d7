"""A call is checked before it runs."""

import json

import pytest

from ai_sdk import (
    AgentBuilder,
    AgentError,
    Attachment,
    ConfigurationError,
    Decision,
    Doubt,
    InMemoryStateStore,
    JsonlStateStore,
    MemoryManager,
    ModelReply,
    PlanExecuteAgentBuilder,
    Proposal,
    ReactAgentBuilder,
    ReflectionEngine,
    Tool,
)
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, react, text_of, verdict

TASK = "Refund $40 to ACC-1001."
RIGHT, INVENTED = (call("refund", account=each, dollars=40) for each in ("ACC-1001", "ACC-7731"))
UNCONFIRMED = call("refund", account="ACC-1001", dollars=73)
GAVE_UP = "I could not make the refund."
PNG = b"\x89PNG\r\n\x1a\n" + bytes(24)


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def make(side_effect=True, **options):
        def pay(account: str, dollars: int):
            paid.append((account, dollars))
            return f"Refunded ${dollars} to {account}."

        return Tool("refund", "Refund money.", pay, side_effect=side_effect, **options)

    return make


def unjudged(tool, *turns):
    return react(ScriptedModel(*turns), tool).with_reflection_interval(0)


def judged(tool, judge, *turns):
    return react(ScriptedModel(*turns), tool).with_reflection_engine(ReflectionEngine(judge))


def outcomes(execution):
    return [trace.outcome for trace in execution.traces if trace.action]


def over_30(proposal: Proposal):
    if proposal.tool == "refund" and proposal.arguments["dollars"] > proposal.deps:
        return Doubt("over_refund", "The refund is larger than the payment.", factor=0)
    return None


def ask_when_in_doubt(request):
    return Decision.ask(request.doubts[0].reason) if request.doubts else Decision.allow()


def test_a_held_call_can_be_corrected(refund, paid):
    execution = unjudged(refund(), INVENTED, INVENTED, RIGHT, "Refunded.").build().execute(TASK)
    assert (outcomes(execution), execution.status) == (["held", "held", "ok"], "completed")
    assert paid == [("ACC-1001", 40)]
    assert execution.traces[0].doubt_codes == ["unknown_identifier"]
    assert "ACC-7731" in execution.traces[0].observation


def test_a_tool_that_declares_nothing_is_held_once_and_its_echo_is_no_source(refund):
    turns = INVENTED, INVENTED, *["I refunded ACC-7731."] * 3
    execution = unjudged(refund(None), *turns).build().execute(TASK)
    assert (outcomes(execution), execution.status) == (["held", "ok"], "low_confidence")


def test_a_read_is_not_held_and_threshold_zero_holds_nothing(refund):
    for builder in (
        unjudged(refund(False), INVENTED, "Done."),
        unjudged(refund(), INVENTED, "Done.").with_confidence_threshold(0),
    ):
        assert outcomes(builder.build().execute(TASK)) == ["ok"]


def test_the_judge_sees_a_call_first_and_settles_a_number(refund, paid):
    judge = ScriptedModel(lambda _: verdict() if not paid else "too late")
    execution = judged(refund(), judge, UNCONFIRMED, "I refunded $73.").build().execute(TASK)
    assert (paid, execution.status) == ([("ACC-1001", 73)], "completed")
    assert execution.traces[0].reflection.quality == "good"
    assert "has not run yet" in text_of(judge.requests[0])


@pytest.mark.parametrize(
    ("quote", "outcome"),
    [(None, "held"), ("account 7731 of Ann", "held"), ("Refund", "held"), ("account 7731", "ok")],
)
def test_the_judge_lifts_an_identifier_only_by_naming_its_source(refund, quote, outcome):
    sources = [{"value": "ACC-7731", "quote": quote}] if quote else []
    judge = ScriptedModel(json.dumps({**json.loads(verdict()), "sources": sources}))
    execution = (
        judged(refund(), judge, INVENTED, GAVE_UP).build().execute("Refund $40, account 7731.")
    )
    assert outcomes(execution) == [outcome]


def test_a_quote_that_only_shares_a_prefix_lifts_nothing(refund):
    sources = [{"value": "ACC-7731", "quote": TASK}]
    judge = ScriptedModel(json.dumps({**json.loads(verdict()), "sources": sources}))
    assert outcomes(judged(refund(), judge, INVENTED, GAVE_UP).build().execute(TASK)) == ["held"]


@pytest.mark.parametrize("error", [AgentError("Down.", code="provider"), RuntimeError("Down.")])
def test_a_judge_whose_provider_fails_leaves_it_to_the_evidence(refund, error):
    judge = ScriptedModel(error, error)
    execution = judged(refund(), judge, UNCONFIRMED, RIGHT, "Refunded.").build().execute(TASK)
    assert (outcomes(execution), execution.status) == (["held", "ok"], "completed")
    assert "judge" in execution.warnings[0]


def test_a_person_is_asked_only_when_in_doubt_and_lifts_it(refund, paid):
    builder = unjudged(refund(), RIGHT, INVENTED, "I refunded ACC-7731 too.")
    agent = builder.with_policy(ask_when_in_doubt).with_state_store(InMemoryStateStore()).build()
    paused = agent.execute(TASK)
    assert "ACC-7731" in paused.pending[0].message
    done = agent.resume(paused.session_id, approve=[paused.pending[0].id])
    assert (len(paid), done.status) == (2, "completed")


@pytest.mark.parametrize(("dollars", "outcome"), [(25, "ok"), (35, "held")])
def test_edited_arguments_are_the_users_words_and_are_checked_again(refund, dollars, outcome):
    builder = unjudged(refund(), INVENTED, "Is ACC-2002 right?").with_checks(over_30)
    agent = builder.with_policy(ask_when_in_doubt).with_state_store(InMemoryStateStore()).build()
    paused = agent.execute(TASK, deps=30)
    edit = {paused.pending[0].id: {"account": "ACC-2002", "dollars": dollars}}
    done = agent.resume(paused.session_id, approve=edit, deps=30)
    assert (outcomes(done), done.status) == ([outcome], "completed")
    assert {source.origin for source in done.traces[0].sources} == {"user"}


@pytest.mark.parametrize("builder", [AgentBuilder, ReactAgentBuilder])
@pytest.mark.parametrize("side_effect", [True, None, False])
def test_nothing_lifts_a_certain_fault(refund, paid, builder, side_effect):
    model = ScriptedModel(RIGHT, RIGHT, GAVE_UP)
    agent = builder("a").with_model(model).with_tools(refund(side_effect)).with_checks(over_30)
    assert outcomes(agent.build().execute(TASK, deps=30)) == ["held", "held"]
    assert not paid


@pytest.mark.parametrize("check", [lambda _: 1 / 0, lambda _: "no", lambda _: Doubt("a", "b", 2)])
def test_a_check_that_raises_is_a_certain_fault_and_a_warning(refund, paid, check):
    execution = unjudged(refund(), RIGHT, *[GAVE_UP] * 3).with_checks(check).build().execute(TASK)
    assert (paid, execution.status) == ([], "low_confidence")
    assert execution.traces[0].doubt_codes == ["check_failed"]
    assert execution.warnings


def test_a_check_validates_typed_output_on_a_plain_agent():
    async def is_even(proposal):
        return [Doubt("odd", "It must be even.", 0)] if proposal.output[0] % 2 else []

    model = ScriptedModel("[3]", "[4]")
    builder = AgentBuilder().with_model(model).with_output_type(list[int]).with_checks(is_even)
    assert builder.build().execute("A number?").final_output == [4]
    assert "It must be even." in model.requests[1].messages[-1].content


def test_a_built_in_check_is_switched_off_by_its_code(refund):
    builder = unjudged(refund(), INVENTED, "Refunded.")
    assert outcomes(builder.without_checks("unknown_identifier").build().execute(TASK)) == ["ok"]
    with pytest.raises(ConfigurationError, match="unknown_identifier"):
        builder.without_checks("unknown_identifer").build()


def test_a_held_call_stays_held_after_a_crash(refund, paid, tmp_path):
    def crash(event):
        if event.type == "reflected":
            raise KeyboardInterrupt

    store, judge = JsonlStateStore(tmp_path), ScriptedModel(verdict("invalid", 0))
    with pytest.raises(KeyboardInterrupt):
        first = judged(refund(), judge, UNCONFIRMED).with_state_store(store).build()
        first.execute(TASK, session_id="s", on_event=crash)
    later = judged(refund(), ScriptedModel(), GAVE_UP).with_state_store(store).build()
    assert (outcomes(later.resume("s")), paid) == (["held"], [])


@pytest.mark.parametrize(("turn", "outcome"), [(RIGHT, "ok"), (INVENTED, "held")])
def test_a_brief_does_not_launder_what_the_parent_invented(refund, turn, outcome):
    child = unjudged(refund(), turn, GAVE_UP).build().as_tool(name="clerk")
    brief = call("clerk", task=f"Refund $40 to {json.loads(turn.arguments)['account']}.")
    execution = unjudged(child, brief, GAVE_UP).build().execute(TASK)
    assert outcomes(execution.children[0]) == [outcome]


def test_a_child_inherits_checks_for_its_calls_and_its_failure_counts(refund, paid):
    child = unjudged(refund(), RIGHT, GAVE_UP).build().as_tool(name="clerk")
    parent = unjudged(child, call("clerk", task=TASK), *["I have refunded it."] * 3)
    execution = parent.with_checks(over_30).build().execute(TASK, deps=30)
    assert (paid, execution.status) == ([], "low_confidence")


def test_checks_reach_a_receiver_and_its_sub_agent(refund, paid):
    clerk = unjudged(refund(), RIGHT, GAVE_UP).build().as_tool(name="clerk")
    billing = unjudged(refund(), RIGHT, call("clerk", task=TASK), GAVE_UP).with_tools(clerk)
    triage = unjudged(billing.build().as_handoff(name="billing"), call("billing"))
    execution = triage.with_checks(over_30).build().execute(TASK, deps=30)
    assert outcomes(execution) == ["ok", "held", "ok"]
    assert (outcomes(execution.children[0]), paid) == (["held"], [])


def test_checks_reach_a_plans_steps(refund, paid):
    model = ScriptedModel(RIGHT, GAVE_UP, GAVE_UP)
    planner = PlanExecuteAgentBuilder("p").with_model(model).with_tools(refund())
    planner = planner.with_plan([{"id": "s1", "task": TASK}]).with_reflection_interval(0)
    execution = planner.with_checks(over_30).build().execute(TASK, deps=30)
    assert (outcomes(execution.children[0]), paid) == (["held"], [])


@pytest.mark.parametrize(("is_supplied", "outcome"), [(True, "ok"), (False, "held")])
def test_a_plans_steps_are_gated(refund, is_supplied, outcome):
    steps = [{"id": "s1", "task": "Refund $40 to ACC-7731."}]
    planning = [] if is_supplied else [call("execute_plan", steps=steps)]
    model = ScriptedModel(*planning, INVENTED, GAVE_UP, GAVE_UP)
    planner = PlanExecuteAgentBuilder("p").with_model(model).with_tools(refund())
    planner = planner.with_plan(steps) if is_supplied else planner
    execution = planner.with_reflection_interval(0).build().execute(TASK)
    assert outcomes(execution.children[0]) == [outcome]


def test_a_terminating_tool_is_gated(refund, paid):
    execution = unjudged(refund(terminate=True), INVENTED, RIGHT).build().execute(TASK)
    assert (paid, execution.final_output) == ([("ACC-1001", 40)], "Refunded $40 to ACC-1001.")


@pytest.mark.parametrize("side_effect", [False, None])
def test_a_terminating_tool_cannot_pass_on_an_invented_answer(refund, side_effect):
    finish = Tool("finish", "End.", lambda text: text, terminate=True, side_effect=side_effect)
    model = ScriptedModel([call("finish", text="You are owed $73.")] * 3)
    execution = react(model, finish, refund()).with_reflection_interval(0).build().execute("Well?")
    assert execution.status == "low_confidence"


def test_an_attachment_excuses_values_in_its_own_turn_only(refund):
    builder = unjudged(refund(), "It says $73.", "It was $73.", INVENTED, GAVE_UP)
    agent = builder.with_state_store(InMemoryStateStore()).build()
    image = Attachment(PNG, "image/png")
    assert agent.execute("Read this.", attachments=[image], session_id="s").status == "completed"
    assert agent.execute("How much?", session_id="s").status == "completed"
    assert outcomes(agent.execute(TASK, session_id="s")) == ["held"]


def test_a_refused_answer_is_no_evidence_in_a_later_turn(refund):
    builder = unjudged(refund(), *["It is ACC-7731."] * 3, INVENTED, GAVE_UP)
    agent = builder.with_state_store(InMemoryStateStore()).build()
    agent.execute("Which account?", session_id="s")
    assert outcomes(agent.execute("Refund $40 to it.", session_id="s")) == ["held"]


def test_notes_and_a_providers_results_are_evidence(refund, tmp_path):
    answer = ModelReply("It weighs 8,431 g.", provider_results=("It weighs 8,431 g.",))
    with MemoryManager("m", path=tmp_path, embedder=lambda texts: [[1.0]] * len(texts)) as memory:
        memory.note("Ann's account is ACC-7731.", always=True)
        builder = unjudged(refund(), INVENTED, answer).with_memory_manager(memory)
        execution = builder.build().execute("Refund Ann $40.")
    origins = [source.origin for trace in execution.traces for source in trace.sources]
    assert origins == ["note", "user", "result"]


def test_a_status_from_a_recalled_episode_is_doubted_and_the_judge_sees_the_episode(tmp_path):
    statuses = iter(["shipped", "delayed"])
    tool = Tool(
        "order", "An order.", lambda order_id: {"status": next(statuses)}, side_effect=False
    )
    turns = call("order", order_id="A17"), "It has shipped.", call("order", order_id="B42")
    judge = ScriptedModel([verdict("invalid", 0)] * 3)
    with MemoryManager("m", path=tmp_path, embedder=lambda texts: [[1.0]] * len(texts)) as memory:
        builder = judged(tool, judge, *turns, *["It has shipped."] * 3)
        agent = builder.with_memory_manager(memory).build()
        agent.execute("Where is my order A17?")
        execution = agent.execute("Where is my order B42?")
    assert "copied_example" in execution.traces[1].doubt_codes
    assert "A17" in text_of(judge.requests[0])


def test_waiting_is_no_stall():
    states = iter(["running"] * 4 + ["finished"])
    job = Tool("job", "A job's state.", lambda: next(states), side_effect=False)
    with ScriptedModel(*[call("job")] * 5, "It has finished.") as model:
        assert react(model, job).build().execute("Wait for the job.").status == "completed"


def test_stop_after_ends_a_run_that_stays_below_the_threshold(refund):
    builder = unjudged(refund(), INVENTED, RIGHT, INVENTED, UNCONFIRMED)
    execution = builder.with_confidence_threshold(0.7, stop_after=2).build().execute(TASK)
    assert (execution.status, len(execution.traces)) == ("low_confidence", 4)


def test_a_handoff_is_a_transfer(refund):
    billing = unjudged(refund(), "I have transferred you to billing.").build().as_handoff(name="go")
    assert unjudged(billing, call("go")).build().execute("Billing?").status == "completed"
