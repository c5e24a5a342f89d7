"""Which of the values in an answer or a call have no support in the evidence."""

import re
from collections.abc import Iterator
from typing import Any

from ai_sdk.reflection.arithmetic import follows_from
from ai_sdk.reflection.evidence import Evidence
from ai_sdk.reflection.values import Value, values_in

_MAX_CHECKED = 300  # values in one answer or call
_COUNTABLE = 12  # up to here a number is usually a count, which no observation spells out
_BRIEF = 80  # characters of an answer that is little more than its value
_RECENT_SOURCES = 3
_NOT_CLAIMS = re.compile(
    r"```(?!json\b)[a-z+#]{1,12}\n[^`]*```"  # code that the model wrote
    r"|^[ \t#*]{0,12}\d{1,3}[.)] "  # the numbers of a list
    r"|\b(?:24|48|72)[ -]hours?\b|\b24/7\b"
    r"|\b(?i:utf-?\d\d?|sha-?(?:1|256|512)|md5|base64|mp[34]|ipv[46]|html5|oauth2|python[23]|x86"
    r"|2fa|b2[bc]|co2|h2o|covid-19|iso[ -]8601)\b",  # words that only look like codes
    re.M,
)
# Arguments that steer a tool are the model's to choose.
_SETTING = re.compile(
    r"limit|max|min|timeout|line|page|offset|top|size|depth|width|height|count|^[kn]$|^num", re.I
)


def unsupported_in_answer(answer: str, evidence: Evidence) -> list[Value]:
    text = _NOT_CLAIMS.sub(" ", answer)
    counts_too = len(text) <= _BRIEF
    claims = [it for it in values_in(text) if _is_specific(it, evidence, counts_too)]
    return _unsupported(claims[:_MAX_CHECKED], evidence)


def unsupported_in_arguments(arguments: dict[str, Any], evidence: Evidence) -> list[Value]:
    """Only arguments that are one value each: a query, a message or code is the model's own."""
    claims = []
    for text in _leaves(arguments):
        found = list(values_in(text)) if len(text) <= _BRIEF else []
        if len(found) == 1 and found[0].kind != "date" and _is_specific(found[0], evidence, False):
            claims.append(found[0])
    return _unsupported(claims[:_MAX_CHECKED], evidence)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            if not (isinstance(item, int | float) and _SETTING.search(name)):
                yield from _leaves(item)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    else:
        yield str(value)


def _is_specific(value: Value, evidence: Evidence, counts_too: bool) -> bool:
    match value.kind:
        case "word":
            is_capitals = len(value.text) >= 5 and value.text.isalpha() and value.text.isupper()
            return is_capitals and evidence.has_code_like(value.text)
        case "code":
            return len(value.text) > 2 or (counts_too and evidence.has_code_like(value.text))
        case "number":
            number = value.numbers[0]
            return counts_too or number > _COUNTABLE or not number.is_integer()
        case "amount":
            return value.numbers[0] > 0
    return True


def _unsupported(claims: list[Value], evidence: Evidence) -> list[Value]:
    supported: dict[str, bool] = {}
    stated: list[float] = []  # the numbers so far that stand, as operands for a later total
    for claim in claims:
        supported.setdefault(claim.text, False)
        supported[claim.text] = supported[claim.text] or evidence.has(claim)
    given = [it.numbers[0] for it in claims if it.numbers and supported[it.text]]
    for claim in claims:
        if claim.numbers and not supported[claim.text]:
            supported[claim.text] = _is_worked_out(claim, stated[-6:], given, evidence)
        if claim.numbers and supported[claim.text]:
            stated.append(claim.numbers[0])
    return list({it.text: it for it in claims if not supported[it.text]}.values())


def _is_worked_out(
    claim: Value, stated: list[float], given: list[float], evidence: Evidence
) -> bool:
    """Whether it comes from counting what was lately seen, or from arithmetic on it."""
    seen = evidence.latest(_RECENT_SOURCES)
    counts = {evidence.observations, *(n for it in (evidence.task, *seen) for n in it.counts)}
    number, listed = claim.numbers[0], max(counts)
    if claim.kind == "number" and number.is_integer() and evidence.observations:
        is_span = any(number in it.spans for it in (evidence.task, *seen))
        if number in counts or number <= min(listed, _COUNTABLE) or is_span:
            return True
    together = [number for source in (evidence.task, *seen) for number in source.numbers]
    with_rules = together + evidence.system.numbers  # such as a fee or a rate
    pools = stated, given, *(source.numbers for source in seen), together, with_rules
    return any(follows_from(claim, pool, listed) for pool in pools)
