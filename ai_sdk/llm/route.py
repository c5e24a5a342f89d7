"""One model call with its limits, timeout, retries, fallbacks and cost. Nothing else retries."""

import asyncio
import contextlib
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.errors import AgentError
from ai_sdk.core.messages import Message, estimate_tokens
from ai_sdk.core.model import (
    CONTEXT_OVERFLOW,
    HANDLER_FAILED,
    TOOLS_UNSUPPORTED,
    Completion,
    ModelReply,
    ModelRequest,
    TextStream,
)
from ai_sdk.core.usage import Usage
from ai_sdk.llm.backend import Backend, Chunks, request_tokens
from ai_sdk.llm.limits import Connections, Rate, Slots
from ai_sdk.llm.model import Model

FIRST_BACKOFF = 0.5
LONGEST_BACKOFF = 8.0
LONGEST_RETRY_AFTER = 60.0  # past this, a fallback or the error serves the caller better
LONGEST_CALL = 2 * 3600.0  # or a server that sends nothing but pings would hold a run for ever
_SECOND_LOOK = 0.02
# The loop mends the first two itself, and the last is the listener's fault and not the model's.
_NO_FALLBACK = (CONTEXT_OVERFLOW, TOOLS_UNSUPPORTED, HANDLER_FAILED)


@dataclass(frozen=True)
class CallPolicy:
    """What a manager demands of every call."""

    timeout: float
    max_retries: int
    slots: Slots | None
    rate: Rate | None


@dataclass(frozen=True)
class Home:
    """The agent's own model, and those of its parameters that open its server."""

    model: Model | None
    params: Mapping[str, Any]


class ModelRoute:
    """A model and its fallbacks, as `LLMManager.route` makes them.

    `at_home` are the back ends on the agent's own server. They get the home's parameters in a
    request that has none, such as the judge's.
    """

    def __init__(
        self,
        backends: Sequence[Backend],
        policy: CallPolicy,
        home: Home,
        at_home: Sequence[Backend],
    ) -> None:
        self.name = backends[0].name
        self.home = home
        self._backends = backends
        self._policy = policy
        self._at_home = at_home if home.params else ()

    @property
    def providers(self) -> dict[str, str]:
        """Who serves each of the models, in litellm's words."""
        return {backend.name: backend.provider for backend in self._backends}

    @property
    def context_window(self) -> int | None:
        return self._backends[0].context_window

    @property
    def supports_tools(self) -> bool:
        return self._backends[0].supports_tools

    async def prepare(self) -> None:
        """Learn the first model's window and abilities. A fallback is prepared when needed."""
        try:
            await self._backends[0].prepare()
        except AgentError:
            if len(self._backends) == 1:
                raise

    def missing_prices(self) -> str | None:
        """Why a cost budget cannot be kept on this route, if it cannot."""
        for backend in self._backends:
            if backend.prices is None:
                return (
                    f"A cost budget needs prices, and {backend.name} has none: pass "
                    "Model(name, prices=(input, output)) in dollars for a million tokens."
                )
        return None

    def check_attachments(self, attachments: Sequence[Attachment]) -> None:
        self._backends[0].check_attachments(attachments)

    async def complete(self, request: ModelRequest, stream: TextStream | None = None) -> Completion:
        started = time.perf_counter()
        errors: list[AgentError] = []
        for backend in self._backends:
            try:
                reply = await self._with_retries(backend, request, stream)
            except AgentError as error:
                if error.code in _NO_FALLBACK or len(self._backends) == 1:
                    raise
                errors.append(error)
            else:
                usage = _usage(backend, request, reply)
                return Completion(reply, backend.name, usage, time.perf_counter() - started)
        raise AgentError(
            " A fallback failed too: ".join(error.message for error in errors),
            code=errors[0].code,
            retryable=any(error.retryable for error in errors),
            metadata=errors[0].metadata,
        )

    async def _with_retries(
        self, backend: Backend, request: ModelRequest, stream: TextStream | None
    ) -> ModelReply:
        if backend in self._at_home:
            request = replace(request, params={**self.home.params, **request.params})
        retries, backoff = self._policy.max_retries, FIRST_BACKOFF
        while True:
            try:
                await backend.prepare()
                return await Chunks(stream).relay(partial(self._attempt, backend, request))
            except AgentError as error:
                if stream:
                    await stream.retract()
                asked = error.metadata.get("retry_after") or 0.0
                if not (error.retryable and retries) or asked > LONGEST_RETRY_AFTER:
                    raise
            await asyncio.sleep(max(asked, backoff) + random.uniform(0, backoff / 2))
            retries, backoff = retries - 1, min(backoff * 2, LONGEST_BACKOFF)

    async def _attempt(self, backend: Backend, request: ModelRequest, chunks: Chunks) -> ModelReply:
        """The timeout begins once the call has had its turn in each queue."""
        slots, rate = self._policy.slots, self._policy.rate
        async with slots.held() if slots else contextlib.nullcontext():
            booking = rate and await rate.book(request_tokens(request) + _longest_reply(request))
            if room := Connections.shared() if backend.uses_network else None:
                roles = [message.role for message in request.messages[-2:]]
                await room.acquire(is_follow_up="tool" in roles)
            try:
                reply = await self._in_time(backend, request, chunks)
            finally:
                if room:
                    room.release()
            if rate and booking:
                rate.correct(booking, _usage(backend, request, reply).total_tokens)
            return reply

    async def _in_time(self, backend: Backend, request: ModelRequest, chunks: Chunks) -> ModelReply:
        if not backend.has_timeout:
            return await backend.complete(request, chunks)
        seconds = self._policy.timeout
        try:
            async with asyncio.timeout(None) as deadline:
                with _Watchdog(deadline, seconds, chunks):
                    return await backend.complete(request, chunks)
        except TimeoutError:
            raise AgentError(
                f"{backend.name} sent nothing for {seconds:g} seconds: check its server, "
                "or raise LLMManager(timeout=...).",
                code="model_timeout",
                retryable=True,
            ) from None


