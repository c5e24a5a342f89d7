"""One model call with its timeout, retries, fallbacks and cost. Nothing else retries."""

import asyncio
import contextlib
import random
import time
from collections.abc import Sequence

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.messages import Message, ToolCall, estimate_tokens
from ai_sdk.core.model import (
    CONTEXT_OVERFLOW,
    TOOLS_UNSUPPORTED,
    Completion,
    ModelBackend,
    ModelReply,
    ModelRequest,
    TextStream,
)
from ai_sdk.core.usage import Usage
from ai_sdk.llm.backend import Backend, request_tokens
from ai_sdk.llm.model import Model
from ai_sdk.llm.slots import Slots

FIRST_BACKOFF = 0.5
LONGEST_BACKOFF = 8.0
LONGEST_RETRY_AFTER = 60.0  # past this, a fallback or the error serves the caller better


class _ListenerFailed(BaseException):
    """Carries the listener's own error past the code that handles a provider's."""


class ModelRoute:
    """A model and its fallbacks, as `LLMManager.route` makes them."""

    def __init__(
        self,
        backends: Sequence[ModelBackend],
        lead: Model | None,
        timeout: float,
        max_retries: int,
        slots: Slots | None,
    ) -> None:
        self.name = backends[0].name
        self.lead = lead
        self._backends = backends
        self._timeout = timeout
        self._max_retries = max_retries
        self._slots = slots or contextlib.nullcontext()

    @property
    def context_window(self) -> int | None:
        return self._backends[0].context_window

    @property
    def supports_tools(self) -> bool:
        return self._backends[0].supports_tools

    async def prepare(self) -> None:
        """Learn the first model's window and abilities. A fallback is prepared when needed."""
        if isinstance(first := self._backends[0], Backend):
            try:
                await first.prepare()
            except AgentError:
                if len(self._backends) == 1:
                    raise

    def missing_prices(self) -> str | None:
        """Why a cost budget cannot be kept on this route, if it cannot."""
        for it in self._backends:
            if not (it.has_prices() if isinstance(it, Backend) else it.prices is not None):
                return (
                    f"A cost budget needs prices, and {it.name} has none: pass "
                    "Model(name, prices=(input, output)) in dollars for a million tokens."
                )
        return None

    def check_attachments(self, attachments: Sequence[Attachment]) -> None:
        if isinstance(first := self._backends[0], Backend):
            first.check_attachments(attachments)

    async def complete(self, request: ModelRequest, stream: TextStream | None = None) -> Completion:
        started = time.perf_counter()
        try:
            backend, reply = await self._with_fallbacks(request, stream)
        except _ListenerFailed as failed:
            error = failed.args[0]
        else:
            usage = _usage(backend, request, reply)
            return Completion(reply, backend.name, usage, time.perf_counter() - started)
        raise error

    async def _with_fallbacks(
        self, request: ModelRequest, stream: TextStream | None
    ) -> tuple[ModelBackend, ModelReply]:
        errors: list[AgentError] = []
        for backend in self._backends:
            try:
                return backend, await self._with_retries(backend, request, stream)
            except AgentError as error:
                if error.code in (CONTEXT_OVERFLOW, TOOLS_UNSUPPORTED) or len(self._backends) == 1:
                    raise
                errors.append(error)
        raise AgentError(
            " A fallback failed too: ".join(it.message for it in errors),
            code=errors[0].code,
            retryable=any(it.retryable for it in errors),
            metadata=errors[0].metadata,
        )

    async def _with_retries(
        self, backend: ModelBackend, request: ModelRequest, stream: TextStream | None
    ) -> ModelReply:
        retries, backoff = self._max_retries, FIRST_BACKOFF
        while True:
            try:
                return await self._attempt(backend, request, stream)
            except AgentError as error:
                if stream:
                    await _tell(stream, None)
                asked = error.metadata.get("retry_after") or 0.0
                if not (error.retryable and retries) or asked > LONGEST_RETRY_AFTER:
                    raise
            await asyncio.sleep(max(asked, backoff) + random.uniform(0, backoff / 2))
            retries, backoff = retries - 1, min(backoff * 2, LONGEST_BACKOFF)

    async def _attempt(
        self, backend: ModelBackend, request: ModelRequest, stream: TextStream | None
    ) -> ModelReply:
        seconds: float | None = self._timeout
        if isinstance(backend, Backend):
            await backend.prepare()
            backend.check_attachments(it for said in request.messages for it in said.attachments)
            seconds = seconds if backend.is_remote else None

        async def on_text(text: str) -> None:
            if deadline.expired():
                return
            if text and stream:
                deadline.reschedule(None)  # a slow reader is not a slow model
                await _tell(stream, text)
            deadline.reschedule(seconds and asyncio.get_running_loop().time() + seconds)

        try:
            async with self._slots, asyncio.timeout(seconds) as deadline:
                reply = await backend.complete(request, on_text if stream else None)
        except TimeoutError:
            raise AgentError(
                f"{backend.name} sent nothing for {self._timeout:g} seconds: check its server, "
                "or raise LLMManager(timeout=...).",
                code="model_timeout",
                retryable=True,
            ) from None
        return reply if isinstance(backend, Backend) else _checked(reply, backend)


def _checked(reply: ModelReply, backend: ModelBackend) -> ModelReply:
    """A provider's own word, such as `max_tokens`, would pass a cut reply off as a whole one."""
    if not isinstance(reply, ModelReply):
        wanted = f"a ModelReply, not a {type(reply).__name__}"
    elif not isinstance(reply.content, str):
        wanted = 'text as the content, or "" for none'
    elif reply.stop_reason not in ("end", "length", "refusal"):
        wanted = f"'end', 'length' or 'refusal' as the stop_reason, not {reply.stop_reason!r:.80}"
    elif not all(
        isinstance(it, ToolCall) and isinstance(it.arguments, str) for it in reply.tool_calls
    ):
        wanted = "ToolCalls whose arguments are JSON text"
    else:
        return reply
    raise ConfigurationError(f"The back end {backend.name} must return {wanted}.")


async def _tell(stream: TextStream, text: str | None) -> None:
    try:
        await (stream.retract() if text is None else stream.write(text))
    except Exception as error:
        raise _ListenerFailed(error) from None


def _usage(backend: ModelBackend, request: ModelRequest, reply: ModelReply) -> Usage:
    told = reply.usage or Usage()
    read, written, cost = told.input_tokens, told.output_tokens, told.cost
    if not told.total_tokens:
        read = request_tokens(request)
        written = estimate_tokens([Message("assistant", reply.content, reply.tool_calls)])
        cost = cost or None
    if cost is None and backend.prices is not None:
        cost = (read * backend.prices[0] + written * backend.prices[1]) / 1e6
    return Usage(read, written, 1, cost, told.cached_tokens, told.reasoning_tokens)
