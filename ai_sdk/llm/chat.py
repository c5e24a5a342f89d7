"""What the lean client and litellm share: a request's options, and learning from refusals."""

import re
from abc import abstractmethod
from dataclasses import dataclass, field

from ai_sdk.core.model import TOOLS_UNSUPPORTED, ModelReply, ModelRequest
from ai_sdk.llm import catalog
from ai_sdk.llm.backend import Backend
from ai_sdk.llm.encoding import PREFIX, STARTS_AFRESH, Encoded, Encoder
from ai_sdk.llm.failures import CONTENT_REFUSED, Refusal
from ai_sdk.llm.model import Model
from ai_sdk.llm.pieces import Pieces
from ai_sdk.llm.providers import (
    PROVIDERS,
    SCHEMA_WITH_TOOLS,
    Rule,
    broken_rule,
    refused_options,
    rules_for,
)
from ai_sdk.llm.schemas import answer_format
from ai_sdk.llm.wire import Json

# Options that a run can do without, and how a provider that refuses one names it.
_DISPENSABLE = {
    "temperature": re.compile(r"temperature"),
    "stop": re.compile(r"\bstop(?:_?sequences)?\b"),
    "response_format": re.compile(
        r"response.?(?:format|schema)|json.?(?:schema|mode)|grammar|output_(?:format|config)"
    ),
    "stream_options": re.compile(r"stream_options|include_usage"),
}
_STALE_THINKING = re.compile(Rule.THINKING_BOUND_TO_PREFIX.value)
# Older Claude models think in all of a turn or in none, and a made-up call has no thinking.
_THINKING_EXPECTED = re.compile(r"must start with a thinking block|expected .?thinking.? or")
_THINKING_OPTIONS = {"thinking", "reasoning_effort"}


@dataclass(frozen=True)
class Target:
    """A model as its provider knows it. `facts` is its entry in litellm's table, if it has one."""

    provider: str | None
    model: str
    facts: Json


@dataclass
class _Concessions:
    """What one request goes without, because the provider refused it."""

    options: set[str] = field(default_factory=set)
    answer_format: bool = False
    earlier_thinking: bool = False


class ChatBackend(Backend):
    def __init__(self, model: Model, name: str) -> None:
        self.name = name
        self._model = model
        self._encoder: Encoder | None = None
        self._refused: set[str] = set()
        self._refuses_tools = self._refuses_answer_format = False

    @property
    @abstractmethod
    def target(self) -> Target: ...

    @abstractmethod
    async def _send(
        self, encoded: Encoded, options: Json, pieces: Pieces | None, origin: Json
    ) -> ModelReply:
        """One HTTP request."""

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

    @property
    def rules(self) -> frozenset[Rule]:
        if self._encoder is None:
            return rules_for(self.target.provider, self.target.model)
        return self._encoder.rules

    def obey(self, *rules: Rule) -> Encoder:
        self._encoder = Encoder(self.name, self.rules.union(rules), self.check_attachments)
        return self._encoder

    async def complete(self, request: ModelRequest, pieces: Pieces | None) -> ModelReply:
        without = _Concessions(answer_format=self._refuses_answer_format)
        while True:
            encoder = self._encoder or self.obey()
            options = self._options(request, pieces is not None, without)
            own_tools, afresh = options.pop("tools", ()), without.earlier_thinking
            encoded = encoder.encode(request.messages, request.tools, own_tools, afresh=afresh)
            origin: Json = {"model": self.name}
            if encoded.checksum is not None:
                origin[PREFIX] = encoded.checksum
            if afresh:
                origin[STARTS_AFRESH] = True
            try:
                reply = await self._send(encoded, dict(options), pieces, origin)
            except Refusal as refusal:
                if refusal.code == CONTENT_REFUSED:
                    return ModelReply(refusal.message, stop_reason="refusal")
                if (pieces and pieces.has_begun) or not self._concede(
                    refusal, request, options, encoder.rules, without
                ):
                    self._refuses_tools |= refusal.code == TOOLS_UNSUPPORTED and bool(request.tools)
                    raise
            else:
                self._refuses_answer_format |= without.answer_format
                return reply

    def _concede(
        self,
        refusal: Refusal,
        request: ModelRequest,
        options: Json,
        obeyed: frozenset[Rule],
        without: _Concessions,
    ) -> bool:
        """Give way to what the provider objects to. False if there is nothing to give."""
        words = refusal.words
        if refusal.code not in ("bad_request", "provider", TOOLS_UNSUPPORTED):
            return False
        if _STALE_THINKING.search(words) and not without.earlier_thinking:
            self.obey(Rule.THINKING_BOUND_TO_PREFIX)
            without.earlier_thinking = True
            return True
        if _THINKING_EXPECTED.search(words) and (on := options.keys() & _THINKING_OPTIONS):
            without.options |= on
            return True
        if rule := broken_rule(words, obeyed):
            self.obey(rule)
            return True
        named = {name for name in options.keys() & _DISPENSABLE if _DISPENSABLE[name].search(words)}
        is_bad = refusal.code == "bad_request"
        is_ours = request.output_schema and "response_format" not in request.params
        if (
            is_ours
            and "response_format" in options
            and ("response_format" in named or (is_bad and not named))
        ):
            without.answer_format = True
            return True
        self._refused |= named if is_bad else set()
        return is_bad and bool(named)

    def _options(self, request: ModelRequest, is_streamed: bool, without: _Concessions) -> Json:
        options: Json = {}
        if request.temperature is not None:
            options["temperature"] = request.temperature
        if request.json_schema and self._takes_schemas:
            schema = {"name": "reply", "schema": request.json_schema}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif not without.answer_format and (form := self._answer_format(request)):
            options["response_format"] = form
        if self.target.provider == "openrouter" and "claude" in self.target.model:
            options["cache_control"] = {"type": "ephemeral"}
        options |= request.params
        if request.stop:
            options["stop"] = stop_strings(request)
        if not (request.tools or options.get("tools")):  # providers refuse these on their own
            options.pop("tool_choice", None)
            options.pop("parallel_tool_calls", None)
        if "max_tokens" in options and Rule.MAX_COMPLETION_TOKENS in self.rules:
            options.setdefault("max_completion_tokens", options.pop("max_tokens"))
        options.pop("stream", None)
        if is_streamed:
            options |= {"stream": True, "stream_options": {"include_usage": True}}
        target, effort = self.target, options.get("reasoning_effort")
        known = refused_options(target.model, target.facts, effort)
        for name in known | self._refused | without.options:
            options.pop(name, None)
        return options

    @property
    def _takes_schemas(self) -> bool:
        provider = PROVIDERS.get(self.target.provider or "")
        return provider is None or provider.takes_schemas

    def _answer_format(self, request: ModelRequest) -> Json | None:
        if not (request.output_schema and self._takes_schemas):
            return None
        model, facts = self.target.model, self.target.facts
        if facts and not facts.get("supports_response_schema"):
            return None
        has_tools = request.tools or request.params.get("tools")
        if has_tools and not SCHEMA_WITH_TOOLS.search(model):
            return None
        form = answer_format(request.output_schema)
        if form and "claude" in model:  # otherwise litellm would stand in for it with a forced tool
            is_native = facts.get("supports_native_structured_output")
            return form if is_native and form["json_schema"]["strict"] else None
        return form


def stop_strings(request: ModelRequest) -> list[str]:
    """The protocol's and the user's own."""
    own = request.params.get("stop") or ()
    return list(dict.fromkeys([*request.stop, *([own] if isinstance(own, str) else own)]))
