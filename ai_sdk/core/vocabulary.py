"""Finds the words of `vocabulary.toml` in a text."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path

ANY_LANGUAGE = ""
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_UNSPACED_LANGUAGES = "zh ja ko en"  # these scripts share characters, and borrow English words
_LETTER = r"[a-z\u00df-\u024f\u0400-\u04ff]"
_COMMON_SHARE = 0.12
_SAMPLE = 600  # characters


@cache
def tables() -> dict[str, dict[str, str]]:
    lists = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    for table in (table for table in lists.values() if "verbs" in table):
        stems = table.pop("verbs").split(", ")
        for name in ("do", "done"):
            table[name] = ", ".join(table[name].replace("{}", stem) for stem in stems)
    english = lists["en"]
    verbs = f"{english['do']}, {english['writes']}, {lists['names']['writes']}".split(", ")
    english["done"] += "".join(f", {past}" for verb in verbs for past in _past_forms(verb))
    return lists


def _past_forms(verb: str) -> list[str]:
    """Return a verb's regular past forms, such as "canceled" and "cancelled"."""
    root = re.sub("(?<=[^aeou])y$", "i", verb).removesuffix("e")
    return [f"{root}ed", f"{root}{root[-1]}ed"]


def fold(text: str) -> str:
    """A text in the form that the patterns match."""
    return text.lower().replace("\u2019", "'")


def words_in(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def name_words(name: str) -> str:
    """A name in any style, such as `sendEmail` or `mail.send_one`, as folded words."""
    return " ".join(words_in(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def language_of(text: str) -> str:
    """The text's language, by its script or its function words; `ANY_LANGUAGE` if none fits."""
    if _UNSPACED.search(text, 0, _SAMPLE):
        return _UNSPACED_LANGUAGES
    words = words_in(text[:_SAMPLE])
    counts = {code: sum(map(common.__contains__, words)) for code, common in _common().items()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > _COMMON_SHARE * len(words) else ANY_LANGUAGE


@cache
def common_words() -> frozenset[str]:
    return frozenset().union(*_common().values())


@cache
def pattern(*lists: str, language: str = ANY_LANGUAGE) -> re.Pattern[str]:
    """Matches a phrase of these lists in a folded text."""
    chosen = [tables()[code] for code in language.split()] or list(tables().values())
    entries = (table[name] for table in chosen for name in lists if name in table)
    return _compile([phrase for entry in entries for phrase in entry.split(", ")])


def has(name: str, folded: str, language: str = ANY_LANGUAGE) -> bool:
    return pattern(name, language=language).search(folded) is not None


@cache
def places(name: str) -> dict[str, int]:
    """The words of an ordered list, such as the months, each with its place from 0."""
    return {
        word: place
        for table in tables().values()
        if name in table
        for place, words in enumerate(table[name].split(", "))
        for word in words.split("/")
    }


def places_in(name: str, folded: str) -> set[int]:
    """The places of an ordered list whose words the text has."""
    by_place = _by_place(name, language_of(folded))
    return {place for place, words in enumerate(by_place) if words.search(folded)}


@cache
def _by_place(name: str, language: str) -> list[re.Pattern[str]]:
    chosen = [tables()[code] for code in language.split()] or list(tables().values())
    lists = [table[name].split(", ") for table in chosen if name in table]
    return [_compile("/".join(words).split("/")) for words in zip(*lists, strict=True)]


@cache
def _common() -> dict[str, frozenset[str]]:
    lists = {code: table["common"] for code, table in tables().items() if "common" in table}
    return {code: frozenset(words.split(", ")) for code, words in lists.items()}


def _compile(phrases: list[str]) -> re.Pattern[str]:
    longest_first = sorted(dict.fromkeys(phrases), key=len, reverse=True)
    unspaced = [phrase for phrase in longest_first if _UNSPACED.search(phrase)]
    spaced = "|".join(re.escape(phrase) for phrase in longest_first if phrase not in unspaced)
    spaced = re.sub(r"\\ not\b", "(?: not|n't)", spaced)
    spaced = re.sub(r"(?<![^|])not\b", r"(?:not|\\w{1,8}n't)", spaced)
    spaced = spaced.replace(r"\*", r"\w{0,20}").replace(r"\?", r"\w") or "(?!)"
    return re.compile("|".join([rf"(?<!{_LETTER})(?:{spaced})(?!{_LETTER})", *unspaced]))


@lru_cache(maxsize=1024)
def kinds_of_action(words: str) -> frozenset[str]:
    """Return the kinds of action that a verb or a tool's name speaks of: `send` for "emailed"."""
    folded = name_words(words)
    return frozenset(kind for kind in tables()["actions"] if has(kind, folded))
