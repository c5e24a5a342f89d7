"""Tells an identifier that nobody could work out from a word that only has a digit in it."""

import re

from ai_sdk.core.vocabulary import pattern

_LAST_PART = re.compile(r"(.+[^/])(?:[/=#?]|-(?=\d+$))([^/=#?]{3,})")


def is_standard(code: str) -> bool:
    """Such as "SHA-256"."""
    openings = (re.split(end, code.lower())[0] for end in (r"[\d_-]", "[_-]"))
    return any(map(pattern("standards").fullmatch, openings))


def has_serial(code: str) -> bool:
    """ "ORD-18" and "a1b2c3" have one; "utf8", "gpt-4o" and "v2" are words."""
    is_numbered = sum(map(str.isdigit, code)) > 2 or re.fullmatch(r"[A-Z]+-\d+|\w+\d-\d+", code)
    return bool(is_numbered) and not is_standard(code)


def is_firm(text: str) -> bool:
    """Whether, in prose, it is an address, a link or a code too long to be general knowledge."""
    if "@" in text or "://" in text:
        return True
    return len(text) >= 6 and has_serial(text) and not re.fullmatch(r"v?[\d.,]+", text)


def shape_of(code: str) -> str:
    """The same for codes of one kind, such as all booking codes of six capitals and digits."""
    return "A" * len(code) if code.isalnum() and code.isupper() else re.sub(r"\d", "9", code)


def parts_of(identifier: str) -> tuple[str, ...]:
    """What a link or a code may have been joined from: a base and an id, "INV" and "2041"."""
    match = None if "@" in identifier else _LAST_PART.fullmatch(identifier)
    return match.groups() if match else ()
