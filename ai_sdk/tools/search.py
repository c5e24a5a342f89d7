"""Ranks tools for a query with BM25F over their names, descriptions and arguments."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

from ai_sdk.core.text import stem
from ai_sdk.tools.definition import Tool

_Tool = Tool[..., Any]

_NAME_WEIGHT, _DESCRIPTION_WEIGHT, _ARGUMENT_WEIGHT = 3.0, 1.0, 0.5
_SATURATION, _LENGTH_PENALTY = 1.2, 0.75  # BM25's k1 and b
_STEM_LETTERS = 5
_MAX_QUERY_CHARS = 2000

# Thai, Lao, Myanmar, Khmer, kana and Han put no space between words, and Hangul joins its endings.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = rf"([{UNSPACED}]+)|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0980-\u0dff])+"

_TERMS: WeakKeyDictionary[_Tool, dict[str, float]] = WeakKeyDictionary()


def search_tools(query: str, tools: Iterable[_Tool], limit: int = 5) -> list[_Tool]:
    """The `limit` tools that match the query best, best first, and any others that it names."""
    weights = {tool: _terms_of(tool) for tool in tools}
    lengths = {tool: sum(terms.values()) for tool, terms in weights.items()}
    average = sum(lengths.values()) / max(len(lengths), 1)
    scores = dict.fromkeys(weights, 0.0)
    for term in dict.fromkeys(_terms(query[:_MAX_QUERY_CHARS])):
        holders = [tool for tool, terms in weights.items() if term in terms]
        rarity = math.log(1 + (len(weights) - len(holders) + 0.5) / (len(holders) + 0.5))
        for tool in holders:
            damping = 1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths[tool] / average
            weight = weights[tool][term]
            scores[tool] += rarity * weight / (weight + _SATURATION * damping)
    ranked = sorted(scores, key=lambda tool: (tool.name != query.strip(), -scores[tool]))
    named = {query.strip(), *(name.rstrip(".") for name in re.findall(r"[\w.-]+", query))}
    return [t for n, t in enumerate(ranked) if t.name in named or (n < limit and scores[t])]


def _terms_of(tool: _Tool) -> dict[str, float]:
    if tool not in _TERMS:
        weights: dict[str, float] = defaultdict(float)
        for text, weight in (
            (tool.name, _NAME_WEIGHT),
            (tool.description, _DESCRIPTION_WEIGHT),
            (" ".join(_argument_texts(tool.parameters)), _ARGUMENT_WEIGHT),
        ):
            for term in _terms(text):
                weights[term] += weight
        _TERMS[tool] = weights
    return _TERMS[tool]


def _argument_texts(schema: dict[str, Any]) -> Iterator[str]:
    for name, argument in schema.get("properties", {}).items():
        yield name
        if isinstance(argument, dict):
            yield str(argument.get("description", ""))
            yield from map(str, argument.get("enum", ()))


def words_of(text: str) -> Iterator[str]:
    """Split text into lower-case words or, in a script without spaces, pairs of characters."""
    for word in re.finditer(_WORD, unicodedata.normalize("NFKC", text).casefold()):
        if unspaced := word[1]:
            yield from (unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1)))
        else:
            yield word[0]


def _terms(text: str) -> Iterator[str]:
    """Each word and its root, so that an exact match counts twice."""
    for word in words_of(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)):
        yield from (word, _root(word))


def _root(word: str) -> str:
    """The stem's first letters without accents, which also drops other languages' endings."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    return f"{stem(letters)[:_STEM_LETTERS]}*"
