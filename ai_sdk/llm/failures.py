"""Turns what a provider says into an error that tells the loop, or the user, what to do."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from ai_sdk.core.errors import AgentError
from ai_sdk.core.model import CONTEXT_OVERFLOW, TOOLS_UNSUPPORTED
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.text import as_json, printable

CONTENT_REFUSED = "content_refused"

# Left uncompiled: that would cost each start some milliseconds, and most runs meet no failure.
_QUOTA = (
    r"insufficient[_ ](?:quota|balance|credits|funds)|credit balance is too low"
    r"|billing_hard_limit|billing_not_active|exceeded your current quota(?!.*retry ?(?:in|delay))"
    r"|budget has been exceeded|specified api usage limits"
)
_BAD_KEY = r"api[_ ]key[_ ](?:not valid|invalid|expired)|invalid[_ ]api[_ ]key"
_OVERFLOW = (
    r"context[_ ](?:length|window|size|limit)|contextwindowexceeded|maximum model length"
    r"|(?:prompt|input|request) (?:is )?too (?:long|large)|input token count.{0,40}exceeds"
    r"|too many (?:input )?tokens|reduce the length of|max_new_tokens` must be <="
    r"|maximum prompt length|longer than the model|exceeds? the (?:model's )?token limit"
    r"|exceeded model token limit|prompt exceeds max(?:imum)? length|range of input length"
    r"|maximum allowed input length"
    r"|^(?!.*\b(?:tools|images?|files?|max_\w*tokens)\b).*exceeds the limit of"
)
_WINDOW = (
    r"(?:maximum (?:context|prompt|model) length (?:is|of)|context length (?:is|of) only"
    r"|context (?:size|length) \(|\bn_ctx\W+|tokens > |tokens allowed \(?"
    r"|\(tpm\): limit|model token limit:|input length should be \[1,|allowed input length of"
    r"|exceeds the limit of) ?(\d{3,8})"
)
_NO_TOOLS = (
    r"(?:not|n't) support(?:ed)?:? (?:parameters: \[[^\]]*)?\W?(?:tool|function)"
    r"|\b(?:tools?|function[_ ]call(?:ing|s)?)(?:[_ ](?:use|calling|calls))?\W{0,2} (?:is |are )?"
    r"(?:currently )?(?:not (?:supported|enabled)|unsupported)|enable-auto-tool-choice"
    r"|tools param requires|no endpoints found that support tool"
    r"|(?:unsupported|unknown|unrecognized)[\w ]{0,30}:? \W?tools\b(?![.\[])"
)
_NO_ATTACHMENTS = (
    r"image_url is only supported|not (?:a )?multimodal|not support (?:image|vision|multimodal)"
    r"|image input is not supported|support image input|missing data required for image"
)
_UNKNOWN_MODEL = (
    r"model_not_found|(?:unknown|invalid|no such) model|not a valid model"
    r"|\bmodels?\b.{0,120}(?:not found|not exist)|not_found_error"
)
_POLICY = r"content_filter|_policy_violation|bio_policy|content management policy|usage polic"
_TEXT = r'": ?"((?:[^"\\]|\\.)+)'
_MESSAGE = r'"(?:message|error|detail)' + _TEXT
_CAUSE = r'"raw' + _TEXT  # OpenRouter's own message is "Provider returned error"
_UNIT = r"(ms|milli|s|m|h)(?:in|inute|our|ec|s?econd)?s?(?![a-z])"
_DURATION = rf"(\d{{1,6}}(?:\.\d+)?) ?{_UNIT}[ ,]*(?:and )?"
_WAIT = rf"(?:retry|try again|wait|reset)[a-z\W_]{{1,20}}?((?:{_DURATION})+)"
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


class ProviderError(AgentError):
    """A provider's refusal. `words` are all that it said, in lower case.

    `reason` is only their beginning, because the rest may quote the whole request.
    """

    def __init__(self, message: str, words: str = "", **details: Any) -> None:
        super().__init__(message, **details)
        self.words, self.reason = words, words[:500]


@dataclass(frozen=True)
class Endpoint:
    """Who was called, as errors name it."""

    model: str
    place: str
    keys: tuple[str | None, ...] = field(repr=False)
    key_variable: str

    @classmethod
    def at(cls, model: str, address: str, key: str | None, key_variable: str) -> Self:
        """An address is named without its password and query, which may hold keys."""
        url = urlsplit(address)
        place = url._replace(netloc=url.netloc.rpartition("@")[2], query="", fragment="").geturl()
        secrets = key, url.password, *(value for _, value in parse_qsl(url.query))
        return cls(model, place.rstrip("/"), secrets, key_variable)

    def refusal(self, status: int, said: str, headers: Mapping[str, str]) -> AgentError:
        """The error for an HTTP status and the provider's own words."""
        text = " ".join(redact_keys(said[:8000], *self.keys).lower().split())
        code, retryable, sentence = self._diagnose(status, text)
        metadata: dict[str, Any] = {"status": status, "model": self.model}
        if retryable and (seconds := _retry_after(headers, text)):
            metadata["retry_after"] = seconds
        if code == CONTEXT_OVERFLOW and (window := re.search(_WINDOW, text)):
            metadata["window"] = int(window[1])
        message = f"{sentence} (HTTP {status}: {self._quote(said) or 'no reason given'})."
        return ProviderError(message, text, code=code, retryable=retryable, metadata=metadata)

    def reported(self, error: Any) -> AgentError:
        """The error for a failure inside a response, which has no status of its own."""
        said = error if isinstance(error, str) else as_json(error)
        if code := re.search(r'"code": ?([45]\d\d)\b', said):
            return self.refusal(int(code[1]), said, {})
        is_ours = re.search(r'"(?:code|type)": ?"\w*(?:invalid_|image|policy)', said)
        return self.refusal(429 if "rate_limit" in said else 400 if is_ours else 500, said, {})

    def unreachable(self, reason: str) -> AgentError:
        return self._passing(
            "connection",
            f"Cannot reach {self.place} for {self.model}: check the address, and that the server "
            f"is running ({self._quote(reason)}).",
        )

    def unreadable(self, reason: str) -> AgentError:
        return self._passing(
            "bad_response",
            f"{self.place} sent no whole reply for {self.model}: check that the address is "
            f"that of its API, or try again ({self._quote(reason)}).",
        )

    def _passing(self, code: str, message: str) -> AgentError:
        return AgentError(message, code=code, retryable=True, metadata={"model": self.model})

    def _diagnose(self, status: int, text: str) -> tuple[str, bool, str]:
        model, place = self.model, self.place
        if status == 402 or re.search(_QUOTA, text):
            return "quota", False, f"The quota for {model} is used up: add credit at {place}"
        if status in (401, 403) or re.search(_BAD_KEY, text):
            advice = f"set {self.key_variable} or pass api_key"
            return "authentication", False, f"{place} wants a valid key for {model}: {advice}"
        if status == 429 and "request too large" not in text:  # that one no wait would mend
            advice = "try again later, or lower max_concurrency"
            return "rate_limit", True, f"{model} is over its rate limit: {advice}"
        if re.search(_NO_TOOLS, text):
            advice = 'use with_protocol("text")'
            return TOOLS_UNSUPPORTED, False, f"{model} makes no native tool calls: {advice}"
        if status == 413 or re.search(_OVERFLOW, text):
            advice = "shorten the task, the prompt or the tools"
            return CONTEXT_OVERFLOW, False, f"The request is too long for {model}: {advice}"
        if re.search(_NO_ATTACHMENTS, text):
            advice = "choose a model that can"
            return "attachments_unsupported", False, f"{model} cannot take attachments: {advice}"
        if status >= 500 or status in (408, 409, 425) or "tool_use_failed" in text:
            return "provider", True, f"{place} failed to run {model}: try again later"
        if re.search(_UNKNOWN_MODEL, text):
            return "unknown_model", False, f"{place} has no model {model}: check the name"
        if status in (404, 405) or status < 400:
            advice = "check the model's name and base_url, which often ends in /v1"
            return "unknown_model", False, f"{place} does not serve {model} there: {advice}"
        if re.search(_POLICY, text):
            return CONTENT_REFUSED, False, f"{place} refused the content"
        return "bad_request", False, f"{place} refused the request for {model}"

    def _quote(self, said: str) -> str:
        text = redact_keys(said[:8000], *self.keys)
        if message := _field(_MESSAGE, text):
            cause = _field(_CAUSE, text)
            text = f"{message} - {_field(_MESSAGE, cause) or cause}" if cause else message
        elif re.search(r"<(?:!doctype|html|body|h1)", text, re.I):
            import html

            heading = re.search(r"<(?:title|h1)>([^<]+)", text, re.I)
            text = html.unescape(heading[1]) if heading else "a web page"
        return printable(" ".join(text.split())[:400]).rstrip(".")


def _field(pattern: str, said: str) -> str:
    """The text of a JSON field. What was said may be cut off, or have other words around it."""
    if not (found := re.search(pattern, said)):
        return ""
    return re.sub(r'\\(["\\n])', lambda escape: " " if escape[1] == "n" else escape[1], found[1])


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    """Return the wait that the headers ask for, or else one in the text, such as `1m2.5s`."""
    from email.utils import parsedate_to_datetime

    value = headers.get("retry-after", "").strip()
    try:
        if milliseconds := headers.get("retry-after-ms"):
            seconds = float(milliseconds) / 1000
        elif value[:1].isalpha():
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        else:
            seconds = float(value)
    except ValueError:
        parts = re.findall(_DURATION, wait[1]) if (wait := re.search(_WAIT, text)) else []
        seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
    return seconds if 0 < seconds < math.inf else None
