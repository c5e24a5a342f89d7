"""Tool names: the form that providers accept, and the tool that a model meant."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property, lru_cache

from ai_sdk.core.messages import ToolSpec

_LONGEST = 64
_LEGAL = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # OpenAI's rule, with Gemini's first letter
_ILLEGAL = re.compile(r"[^A-Za-z0-9_-]|^(?=[0-9-]|$)")
_NAMESPACE = re.compile(r"^(?:functions?|tools?|default_api)[.:]", re.I)
_SAID = re.compile(r"(?:I(?: will|'ll) )?(?:use|call) (?:the )?(\S+)(?: tool| function)?", re.I)
_SEPARATORS = re.compile(r"[\W_]+")


def legal_name(name: str) -> str:
    if _LEGAL.fullmatch(name):
        return name
    if name.isascii():
        return _ILLEGAL.sub("_", name)[:_LONGEST]
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().strip("_ ")
    return _with_digest(legal_name(letters or "tool"), name)


def _with_digest(legal: str, text: str) -> str:
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return f"{legal[: _LONGEST - 9]}_{digest}"


@lru_cache(maxsize=256)
def wire_names(names: tuple[str, ...]) -> dict[str, str]:
    """A distinct legal name for each name. One that is legal already is kept."""
    wire = {name: name for name in names if _LEGAL.fullmatch(name)}
    taken = set(wire)
    for name in sorted(set(names) - taken):
        candidate = legal_name(name)
        while candidate in taken:
            candidate = _with_digest(legal_name(name), f"{name}{candidate}")
        wire[name] = candidate
        taken.add(candidate)
    return wire


def squeeze(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return _SEPARATORS.sub("", name).casefold()


class Toolbox:
    """The tools on offer, found by any spelling that fits only one of them."""

    def __init__(self, tools: Sequence[ToolSpec]) -> None:
        self.exact = {spec.name: spec for spec in tools}

    def find(self, name: str) -> ToolSpec | None:
        said = _SAID.fullmatch(name)
        return self._spelt(name) or (self._spelt(said[1]) if said else None)

    def _spelt(self, name: str) -> ToolSpec | None:
        return (
            self.exact.get(name)
            or self._by_wire_name.get(name)
            or self._by_squeezed_name.get(squeeze(name))
            or self._by_squeezed_name.get(squeeze(_NAMESPACE.sub("", name)))
        )

    @cached_property
    def _by_wire_name(self) -> dict[str, ToolSpec]:
        return {wire: self.exact[name] for name, wire in wire_names(tuple(self.exact)).items()}

    @cached_property
    def _by_squeezed_name(self) -> dict[str, ToolSpec | None]:
        found: dict[str, ToolSpec | None] = {"": None}
        for spec in self.exact.values():
            key = squeeze(spec.name)
            found[key] = None if key in found else spec
        return found
