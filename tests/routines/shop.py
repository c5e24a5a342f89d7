"""A small shop, a teacher who does a task once, and a model that only does as it is told."""

import re
from typing import Literal

from ai_sdk import ModelBackend, ModelReply, ReactAgentBuilder, ToolCall, tool
from ai_sdk.testing import ScriptedModel

ORDERS = [
    {"id": f"ORD-{number}", "customer": customer, "state": state, "placed": day, "cents": cents}
    for number, customer, state, day, cents in [
        (101, "Ann Lee", "open", "2031-02-03", 1200),
        (102, "Ann Lee", "shipped", "2031-02-20", 3400),
        (103, "Ann Lee", "open", "2031-02-11", 5600),
        (201, "Bo Diaz", "open", "2031-02-25", 7800),
        (202, "Bo Diaz", "shipped", "2031-01-09", 9100),
        (203, "Bo Diaz", "open", "2031-02-14", 2300),
        (204, "Bo Diaz", "open", "2031-02-15", 4500),
        (301, "Cy Young", "shipped", "2031-02-01", 6700),
    ]
]
STOCK = {"bolts": 4, "nuts": 90, "washers": 7, "pins": 55}


class Shop:
    def __init__(self, today="2031-03-05"):
        self.writes, self.today = [], today

        @tool(side_effect=False)
        def find_orders(customer: str) -> list[dict]:
            """A customer's orders."""
            return [order for order in ORDERS if order["customer"] == customer]

        @tool(side_effect=False)
        def find_email_address(name: str) -> str:
            """A colleague's address."""
            return f"{name.lower()}.k@shop.example"

        @tool(side_effect=False)
        def stock_of(item: str) -> dict:
            """How many are in stock."""
            return {"item": item, "stock": STOCK[item]}

        @tool(side_effect=True)
        def refund(order_id: str, cents: int) -> str:
            """Refund an order."""
            return self._write("refund", order_id, cents)

        @tool(side_effect=True)
        def reorder(item: str) -> str:
            """Order more of an item."""
            return self._write("reorder", item)

        @tool(side_effect=True)
        def send_note(email_address: str, text: str) -> str:
            """Send a note."""
            return self._write("send_note", email_address, text)

        @tool(side_effect=True)
        def create_report(start: str, end: str, style: Literal["table", "chart"] = "table") -> str:
            """Make a sales report."""
            return self._write("create_report", start, end, style)

        self.tools = [find_orders, find_email_address, stock_of, refund, reorder, send_note]
        self.tools.append(create_report)

    def _write(self, *call):
        self.writes.append(call)
        return "OK"

    def builder(self, model):
        builder = ReactAgentBuilder("shop").with_model(model).with_tools(self.tools)
        return builder.with_system_prompt(f"Today is {self.today}.").with_reflection_interval(0)

    def run(self, memory, task, *calls, answer="Done.", without=()):
        """Makes these calls whatever happens, with the memory and the checks."""
        model = ScriptedModel(*_replies(calls), *[answer] * 3)
        builder = self.builder(model).with_memory_manager(memory).without_checks(*without)
        return builder.build().execute(task)

    def follow(self, memory, task):
        """The writes of a model that does only what is spelt out, and what it was told."""
        model = Follower()
        self.builder(model).with_memory_manager(memory).with_steering(True).build().execute(task)
        return self.writes, model.told


def teach(memory, task, *calls, success=True, answer="Done.", scope=None, app=Shop):
    builder = app().builder(ScriptedModel(*_replies(calls), answer))
    execution = builder.with_confidence_threshold(0).build().execute(task)
    memory.remember(execution, scope)
    memory.feedback(execution.id, success)
    return execution.id


def _replies(calls):
    return [ScriptedModel.call(name, **arguments) for name, arguments in calls]


def find(customer):
    return "find_orders", {"customer": customer}


def refund(number):
    order = next(order for order in ORDERS if order["id"] == f"ORD-{number}")
    return "refund", {"order_id": order["id"], "cents": order["cents"]}


def report(start, end="2031-03-04", **others):
    return "create_report", {"start": start, "end": end, **others}


def held(execution):
    """The reasons for each call that was held."""
    return [" ".join(trace.doubts) for trace in execution.traces if trace.outcome == "held"]


class Follower(ModelBackend):
    told = ""

    async def complete(self, request, on_text=None):
        latest = request.messages[-1].content
        self.told += latest
        if call := re.search(r"Now call (\w+) with (\{.*\})\.$", latest):
            return ModelReply(tool_calls=(ToolCall("c", call[1], call[2]),))
        return ModelReply("Nothing was changed." if "nothing was" in self.told else "That is all.")
