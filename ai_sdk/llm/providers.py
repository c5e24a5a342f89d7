"""All that differs between providers: where they are, and what they demand of a request."""

import os
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]


class Rule(StrEnum):
    """A demand on requests. Its value matches the refusal of a request that breaks it.

    A gateway can hide who serves a model, so a rule is also learnt from its refusal.
    """

    REASONING_IN_EVERY_TURN = r"missing .?reasoning_content|reasoning_content.{0,40}(missing|back)"
    REASONING_RENAMED = ""  # it is taken back as `reasoning` only
    NO_REASONING = (
        r"reasoning(_content|_details)?\b.{0,80}(unsupported|not (permitted|supported|allowed))"
        r"|(unknown|unrecognized|unsupported|unexpected|extra).{0,120}reasoning(_content|_details)"
    )
    THINKING_BOUND_TO_PREFIX = r"signature.{0,40}thinking|thinking.{0,40}(bound to|be modified)"
    SIGNED_CALLS = r"missing a thought.?signature"
    NO_USER_AFTER_RESULT = r"role 'user' after role 'tool'|roles must alternate"
    NO_SYSTEM_ROLE = r"system role (is )?not supported|developer instruction is not enabled"
    NINE_CHARACTER_IDS = r"tool.call.id.{0,200}length (of )?9\b"
    SHORT_IDS = r"id'?: string too long"
    NO_NULL_CONTENT = r"content.{0,40}(got null|not be null)"
    MAX_COMPLETION_TOKENS = r"use .?max_completion_tokens"


@dataclass(frozen=True)
class Provider:
    """A provider that the lean client reaches, with litellm's names for its variables.

    Attributes:
        params: What litellm passes on unchanged to this provider, beyond `PLAIN_PARAMS`.
        takes_schemas: Whether a reply can be held to a JSON Schema.
        litellm_variables: Settings for this provider that only litellm acts on.
    """

    url: str | None
    key_variables: tuple[str, ...]
    url_variables: tuple[str, ...]
    params: tuple[str, ...] = ()
    takes_schemas: bool = True
    rules: tuple[Rule, ...] = ()
    litellm_variables: tuple[str, ...] = ()


# The beginnings of the parameters that say how to reach a server, not what to ask of a model.
SERVER_PARAMS = ("api_version", "aws_", "azure_", "extra_headers", "headers", "vertex_")
PLAIN_PARAMS = frozenset(
    {"extra_body", "extra_headers", "max_tokens", "stop", "temperature", "tool_choice", "top_p"}
)
_COMMON = (
    "frequency_penalty",
    "parallel_tool_calls",
    "presence_penalty",
    "seed",
    "response_format",
)

PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        params=(
            *_COMMON,
            *("max_completion_tokens", "prompt_cache_key", "store", "user"),
            *("include", "max_output_tokens", "reasoning", "reasoning_effort", "safety_identifier"),
            *("service_tier", "text", "tools", "truncation", "verbosity"),
        ),
    ),
    "anthropic": Provider(
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
        params=("max_completion_tokens", "output_config", "parallel_tool_calls", "top_k", "user"),
        litellm_variables=("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FEDERATION_RULE_ID"),
    ),
    "cerebras": Provider(
        "https://api.cerebras.ai/v1",
        ("CEREBRAS_API_KEY",),
        ("CEREBRAS_API_BASE",),
        params=("reasoning_effort", "response_format", "seed", "user"),
        rules=(Rule.REASONING_RENAMED,),
    ),
    "deepseek": Provider(
        "https://api.deepseek.com/beta",
        ("DEEPSEEK_API_KEY",),
        ("DEEPSEEK_API_BASE",),
        params=_COMMON,
        takes_schemas=False,
        rules=(Rule.REASONING_IN_EVERY_TURN,),
    ),
    "groq": Provider(
        "https://api.groq.com/openai/v1",
        ("GROQ_API_KEY",),
        ("GROQ_API_BASE",),
        params=(*_COMMON, "reasoning_effort"),
        rules=(Rule.REASONING_RENAMED,),
    ),
    "hosted_vllm": Provider(None, ("HOSTED_VLLM_API_KEY",), ("HOSTED_VLLM_API_BASE",), _COMMON),
    "lm_studio": Provider(None, ("LM_STUDIO_API_KEY",), ("LM_STUDIO_API_BASE",), _COMMON),
    "mistral": Provider(
        "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",),
        ("MISTRAL_API_BASE",),
        params=("parallel_tool_calls",),
        rules=(Rule.NO_REASONING, Rule.NO_USER_AFTER_RESULT, Rule.NINE_CHARACTER_IDS),
        litellm_variables=("MISTRAL_AZURE_API_BASE",),
    ),
    "nvidia_nim": Provider(
        "https://integrate.api.nvidia.com/v1", ("NVIDIA_NIM_API_KEY",), ("NVIDIA_NIM_API_BASE",)
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY", "OR_API_KEY"),
        ("OPENROUTER_API_BASE",),
        params=(*_COMMON, "reasoning_effort"),
    ),
    "together_ai": Provider(
        "https://api.together.ai/v1",
        ("TOGETHER_API_KEY", "TOGETHER_AI_API_KEY", "TOGETHERAI_API_KEY", "TOGETHER_AI_TOKEN"),
        ("TOGETHER_AI_API_BASE",),
        params=_COMMON,
    ),
    "xai": Provider("https://api.x.ai/v1", ("XAI_API_KEY",), ("XAI_API_BASE",)),
}

