"""Ranks passages by meaning and by words together. One with the query's exact code comes first."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping

import numpy as np

from ai_sdk.memory.embedding import Embedder, Vectors
from ai_sdk.toolkits.knowledge.documents import Passage
from ai_sdk.toolkits.knowledge.index import Document
from ai_sdk.tools.search import UNSPACED, words_of

_WORDS_WEIGHT = 0.5  # of having all the query's words, beside a similarity of up to 1
_UNRELATED = 0.1  # low, as a missed passage costs more than a needless one
_MAX_WORDS = 32
_MAX_CODES = 8
# Such as ERR-4012, 0x80070005, v2.4.1 and MAX_RETRIES. A plain number is only a word.
_TOKEN = re.compile(r"[A-Za-z0-9]++(?:[-_./:#][A-Za-z0-9]++)*+")
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?!\d+[-.]?[a-z]+$).{3,80}|\w+_\w+|\d+(?:\.\d+){2,}")
_DASHES = dict.fromkeys(range(0x2010, 0x2016), "-") | {0x2212: "-", 0xAD: ""}


class Shelf:
    """All passages at one moment, ready to search. It never changes."""

    def __init__(
        self, documents: Mapping[str, Document], embedder: Embedder, unread: dict[str, str]
    ) -> None:
        self.embedder, self.unread = embedder, unread
        self.passages = [(name, p) for name, file in documents.items() for p in file.passages]
        self.texts = [_plain(passage.searched).casefold() for _, passage in self.passages]
        parts = [vectors for file in documents.values() for vectors in file.vectors]
        self.vectors = np.concatenate([embedder.fingerprint[:0], *parts])
        self.starts = np.cumsum([0, *map(len, parts)])[:-1]  # each passage's first vector

    def holders(self, pattern: str, part: str) -> list[int]:
        """The passages that match. Looking for a literal `part` first is many times faster."""
        search = re.compile(pattern).search
        return [n for n, text in enumerate(self.texts) if part in text and search(text)]


def best_passages(query: str, shelf: Shelf, limit: int) -> list[tuple[str, Passage]]:
    vector, words = shelf.embedder([query])[0], _shares_of_words(query, shelf)
    cosines = np.maximum.reduceat(shelf.vectors @ vector, shelf.starts)
    similarities = shelf.embedder.similarities(shelf.vectors, vector)
    # A similarity is comparable between embedders, but 0 for all that is only faintly related.
    meaning = np.maximum(np.maximum.reduceat(similarities, shelf.starts), cosines / 100)
    scores = (meaning + _WORDS_WEIGHT * words) * (np.maximum(cosines, words) >= _UNRELATED)
    for _, holders in _codes(query, shelf):
        scores[holders] += 2  # above any passage without it
    best: dict[str, tuple[str, Passage]] = {}
    for number in np.argsort(-scores, kind="stable")[: limit * 20]:
        if scores[number] and len(best) < limit:
            best.setdefault(shelf.texts[number], shelf.passages[number])  # copies count once
    return list(best.values())


def absent_codes(query: str, shelf: Shelf) -> list[str]:
    """A passage about ERR-4021 is near to ERR-4012, and must not be taken for it."""
    return [code for code, holders in _codes(query, shelf) if not holders]


def _shares_of_words(query: str, shelf: Shelf) -> Vectors:
    """How much of the query each passage has, where a rare word counts for more."""
    shares, total = np.zeros(len(shelf.texts), np.float32), 1e-9
    for word in [*dict.fromkeys(words_of(_plain(query).casefold()))][:_MAX_WORDS]:
        if re.match(f"[{UNSPACED}]", word):
            holders = shelf.holders("", word)
        elif word.isalpha() and len(word) > 3:  # with any ending
            stem = word[: max(len(word) - 2, 4)]
            holders = shelf.holders(rf"{stem}(?<![a-z]{stem})", stem)
        else:
            holders = shelf.holders(rf"{word}(?<![a-z0-9]{word})(?![a-z0-9])", word)
        rarity = math.log((len(shares) + 1) / (len(holders) + 0.5))
        shares[holders] += rarity
        total += rarity
    return shares / np.float32(total)


def _codes(query: str, shelf: Shelf) -> Iterator[tuple[str, list[int]]]:
    """Each code in the query and the passages that have it, however its parts are joined."""
    codes = dict.fromkeys(filter(_CODE.fullmatch, _TOKEN.findall(_plain(query))))
    for code in [*codes][:_MAX_CODES]:
        parts = re.findall(r"[a-z]+|\d+", code.lower())
        pattern = parts[0]
        for before, part in itertools.pairwise(parts):
            may_touch = before.isdigit() != part.isdigit()
            pattern += rf"\\?[-_./:#\s]{{{0 if may_touch else 1},2}}{part}"
        whole = rf"(?<![a-z0-9]){pattern}(?![a-z0-9]|\.\d)"
        yield code, shelf.holders(whole, max(reversed(parts), key=len))


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_DASHES)
