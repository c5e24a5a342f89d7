"""What a provider takes in a request: first by the table, then as its refusals teach."""

import re
from dataclasses import dataclass, field

from ai_sdk.core.model import TOOLS_UNSUPPORTED, ModelRequest
from ai_sdk.llm.failures import ProviderError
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
    "temperature": r"temperature",
    "stop": r"\bstop(?:_?sequences)?\b",
    "response_format": (
        r"response.?(?:format|schema)|json.?(?:schema|mode)|grammar|output_(?:format|config)"
    ),
    "stream_options": r"stream_options|include_usage",
}
_REASON_CHARACTERS = 500  # after these, a refusal may quote the whole request
# Older Claude models think in all of a turn or in none, and a made-up call has no thinking.
_THINKING_EXPECTED = r"must start with a thinking block|expected .?thinking.? or"
_THINKING_OPTIONS = {"thinking", "reasoning_effort"}


@dataclass(frozen=True)
class Target:
    """A model as its provider knows it. `facts` is its entry in litellm's table, if it has one."""

    provider: str | None
    model: str
    facts: Json


@dataclass
class Offer:
    """One request, with the rules that it obeys and all that it has had to go without."""

    request: ModelRequest
    is_streamed: bool
    rules: frozenset[Rule]
    has_answer_format: bool
    has_earlier_thinking: bool = True
    left_out: set[str] = field(default_factory=set)


class Terms:
    def __init__(self, target: Target) -> None:
        self.rules = rules_for(target.provider, target.model)
        self._target = target
        provider = PROVIDERS.get(target.provider or "")
        self._takes_schemas = provider is None or provider.takes_schemas
        is_listed_without = target.facts and not target.facts.get("supports_response_schema")
        self._takes_answer_format = self._takes_schemas and not is_listed_without
        self._refused: set[str] = set()
        self._last_format: tuple[Json | None, Json | None] = None, None

    def offer(self, request: ModelRequest, is_streamed: bool) -> Offer:
        return Offer(request, is_streamed, self.rules, self._takes_answer_format)

    def options(self, offer: Offer) -> Json:
        """All of a request but its model, its messages and our tools."""
        request, target = offer.request, self._target
        options: Json = {}
        if request.temperature is not None:
            options["temperature"] = request.temperature
        if form := self._response_format(offer):
            options["response_format"] = form
        if target.provider == "openrouter" and "claude" in target.model:
            options["cache_control"] = {"type": "ephemeral"}
        options |= request.params
        if "tools" in (extra := options.get("extra_body") or {}):  # they must not replace ours
            options["extra_body"] = extra = dict(extra)
            options["tools"] = [*options.get("tools", ()), *extra.pop("tools")]
        if request.stop:
            options["stop"] = stop_strings(request)
        if not (request.tools or options.get("tools")):  # providers refuse these on their own
            options.pop("tool_choice", None)
            options.pop("parallel_tool_calls", None)
        if "max_tokens" in options and Rule.MAX_COMPLETION_TOKENS in offer.rules:
            options.setdefault("max_completion_tokens", options.pop("max_tokens"))
        options.pop("stream", None)
        if offer.is_streamed:
            options |= {"stream": True, "stream_options": {"include_usage": True}}
        known = refused_options(target.model, target.facts, options.get("reasoning_effort"))
        for name in known | self._refused | offer.left_out:
            options.pop(name, None)
        return options

    def concede(self, offer: Offer, sent: set[str], refusal: ProviderError) -> bool:
        """Change the offer to meet a refusal of the options `sent`. False if nothing would."""
        words, is_bad_request = refusal.words, refusal.code == "bad_request"
        if not (is_bad_request or refusal.code in ("provider", TOOLS_UNSUPPORTED)):
            return False
        if offer.has_earlier_thinking and re.search(Rule.THINKING_BOUND_TO_PREFIX, words):
            offer.has_earlier_thinking = False
            return self._learn(offer, Rule.THINKING_BOUND_TO_PREFIX)
        if sent & _THINKING_OPTIONS and re.search(_THINKING_EXPECTED, words):
            offer.left_out |= _THINKING_OPTIONS
            return True
        if rule := broken_rule(words, offer.rules):
            return self._learn(offer, rule)
        reason = words[:_REASON_CHARACTERS]
        named = {name for name in sent & set(_DISPENSABLE) if re.search(_DISPENSABLE[name], reason)}
        may_be_the_format = "response_format" in named or (is_bad_request and not named)
        if may_be_the_format and self._answer_format(offer):
            offer.has_answer_format = False
            return True
        if is_bad_request:
            self._refused |= named
        return is_bad_request and bool(named)

    def accept(self, offer: Offer) -> None:
        """Only a reply shows that it was the answer's format that the provider refused."""
        self._takes_answer_format &= offer.has_answer_format

    def _learn(self, offer: Offer, rule: Rule) -> bool:
        self.rules = offer.rules = self.rules | {rule}
        return True

    def _response_format(self, offer: Offer) -> Json | None:
        if (schema := offer.request.json_schema) and self._takes_schemas:
            return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        return self._answer_format(offer)

    def _answer_format(self, offer: Offer) -> Json | None:
        request, model = offer.request, self._target.model
        schema = request.output_schema
        if not (schema and offer.has_answer_format) or "response_format" in request.params:
            return None
        if (request.tools or "tools" in request.params) and not SCHEMA_WITH_TOOLS.search(model):
            return None
        known, form = self._last_format
        if known is not schema:
            self._last_format = schema, (form := answer_format(schema))
        if form and "claude" in model:  # otherwise litellm would stand in for it with a forced tool
            is_native = self._target.facts.get("supports_native_structured_output")
            return form if is_native and form["json_schema"]["strict"] else None
        return form


def stop_strings(request: ModelRequest) -> list[str]:
    """The protocol's and the user's own."""
    own = request.params.get("stop") or ()
    return list(dict.fromkeys([*request.stop, *([own] if isinstance(own, str) else own)]))