_DOMAINS = {urlsplit(it.url).hostname: name for name, it in PROVIDERS.items() if it.url} | {
    "generativelanguage.googleapis.com": "gemini",
    "openai.azure.com": "azure",
}

_OPENAI_REASONING = r"^(ft:)?(gpt-[5-9]|o\d)"
# What a model demands wherever it is served, by a pattern in its name.
_FAMILIES = {
    r"claude": (Rule.THINKING_BOUND_TO_PREFIX,),
    r"deepseek|kimi": (Rule.REASONING_IN_EVERY_TURN,),
    r"gemma-2": (Rule.NO_SYSTEM_ROLE,),
    r"gemini": (Rule.SIGNED_CALLS,),
    r"(mi[sx]|code|dev|magi|mini|pix)s?tral": (Rule.NO_USER_AFTER_RESULT, Rule.NINE_CHARACTER_IDS),
    r"^(ft:)?(gpt-\d|o\d)": (Rule.SHORT_IDS, Rule.NO_NULL_CONTENT),
    _OPENAI_REASONING: (Rule.MAX_COMPLETION_TOKENS,),
}
# Elsewhere a schema beside tools is refused or, worse, keeps the model from calling any.
SCHEMA_WITH_TOOLS = re.compile(r"^(ft:)?(gpt-\d|o\d)|claude|gemini-[3-9]|grok-[4-9]")


def from_environment(variables: tuple[str, ...]) -> str | None:
    return next(filter(None, map(os.environ.get, variables)), None)


def openai_headers() -> dict[str, str]:
    """Return the headers that say whom OpenAI bills, as its own client reads them."""
    headers = {
        "OpenAI-Organization": from_environment(("OPENAI_ORGANIZATION", "OPENAI_ORG_ID")),
        "OpenAI-Project": os.environ.get("OPENAI_PROJECT_ID"),
    }
    return {name: value for name, value in headers.items() if value}


def rules_for(provider: str | None, model: str) -> frozenset[Rule]:
    rules = set(PROVIDERS[provider].rules if provider in PROVIDERS else ())
    for pattern, demanded in _FAMILIES.items():
        if re.search(pattern, model, re.I):
            rules.update(demanded)
    return frozenset(rules)


def broken_rule(refusal: str, obeyed: frozenset[Rule]) -> Rule | None:
    """The rule that a provider's words point to, of those that the request did not obey."""
    for rule in Rule:
        if rule.value and rule not in obeyed and re.search(rule.value, refusal, re.I):
            return rule
    return None


def provider_at(address: str) -> str | None:
    """The provider whose own server this is."""
    host = f".{urlsplit(address).hostname}"
    return next((name for domain, name in _DOMAINS.items() if host.endswith(f".{domain}")), None)


def refused_options(model: str, facts: Json, effort: object) -> set[str]:
    """OpenAI's reasoning models take no `stop`, and a temperature only while they do not think."""
    if not (facts.get("supports_reasoning") and re.match(_OPENAI_REASONING, model)):
        return set()
    is_thinking = (effort or facts.get("default_reasoning_effort")) != "none"
    return {"stop", "temperature"} if is_thinking else {"stop"}


def needs_responses_api(model: str, effort: object) -> bool:
    """Whether OpenAI lets this model call tools only through its Responses API."""
    if not (version := re.match(r"(?:ft:)?gpt-(\d+)(?:\.(\d+))?", model)):
        return False
    return (int(version[1]), int(version[2] or 0)) >= ((5, 6) if effort is None else (5, 4))
