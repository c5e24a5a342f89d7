"""Small tools and scripted turns that many tests share."""

import json

from ai_sdk import AgentBuilder, ReactAgentBuilder, ToolError
from ai_sdk.testing import ScriptedModel

call = ScriptedModel.call


def price(item: str) -> str:
    """Look up an item's price."""
    prices = {"lamp": "$149.50", "desk": "$420"}
    if item not in prices:
        raise ToolError(f"No item is called {item}.")
    return prices[item]


def verdict(quality="good", score=0.9, issues=(), suggestions=(), should_replan=False):
    fields = {"quality": quality, "score": score, "should_replan": should_replan}
    return json.dumps({**fields, "issues": list(issues), "suggestions": list(suggestions)})


def plain(model, *tools, name="clerk"):
    return AgentBuilder(name).with_model(model).with_tools(tools or price)


def react(model, *tools, name="clerk"):
    return ReactAgentBuilder(name).with_model(model).with_tools(tools or price)


def text_of(request):
    return "\n".join(message.content for message in request.messages)


def files_text(folder):
    return "".join(it.read_text(errors="replace") for it in folder.rglob("*") if it.is_file())
