"""A small shop, its programs, and runs that a scripted model makes in it."""

import json
from typing import Literal

from ai_sdk import ReactAgentBuilder, tool
from ai_sdk.testing import ScriptedModel

ORDERS = [
    {"id": f"ORD-{n}", "invoice": f"INV-{n + 500}", "customer": name, "state": state}
    | {"placed": day, "cents": cents}
    for n, name, state, day, cents in [
        (101, "Ann Lee", "open", "2031-02-03", 1200),
        (102, "Ann Lee", "shipped", "2031-02-20", 3400),
        (103, "Ann Lee", "open", "2031-02-11", 5600),
        (201, "Bo Diaz", "open", "2031-02-25", 7800),
        (202, "Bo Diaz", "shipped", "2031-01-09", 9100),
        (203, "Bo Diaz", "open", "2031-02-14", 2300),
        (301, "Cy Young", "shipped", "2031-02-01", 6700),
    ]
]
LAST = "Refund the last order of {}"
REFUND_LAST = '''\
def refund_last_order(customer: str) -> str:
    """Refund the last order of <customer>."""
    last = max(find_orders(customer=customer), key=lambda order: order["placed"])
    refund(order_id=last["id"], cents=last["cents"])
    return f"Refunded {last['id']}."'''
REFUND_OPEN = '''\
def refund_open_orders(customer: str) -> str:
    """Refund all open orders of <customer>."""
    for order in find_orders(customer=customer):
        if order["state"] == "open":
            refund(order_id=order["id"], cents=order["cents"])
    return "Refunded."'''


class Shop:
    def __init__(self, memory):
        self.memory, self.writes = memory, []

        @tool(side_effect=False)
        def find_orders(customer: str, limit: int = 20) -> list[dict]:
            """A customer's orders."""
            return [order for order in ORDERS if order["customer"] == customer][:limit]

        @tool(side_effect=True)
        def refund(order_id: str, cents: int) -> str:
            """Refund an order."""
            self.writes.append(order_id)
            return "OK"

        @tool(side_effect=True)
        def create_report(start: str, title: str, style: Literal["table", "chart"]) -> str:
            """Make a sales report."""
            self.writes.append(title)
            return "OK"

        self.tools = [find_orders, refund, create_report]

    def builder(self, *replies):
        self.model = ScriptedModel(*replies)
        builder = ReactAgentBuilder("shop").with_model(self.model).with_tools(self.tools)
        return builder.with_memory_manager(self.memory).with_reflection_interval(0)

    @property
    def agent(self):
        return self.builder().build()

    def run(self, task, *calls, answer="Done.", scope=None):
        """Makes these calls whatever happens, with the memory and the checks."""
        return self.builder(*calls, *[answer] * 3).build().execute(task, scope=scope)

    def mark(self, task, *calls, success=True, note="", answer="Done.", scope=None):
        """Make a run with the gate off, mark it, and give its id."""
        agent = self.builder(*calls, answer).with_confidence_threshold(0).build()
        execution = agent.execute(task, scope=scope)
        agent.feedback(execution, success, note)
        self.writes.clear()
        return execution.id

    def refunded_last(self, customer="Ann Lee", number=102, **options):
        return self.mark(LAST.format(customer), find(customer), refund(number), **options)

    def offered(self, task, scope=None):
        """The routines that a run is offered for this task."""
        execution = self.run(task, answer="I cannot.", scope=scope)
        assert execution.warnings == []
        self.memory.forget(execution.id)
        return [spec.name for spec in self.model.requests[0].tools][len(self.tools) :]


def find(customer, **others):
    return ScriptedModel.call("find_orders", customer=customer, **others)


def refund(number, field="id"):
    order = next(order for order in ORDERS if order["id"] == f"ORD-{number}")
    return ScriptedModel.call("refund", order_id=order[field], cents=order["cents"])


def reply(source, *customers):
    """A teacher's reply, with a customer or `None` for each run that it was shown."""
    arguments = {n: {"customer": name} for n, name in enumerate(customers, 1) if name}
    return f"```python\n{source}\n```\n\n```json\n{json.dumps(arguments)}\n```"
