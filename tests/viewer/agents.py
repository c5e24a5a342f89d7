"""Agents whose runs the tests look at."""

import json

from ai_sdk import AgentBuilder, Attachment, ReactAgentBuilder, ReflectionEngine, ToolError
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


def track(shipment: str) -> str:
    """Where a shipment is."""
    if not shipment.startswith("SH-"):
        raise ToolError(f"No shipment {shipment}.")
    return f"{shipment} is in Lisbon."


def draw() -> list[object]:
    """Draw a chart."""
    return ["Drawn.", SVG, PAGE]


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
