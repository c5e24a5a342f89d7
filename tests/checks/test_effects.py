"""Whether a tool that declares nothing is taken to read or to write."""

import pytest

from ai_sdk import InMemoryStateStore, ReflectionEngine, Tool
from ai_sdk.testing import ScriptedModel
from tests.checks.conversation import builder_for
from tests.support.agents import call, react

OBJECTION = '{"quality": "invalid", "score": 0, "issues": ["Against the rules."]}'


def undeclared(name):
    return Tool(name, "Does its job.", lambda: "Ann Lee")


@pytest.mark.parametrize(
    ("name", "effects"),
    [("get_user", ()), ("update_user", ("update_user",)), ("frobnicate", ("frobnicate",))],
)
def test_a_run_that_only_looked_something_up_has_no_effects(name, effects):
    store = InMemoryStateStore()
    agent = builder_for([undeclared(name)], call(name), "Ann Lee.").with_state_store(store).build()
    assert agent.execute("Who is it?", session_id="chat").traces[0].outcome == "ok"
    assert store.list_sessions()[0].runs[0].effects == effects


def outcome_before_an_objecting_judge(name):
    builder = react(ScriptedModel(call(name), *["It did not work."] * 3), undeclared(name))
    judge = ReflectionEngine(ScriptedModel(*[OBJECTION] * 4))
    return builder.with_reflection_engine(judge).build().execute("See to it.").traces[0].outcome


@pytest.mark.parametrize(
    "name",
    [
        "modify_pending_order_items",
        "exchange_delivered_order_items",
        "return_delivered_order_items",
        "purchase",
        "withdraw",
        "approve_request",
        "execute_sql",
        "update_order_status",
        "setPrice",
        "crm_add_customer",
        "mailing_list_delete",
        "search_and_approve",
        "anular_cita",
    ],
)
def test_a_tool_that_is_named_as_a_write_is_judged(name):
    assert outcome_before_an_objecting_judge(name) == "held"


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "add_numbers",
        "exchange_rate",
        "return_policy",
        "purchase_history",
        "order_items",
        "get_refund",
        "list_change_requests",
        "library_search_book",
        "calculate_return_on_equity",
    ],
)
def test_a_name_that_only_mentions_a_write_is_not(name):
    assert outcome_before_an_objecting_judge(name) == "ok"
