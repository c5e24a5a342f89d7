"""What the lean client and litellm share: making a request that the provider takes."""

import functools
from abc import abstractmethod
from dataclasses import replace

from ai_sdk.core.model import TOOLS_UNSUPPORTED, ModelReply, ModelRequest
from ai_sdk.llm import catalog
from ai_sdk.llm.backend import Backend
from ai_sdk.llm.encoding import PREFIX, STARTS_AFRESH, Encoded, Encoder
from ai_sdk.llm.failures import CONTENT_REFUSED, ProviderError
from ai_sdk.llm.model import Model
from ai_sdk.llm.pieces import Pieces
from ai_sdk.llm.providers import Rule
from ai_sdk.llm.terms import Offer, Target, Terms
from ai_sdk.llm.wire import Json


class ChatBackend(Backend):
    uses_network = True
    has_responses_api = False

    def __init__(self, model: Model, name: str) -> None:
        self.name = name
        self._model = model
        self._encoders: dict[frozenset[Rule], Encoder] = {}
        self._refuses_tools = False

    @property
    @abstractmethod
    def target(self) -> Target: ...

    @abstractmethod
    async def _send(
        self, encoded: Encoded, options: Json, pieces: Pieces | None, origin: Json
    ) -> ModelReply:
        """One HTTP request. `origin` goes into the reply's `provider_fields`."""

    @functools.cached_property
    def terms(self) -> Terms:
        return Terms(self.target)

    @property
    def context_window(self) -> int | None:
        return self._model.context_window or self.target.facts.get("max_input_tokens")

    @property
    def prices(self) -> tuple[float, float] | None:
        return self._model.prices or catalog.listed_prices(self.target.facts)

    @property
    def supports_tools(self) -> bool:
        is_listed_without = self.target.facts.get("supports_function_calling") is False
        return not (self._refuses_tools or is_listed_without)

    def takes(self, media_type: str) -> bool:
        return catalog.takes(self.target.facts, media_type)

    async def complete(self, request: ModelRequest, pieces: Pieces | None) -> ModelReply:
        terms = self.terms
        offer = terms.offer(request, pieces is not None)
        while True:
            options = terms.options(offer)
            sent = set(options)
            try:
                reply = await self._make(offer, options, pieces)
            except ProviderError as refusal:
                if refusal.code == CONTENT_REFUSED:
                    return ModelReply(refusal.message, stop_reason="refusal")
                if (pieces and pieces.has_text) or not terms.concede(offer, sent, refusal):
                    self._refuses_tools |= refusal.code == TOOLS_UNSUPPORTED and bool(request.tools)
                    raise
                if Rule.TOOLS_THROUGH_RESPONSES in offer.rules and not self.has_responses_api:
                    raise
            else:
                terms.accept(offer)
                return reply

    async def _make(self, offer: Offer, options: Json, pieces: Pieces | None) -> ModelReply:
        request, afresh = offer.request, not offer.has_earlier_thinking
        if offer.rules not in self._encoders:
            self._encoders[offer.rules] = Encoder(self.name, offer.rules, self.check_attachments)
        encoded = self._encoders[offer.rules].encode(
            request.messages, request.tools, options.pop("tools", ()), afresh=afresh
        )
        origin: Json = {"model": self.name}
        if encoded.checksum is not None:
            origin[PREFIX] = encoded.checksum
        reply = await self._send(encoded, options, pieces, origin)
        if afresh:
            fields = {**(reply.provider_fields or origin), STARTS_AFRESH: True}
            return replace(reply, provider_fields=fields)
        return reply
