"""A support desk for any AG-UI chat front end. Triage hands each customer to a specialist.

API_TOKENS='{"some-long-secret": "ana"}' uvicorn examples.support_desk.app:app
"""

import json
import os
from dataclasses import dataclass
from hmac import compare_digest
from pathlib import Path

from starlette.requests import Request

from ai_sdk import (
    Decision,
    Doubt,
    JsonlStateStore,
    PolicyRequest,
    Proposal,
    ReactAgentBuilder,
    RunContext,
    ToolContext,
    tool,
)
from ai_sdk.serve import ag_ui_app
from ai_sdk.toolkits import knowledge_tool

MODEL = os.environ.get("OPENAI_MODEL", "openai/gpt-6.2-sol")
TOKENS = json.loads(os.environ.get("API_TOKENS", "{}"))
CUSTOMERS = {"ana": ("Ana Duarte", "Portuguese"), "bo": ("Bo Lindqvist", "English")}


@dataclass
class Order:
    item: str
    refundable_dollars: float
    paid_from: str


ORDERS = {
    "ana": {"A1042": Order("kettle", 40, "AC-55203"), "A1077": Order("teapot", 25, "AC-55203")},
    "bo": {"B7735": Order("grinder", 90, "AC-81190")},
}


@tool(side_effect=False)
def list_orders(context: ToolContext) -> dict[str, Order]:
    """List the customer's orders by their ids."""
    return ORDERS[context.scope]  # the signed-in user, whom no argument can change


@tool(side_effect=True)
def refund(order_id: str, dollars: float, account: str, context: ToolContext) -> str:
    """Pay back all or part of an order to an account."""
    ORDERS[context.scope][order_id].refundable_dollars -= dollars
    return f"Refunded ${dollars:.2f} of {order_id} to {account}."


def fair_refund(proposal: Proposal) -> Doubt | None:
    """A factor of 0 is a rule that nobody can lift. Any other doubt goes to the customer."""
    if proposal.tool != "refund":
        return None
    order = ORDERS[proposal.scope].get(proposal.arguments["order_id"])
    if order is None:
        return Doubt("unknown_order", "The customer has no such order.", factor=0)
    if not 0 < proposal.arguments["dollars"] <= order.refundable_dollars:
        return Doubt("over_refund", f"At most ${order.refundable_dollars} is left.", factor=0)
    if proposal.arguments["account"] != order.paid_from:
        return Doubt("other_account", "This is not the account that paid. Is it yours?")
    return None


def ask_when_in_doubt(request: PolicyRequest) -> Decision:
    """Nobody is asked about a certain fault: that call is held, and goes back to the model."""
    if request.side_effect and request.doubts and all(doubt.factor for doubt in request.doubts):
        return Decision.ask(" ".join(doubt.reason for doubt in request.doubts))
    return Decision.allow()


def staff(name: str, job: str) -> ReactAgentBuilder:
    def prompt(context: RunContext) -> str:
        customer, language = CUSTOMERS[context.scope]
        return f"You work at a kitchen shop. {job} You speak with {customer}, in {language}."

    builder = ReactAgentBuilder(name).with_model(MODEL).with_description(job)
    return builder.with_system_prompt(prompt)


search_help = knowledge_tool(Path(__file__).with_name("help"))
billing = (
    staff("billing", "Look after orders and refunds.")
    .with_tools(list_orders, refund, search_help)
    .with_checks(fair_refund)
)
repairs = staff("repairs", "Explain faults, from the help pages only.").with_tools(search_help)
triage = (
    staff("triage", "Hand the customer to the right colleague.")
    .with_tools(billing.build().as_handoff(), repairs.build().as_handoff())
    .with_policy(ask_when_in_doubt)  # it, the budget and the store hold after a handoff too
    .with_budget(tokens=100_000)
    .with_state_store(JsonlStateStore(".ai-sdk/state"))
    .build()
)


def signed_in(request: Request) -> str | None:
    """Put your own sign-in here."""
    sent = request.headers.get("authorization", "").removeprefix("Bearer ").encode()
    users = (user for token, user in TOKENS.items() if compare_digest(token.encode(), sent))
    return next(users, None)


app = ag_ui_app(triage, scope=signed_in)
