"""Tells English from other languages, which need a larger model. In doubt, a text is English."""

import functools
import re
from collections import Counter

from ai_sdk.memory.models import is_english_word

# Frequent words that the other list's languages lack.
_ENGLISH = frozenset(
    """the of to and is are what which who how when where why with for from my your this that it
    please i you can does have has at by about all if be not should would""".split()  # noqa: SIM905
)
_OTHER = frozenset(
    """der die das den dem ein eine einen und ist wie wer von mit für bitte ich mein meine nach
    el la los las un una del de que en es por para con mi al le les des du une est et je pour avec
    il di che della per sono da um uma em qual com meu het een van wat voor och att är på til jeg
    jest nie dla na się jak ve bir için ne yang dan ke saya apa untuk ja ya wa ng ang""".split()  # noqa: SIM905
)
_TOKEN = re.compile(r"(?P<word>(?<![\w@./-])[^\W\d_]++(?![\w@/]|[.-]\w))|(?P<stop>[.!?:\n])")
_OTHER_SCRIPT = re.compile(r"[^\W\d\x00-\u02ff\u1e00-\u1eff]")
# All but Latin, Greek, Cyrillic, Armenian, Hebrew, Arabic, Devanagari, Thai, Chinese and Japanese.
_BARELY_READ = re.compile(r"[\u0700-\u08ff\u0980-\u0dff\u0e80-\u1cff\u2d30-\u2ddf\ua000-\ud7ff]")
_LETTERS_A_WORD = 3
_SAMPLE = 400  # characters from each end


@functools.lru_cache(8_192)
def is_english(text: str) -> bool:
    if len(text) > 2 * _SAMPLE:
        text = f"{text[:_SAMPLE]} {text[-_SAMPLE:]}"
    words = _common_words(_OTHER_SCRIPT.sub(" ", text))
    signs = Counter(map(_sign, words))
    other = signs["other"] + len(_OTHER_SCRIPT.findall(text)) / _LETTERS_A_WORD
    if signs["english"] and signs["english"] * 2 >= other:
        return True
    if not other and len(words) < 3:
        return True
    unknown = sum(not is_english_word(word) for word in words if _sign(word) is None)
    known = signs[None] - unknown + signs["english"]
    return 2 * other + unknown <= known if other else unknown < max(3, 2 * known)


def is_barely_read(text: str) -> bool:
    """Whether the multilingual model finds any two such texts alike, as in Korean or Tamil."""
    return _BARELY_READ.search(text) is not None


def _common_words(text: str) -> list[str]:
    """Without names, ids and addresses, which belong to no language."""
    words, opens_sentence = [], True
    for token in _TOKEN.finditer(text):
        if (word := token["word"]) and (opens_sentence or word.islower() or word == "I"):
            words.append(word.casefold())
        opens_sentence = bool(token["stop"])
    return words


def _sign(word: str) -> str | None:
    if word in _ENGLISH:
        return "english"
    return "other" if word in _OTHER or not word.isascii() else None
