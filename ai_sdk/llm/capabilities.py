"""What a provider takes in a request: first by the tables, and then as its refusals teach."""

import re
from dataclasses import dataclass, field

from ai_sdk.core.model import TOOLS_UNSUPPORTED, ModelRequest
from ai_sdk.llm import providers
from ai_sdk.llm.apis.base import Api
from ai_sdk.llm.apis.chat import CHAT
from ai_sdk.llm.apis.messages import MESSAGES
from ai_sdk.llm.apis.responses import RESPONSES
from ai_sdk.llm.failures import ProviderError
from ai_sdk.llm.providers import PROVIDERS, SCHEMA_WITH_TOOLS, Json, Rule
from ai_sdk.llm.schemas import answer_format

# Options that a run can do without, and how a provider that refuses one names it.
_DISPENSABLE = {
    "temperature": r"temperature",
    "top_p": r"top_?p\b",
    "stop": r"\bstop(?:_?sequences)?\b",
    "response_format": (
        r"response.?(?:format|schema)|json.?(?:schema|mode)|grammar|output_(?:format|config)"
        r"|text\.format"
    ),
    "stream_options": r"stream_options|include_usage",
    "include": r"encrypted.content",
}
_NO_FORCING = r"tool.?choice.{0,120}(support|forces|compatible)|support.{0,60}(forced|tool.?choice)"
_THINKING_REFUSED = (
    r"invalid_encrypted_content|encrypted content.{0,120}(verified|decrypted)"
    r"|provided without its required|items are not persisted"
)
# Older Claude models think in all of a turn or in none, and a made-up call has no thinking.
_THINKING_EXPECTED = r"must start with a thinking block|expected .?thinking.? or"
_THINKING_OPTIONS = {"thinking", "reasoning_effort"}
_SEALED_REASONING = "reasoning.encrypted_content"
_ONLY_IN_RESPONSES = {"include", "max_output_tokens", "reasoning", "text", "tools", "truncation"}


@dataclass(frozen=True)
class Target:
    """A model as its provider knows it. `facts` is its entry in litellm's table, if it has one."""

    provider: str | None
    model: str
    facts: Json


@dataclass
class Attempt:
    """One request, with the rules that it obeys and all that it has had to go without.

    It is sent in the first of `apis`. The other is for a server that turns out to lack that one.
    """

    request: ModelRequest
    is_streamed: bool
    apis: list[Api]
    rules: frozenset[Rule]
    has_answer_format: bool
    has_earlier_thinking: bool = True
    left_out: set[str] = field(default_factory=set)
    refused_apis: list[Api] = field(default_factory=list)


