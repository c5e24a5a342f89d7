"""Takes the lean client for each request that it serves as litellm would."""

import os
import sys

from ai_sdk.core.errors import AgentError
from ai_sdk.core.model import ModelReply, ModelRequest
from ai_sdk.llm import catalog
from ai_sdk.llm.backend import Backend
from ai_sdk.llm.chat import ChatBackend
from ai_sdk.llm.lean import LeanBackend
from ai_sdk.llm.litellm_client import LitellmBackend
from ai_sdk.llm.pieces import Pieces
from ai_sdk.llm.providers import PLAIN_PARAMS, PROVIDERS, Rule, needs_responses_api

# Settings that only litellm acts on.
_LITELLM_VARIABLES = (
    "LITELLM_DROP_PARAMS",
    "LITELLM_MODIFY_PARAMS",
    "MISTRAL_AZURE_API_BASE",
    "SSL_CERTIFICATE",
    "SSL_ECDH_CURVE",
    "SSL_SECURITY_LEVEL",
    "SSL_VERIFY",
    "USE_LITELLM_PROXY",
)


class EitherClient(Backend):
    """With `is_direct` the user named the server, and litellm is only for the Responses API."""

    uses_network = True

    def __init__(self, lean: LeanBackend, litellm: LitellmBackend, *, is_direct: bool) -> None:
        self.name = lean.name
        self._lean, self._litellm, self._is_direct = lean, litellm, is_direct
        target = lean.target
        is_chat = target.facts.get("mode", "chat") == "chat" and "responses/" not in target.model
        is_alias = catalog.is_alias(target.provider or "openai", target.model)
        self._needs_litellm = (
            is_alias or not is_chat or any(map(os.environ.get, _LITELLM_VARIABLES))
        )
        self._plain_params = PLAIN_PARAMS.union(PROVIDERS[target.provider or "openai"].params)

    @property
    def _usual(self) -> ChatBackend:
        """An application that imports litellm may count on its callbacks and settings."""
        is_wanted = self._needs_litellm or "litellm" in sys.modules
        return self._litellm if is_wanted and not self._is_direct else self._lean

    @property
    def context_window(self) -> int | None:
        return self._usual.context_window

    @property
    def prices(self) -> tuple[float, float] | None:
        return self._usual.prices

    @property
    def supports_tools(self) -> bool:
        return self._usual.supports_tools

    def takes(self, media_type: str) -> bool:
        return self._usual.takes(media_type)

    async def prepare(self) -> None:
        await self._usual.prepare()

    async def complete(self, request: ModelRequest, pieces: Pieces | None) -> ModelReply:
        if self._usual is self._lean and not self._is_beyond_lean(request):
            try:
                return await self._lean.complete(request, pieces)
            except AgentError:
                if not self._is_beyond_lean(request):  # as the refusal may just have shown
                    raise
        await self._litellm.prepare()
        self._litellm.terms.rules |= self._lean.terms.rules & {Rule.TOOLS_THROUGH_RESPONSES}
        return await self._litellm.complete(request, pieces)

    def _is_beyond_lean(self, request: ModelRequest) -> bool:
        target, params = self._lean.target, request.params
        if not (self._is_direct or params.keys() <= self._plain_params):
            return True
        if "tools" in params and target.provider == "openai":  # its own need the Responses API
            return True
        if not request.tools:
            return False
        return Rule.TOOLS_THROUGH_RESPONSES in self._lean.terms.rules or (
            target.provider == "openai"
            and needs_responses_api(target.model, params.get("reasoning_effort"))
        )
