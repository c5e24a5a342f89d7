"""A support agent behind FastAPI: streaming, sessions and memory per user, approvals, metrics.

API_TOKENS='{"some-long-secret": "alice"}' uvicorn examples.fastapi_app:app
"""

import asyncio
import hashlib
import json
import os
import secrets
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from fastapi import Body, Depends, FastAPI, HTTPException, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ai_sdk import (
    AgentError,
    CancelToken,
    Decision,
    JsonlStateStore,
    MemoryManager,
    ReactAgentBuilder,
    ToolContext,
    ToolError,
    tool,
)

USERS = json.loads(os.environ["API_TOKENS"])  # stands in for your own sign-in
ORDERS = {"alice": {"A-17": "delivered"}, "bob": {"B-52": "shipped"}}


@tool(side_effect=False)
def list_orders(context: ToolContext) -> dict[str, str]:
    """List the customer's orders and the state of each."""
    return ORDERS.get(context.scope, {})  # whose orders is never for the model to say


@tool
def refund(order: str, context: ToolContext) -> str:
    """Refund one of the customer's orders."""
    if order not in list_orders(context):
        raise ToolError(f"The customer has no order {order}: call list_orders.")
    ORDERS[context.scope][order] = "refunded"
    return f"Refunded {order}."


agent = (
    ReactAgentBuilder("support")
    .with_model(os.environ.get("OPENAI_MODEL", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"))
    .with_tools(list_orders, refund)
    .with_policy(lambda call: Decision.ask() if call.side_effect else Decision.allow())
    .with_state_store(JsonlStateStore(".ai-sdk/state"))
    .with_memory_manager(MemoryManager("support", path=".ai-sdk/memory"))
    .with_metrics()
    .build()
)
app = FastAPI()


def signed_in(bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> str:
    for token, user in USERS.items():
        if secrets.compare_digest(token.encode(), bearer.credentials.encode()):
            return user
    raise HTTPException(401, "Unknown token.")


async def run_options(chat: str, user: Annotated[str, Depends(signed_in)]) -> AsyncIterator[dict]:
    """The session's id comes from who signed in, so no request can name another user's."""
    session_id = hashlib.sha256(json.dumps([user, chat]).encode()).hexdigest()
    cancel = CancelToken()
    try:
        yield {"session_id": session_id, "scope": user, "cancel": cancel, "timeout": 300}
    finally:
        cancel.cancel()  # the response is over: if the client left early, so does the run


RunOptions = Annotated[dict, Depends(run_options)]


@app.post("/chats/{chat}/messages")
async def send(
    text: Annotated[str, Body(embed=True, min_length=1, max_length=20_000)], options: RunOptions
):
    return await stream(partial(agent.aexecute, text, **options))


@app.post("/chats/{chat}/approvals/{id}")
async def decide(id: str, approve: Annotated[bool, Body(embed=True)], options: RunOptions):
    decision = {"approve" if approve else "deny": [id]}
    return await stream(partial(agent.aresume, **decision, **options))


@app.get("/metrics")
def metrics():
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


async def stream(start) -> StreamingResponse:
    """Start a run and answer with its server-sent events."""
    events = asyncio.Queue()
    run = asyncio.create_task(start(on_event=events.put_nowait))
    run.add_done_callback(lambda _: events.put_nowait(None))
    first = await events.get()
    if first is None:  # it never began: the session is busy, or there is no such approval
        error = run.exception()
        raise HTTPException(409, error.code if isinstance(error, AgentError) else "not_started")

    async def lines(event) -> AsyncIterator[str]:
        while event:
            if data := public(event):
                yield f"event: {event.type}\ndata: {json.dumps(data)}\n\n"
            event = await events.get()

    return StreamingResponse(lines(first), media_type="text/event-stream")


def public(event) -> dict | None:
    """What a customer may see. Prompts, thoughts and the wording of errors stay on the server."""
    match event.type:
        case "text_delta" | "text_retracted":
            return {"text": event.text}
        case "tool_started":
            return {"tool": event.tool}
        case "run_ended":
            return event.execution.model_dump(include={"status", "final_output", "pending"})
    return None