class Capabilities:
    """Fits requests to one model on one server, and remembers what that server has refused."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._rules = providers.rules_for(target.provider, target.model)
        provider = PROVIDERS.get(target.provider or "")
        self._takes_schemas = provider is None or provider.takes_schemas
        is_listed_without = target.facts and not target.facts.get("supports_response_schema")
        self._takes_answer_format = self._takes_schemas and not is_listed_without
        self._can_force = target.facts.get("supports_forced_tool_use", True)
        self._refused: set[str] = set()
        self._last_format: tuple[Json | None, Json | None] = None, None
        is_openais = target.provider in (None, "azure", "openai")
        has_no_chat = target.facts.get("mode") == "responses" or "responses/" in target.model
        self._api = RESPONSES if is_openais and has_no_chat else None
        self._has_two_apis = is_openais

    def attempt(self, request: ModelRequest, is_streamed: bool, is_claude: bool) -> Attempt:
        apis = [MESSAGES] if is_claude else self._apis(request)
        if is_claude:  # only a stream has the pings that show a long thought to be under way
            is_streamed = True
        elif self._target.provider in ("gemini", "vertex_ai") and "tools" in request.params:
            is_streamed = False  # in a stream, litellm loses what Gemini's own tools found
        return Attempt(request, is_streamed, apis, self._rules, self._takes_answer_format)

    def _apis(self, request: ModelRequest) -> list[Api]:
        target, params = self._target, request.params
        if self._api:
            return [self._api]
        is_current = providers.needs_responses_api(target.model, params.get("reasoning_effort"))
        has_its_params = not _ONLY_IN_RESPONSES.isdisjoint(params)
        if not (self._has_two_apis and (is_current or (has_its_params and target.provider))):
            return [CHAT]
        return [RESPONSES, CHAT] if request.tools or has_its_params else [CHAT, RESPONSES]

    def options(self, attempt: Attempt) -> Json:
        """Return all of a request but its model, its messages and our tools."""
        request, target = attempt.request, self._target
        options: Json = {}
        if request.temperature is not None:
            options["temperature"] = request.temperature
        if form := self._response_format(attempt):
            options["response_format"] = form
        if target.provider == "openrouter" and "claude" in target.model:
            options["cache_control"] = {"type": "ephemeral"}
        if attempt.apis[0] is MESSAGES:  # it demands a limit
            unlisted = 32_000 if "claude" in target.model else 4096
            options["max_tokens"] = target.facts.get("max_output_tokens", unlisted)
        options |= request.params
        if "tools" in (extra := options.get("extra_body") or {}):  # they must not replace ours
            options["extra_body"] = extra = dict(extra)
            options["tools"] = [*options.get("tools", ()), *extra.pop("tools")]
        if request.stop:
            options["stop"] = stop_strings(request)
        if not (request.tools or options.get("tools")):  # providers refuse these on their own
            options.pop("tool_choice", None)
            options.pop("parallel_tool_calls", None)
        if not self._can_force and _forces_a_call(options):
            options["tool_choice"] = "auto"
        if "max_tokens" in options and Rule.MAX_COMPLETION_TOKENS in attempt.rules:
            options.setdefault("max_completion_tokens", options.pop("max_tokens"))
        may_reason = not target.facts or target.facts.get("supports_reasoning")
        if attempt.apis[0] is RESPONSES and may_reason:
            options["include"] = sorted({*options.get("include", ()), _SEALED_REASONING})
        options.pop("stream", None)
        if attempt.is_streamed:
            options |= {"stream": True, "stream_options": {"include_usage": True}}
        effort = options.get("reasoning_effort")
        known = providers.refused_options(target.model, target.facts, effort)
        for name in known | self._refused | attempt.left_out:
            options.pop(name, None)
        return options

    def adapt(self, attempt: Attempt, sent: Json, refusal: ProviderError) -> bool:
        """Change the attempt to meet a refusal of the options `sent`. False if nothing would."""
        words, is_bad_request = refusal.words, refusal.code == "bad_request"
        if _forces_a_call(sent) and re.search(_NO_FORCING, refusal.reason):
            self._can_force = False
            return True
        if attempt.has_earlier_thinking and re.search(_THINKING_REFUSED, words):
            attempt.has_earlier_thinking = False
            return True
        if self._change_api(attempt, refusal):
            return True
        if not (is_bad_request or refusal.code in ("provider", TOOLS_UNSUPPORTED)):
            return False
        if attempt.has_earlier_thinking and re.search(Rule.THINKING_BOUND_TO_PREFIX, words):
            attempt.has_earlier_thinking = False
            return self._learn(attempt, Rule.THINKING_BOUND_TO_PREFIX)
        if sent.keys() & _THINKING_OPTIONS and re.search(_THINKING_EXPECTED, words):
            attempt.left_out |= _THINKING_OPTIONS
            return True
        if rule := providers.broken_rule(words, attempt.rules):
            return self._learn(attempt, rule)
        dispensable = sent.keys() & _DISPENSABLE.keys()
        named = {name for name in dispensable if re.search(_DISPENSABLE[name], refusal.reason)}
        may_be_the_format = "response_format" in named or (is_bad_request and not named)
        if may_be_the_format and self._answer_format(attempt):
            attempt.has_answer_format = False
            return True
        if is_bad_request:
            self._refused |= named
        return is_bad_request and bool(named)

    def confirm(self, attempt: Attempt) -> None:
        """Keep the guesses that only a reply can bear out."""
        self._takes_answer_format &= attempt.has_answer_format
        if attempt.refused_apis:
            self._api = attempt.apis[0]

    def _change_api(self, attempt: Attempt, refusal: ProviderError) -> bool:
        used, *others = attempt.apis
        is_missing = refusal.metadata["status"] in (404, 405, 501)
        if used is CHAT and "v1/responses" in refusal.reason:
            others = [] if RESPONSES in attempt.refused_apis else [RESPONSES]
        elif not is_missing or "model_not_found" in refusal.words:
            return False
        if others:
            attempt.apis = others
            attempt.refused_apis.append(used)
        return bool(others)

    def _learn(self, attempt: Attempt, rule: Rule) -> bool:
        self._rules = attempt.rules = self._rules | {rule}
        return True

    def _response_format(self, attempt: Attempt) -> Json | None:
        if (schema := attempt.request.json_schema) and self._takes_schemas:
            if attempt.apis[0] is MESSAGES:
                return self._for_claude(answer_format(schema))
            return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        return self._answer_format(attempt)

    def _answer_format(self, attempt: Attempt) -> Json | None:
        request, model = attempt.request, self._target.model
        schema = request.output_schema
        if not (schema and attempt.has_answer_format) or "response_format" in request.params:
            return None
        if (request.tools or "tools" in request.params) and not SCHEMA_WITH_TOOLS.search(model):
            return None
        known, form = self._last_format
        if known is not schema:
            self._last_format = schema, (form := answer_format(schema))
        return self._for_claude(form) if "claude" in model else form

    def _for_claude(self, form: Json | None) -> Json | None:
        """Claude takes only a strict schema. For any other, litellm would force a made-up tool."""
        is_native = self._target.facts.get("supports_native_structured_output")
        return form if is_native and form and form["json_schema"]["strict"] else None


def _forces_a_call(options: Json) -> bool:
    return options.get("tool_choice", "auto") not in ("auto", "none", {"type": "none"})


def stop_strings(request: ModelRequest) -> list[str]:
    """Return the protocol's stop strings and the user's own."""
    own = request.params.get("stop") or ()
    return list(dict.fromkeys([*request.stop, *([own] if isinstance(own, str) else own)]))
