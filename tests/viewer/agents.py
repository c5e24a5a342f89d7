"""Agents whose runs the tests look at."""

import json

from ai_sdk import (
    AgentBuilder,
    Attachment,
    Decision,
    Inbox,
    ReactAgentBuilder,
    ReflectionEngine,
    Tool,
    ToolError,
    tool,
)
from ai_sdk.core.messages import ToolCall
from ai_sdk.core.model import ModelReply
from ai_sdk.testing import ScriptedModel

call = ScriptedModel.call

# Markup for HTML and rich, a terminal's escapes, a change of direction, and a lone surrogate.
HOSTILE = '"><script>window.pwned=1</script>[/bold][link=x]\x1b]0;title\x07\x9b31m\u202e\ud800'
SVG = Attachment(
    b'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30">'
    b'<script>localStorage.pwned=1</script><rect width="40" height="30"/></svg>',
    "image/svg+xml",
    "chart.svg",
)
PAGE = Attachment(b"<script>localStorage.pwned=1</script>", "text/html", "page.html")


@tool(side_effect=False)
def track(shipment: str) -> str:
    """Where a shipment is."""
    if not shipment.startswith("SH-"):
        raise ToolError(f"No shipment {shipment}.")
    return f"{shipment} is in Lisbon."


def draw() -> list[object]:
    """Draw a chart."""
    return ["Drawn.", SVG, PAGE]


@tool(side_effect=False)
def find_account(name: str) -> str:
    """Find a customer's account."""
    return f"{name} has the account AC-20417."


@tool(side_effect=True)
def refund(account: str, dollars: float) -> str:
    """Pay money back."""
    return "Refunded."


def judged(store, judge, *accounts, answer="Refunded 42 dollars to AC-20417."):
    """Finds the account AC-20417, and then tries a refund to each of `accounts`."""
    refunds = [call("refund", account=account, dollars=42) for account in accounts]
    turns = [call("find_account", name="Ana"), *refunds, *[answer] * 3]
    clerk = ReactAgentBuilder("clerk").with_model(ScriptedModel(turns)).with_state_store(store)
    if judge:
        clerk = clerk.with_reflection_engine(ReflectionEngine(model=judge))
    return clerk.with_tools(find_account, refund)


def refunding(store, *accounts, **options):
    """The same without a judge."""
    clerk = judged(store, None, *accounts, **options)
    return clerk.with_reflection_interval(0).with_reflection_triggers(False)


def builder(store, *turns, name="support"):
    model = ScriptedModel(list(turns), prices=(1000, 1000))
    return AgentBuilder(name).with_model(model).with_tools(track).with_state_store(store)


def verdict(issue):
    answer = {"quality": "invalid", "score": 0.1, "issues": [issue], "suggestions": ["Ask again."]}
    return json.dumps(answer | {"should_replan": False})


def inventing(store, issue="That is an order id."):
    """Its first step is sound, its second fails, and then it makes an answer up."""
    turns = [call("track", shipment="SH-7731"), call("track", shipment="A-1042")]
    model = ScriptedModel([*turns, *["It arrives as ZX-99812."] * 3])
    judge = ScriptedModel([verdict(issue)] * 6)
    return (
        ReactAgentBuilder("tracker")
        .with_model(model)
        .with_reflection_engine(ReflectionEngine(model=judge))
        .with_tools(track)
        .with_state_store(store)
        .build()
    )


def hostile(store):
    """Has `HOSTILE` in its name, arguments, observation, reflection and answer."""
    model = ScriptedModel([call("track", shipment=HOSTILE[:-1]), *[HOSTILE] * 3])
    return (
        ReactAgentBuilder(HOSTILE[:33])
        .with_model(model)
        .with_reflection_engine(ReflectionEngine(model=ScriptedModel([verdict(HOSTILE[:-1])] * 6)))
        .with_tools(track)
        .with_state_store(store)
        .build()
    )


def ask_before_effects(request):
    is_asked = request.side_effect and not request.doubts
    return Decision.ask("Really?") if is_asked else Decision.allow()


async def eventful(base):
    """Yields at each pause of a run that has a record of every kind from people and agents."""
    inbox = Inbox()

    def interrupted(_):
        inbox.send("PRIVATE hurry.")
        located = ToolCall("call_1", "locate", "{}")
        return ModelReply("", (located,), thinking="PRIVATE", provider_results=("PRIVATE page.",))

    locate = Tool("locate", "Ask the browser.", None, parameters={"type": "object"})
    billing = refunding(base.build().state_store, "AC-99812", "AC-20417", answer="Done.").build()
    triage = base.with_model(ScriptedModel(interrupted, call("billing")))
    triage = triage.with_tools(locate, billing.as_handoff(name="billing"))
    agent = triage.with_policy(ask_before_effects).build()
    run = await agent.aexecute("Refund 40 or 42 dollars to Ana.", session_id="s", inbox=inbox)
    while run.pending:
        yield run
        [pending] = run.pending
        if pending.kind == "result":
            run = await agent.aresume("s", results={pending.id: "PRIVATE place."}, inbox=inbox)
        else:
            edits = {"dollars": 40} if pending.tool == "refund" else {}
            run = await agent.aresume("s", approve={pending.id: pending.arguments | edits})
    assert (run.status, run.warnings) == ("completed", [])


def marks_of(store, execution):
    """Each mark in the run's log, with `None` for one that was taken back."""
    return [
        (record.success, record.note) if record.type == "feedback_given" else None
        for record in store.read(execution.session_id)
        if record.type.startswith("feedback_") and record.run_id == execution.id
    ]