class _Watchdog:
    """Ends a call after `seconds` of silence, with one timer however many chunks come."""

    def __init__(self, deadline: asyncio.Timeout, seconds: float, chunks: Chunks) -> None:
        self._deadline, self._seconds, self._chunks = deadline, seconds, chunks
        self._loop = asyncio.get_running_loop()
        self._latest = time.monotonic() + max(seconds, LONGEST_CALL)

    def __enter__(self) -> None:
        self._timer = self._loop.call_later(self._seconds, self._look, False)

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()

    def _look(self, was_silent: bool) -> None:
        """Silence must be seen twice, as user code may have kept the loop from the socket."""
        left = min(self._chunks.heard_at + self._seconds, self._latest) - time.monotonic()
        if was_silent and left <= 0:
            self._deadline.reschedule(self._loop.time())
        else:
            self._timer = self._loop.call_later(max(left, _SECOND_LOOK), self._look, left <= 0)


def _longest_reply(request: ModelRequest) -> int:
    return request.params.get("max_tokens") or request.params.get("max_completion_tokens") or 0


def _usage(backend: Backend, request: ModelRequest, reply: ModelReply) -> Usage:
    told = reply.usage or Usage()
    read, written, cost = told.input_tokens, told.output_tokens, told.cost
    if not told.total_tokens:
        said = Message("assistant", reply.content, reply.tool_calls, thought=reply.thinking)
        read, written, cost = request_tokens(request), estimate_tokens([said]), cost or None
    if cost is None and (prices := backend.prices):
        cost = (read * prices[0] + written * prices[1]) / 1e6
    return Usage(read, written, 1, cost, told.cached_tokens, told.reasoning_tokens)
