"""Which of a call's arguments need a source. Free text and new names are the model's to make up."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ai_sdk.checks.values import Value, has_serial, values_in
from ai_sdk.core.outcomes import Effect
from ai_sdk.core.vocabulary import fold, has, name_words, pattern
from ai_sdk.tools import Tool

SMALL = 12  # up to here a number is usually a count or a choice, which nothing spells out
_LONGEST_VALUE = 2_000
_LONGEST_NAME = 100
_ADDRESS = re.compile(r"(?:https?://|www\.|\b[\w.+-]{1,64}@)[\w./?=&%#:-]*\w", re.A)
_CHECKED_BY_SHAPE = re.compile(r"[\w#+-]+|[A-Z\d]{2,6}(?: [A-Z\d]{1,6}){1,9}|\+[\d ()-]+")
_DISPLAY_NAME = re.compile(r"[^,;<>]{0,60}<>")
_PLAIN_CODE = re.compile(r"(?!USD|EUR|GBP)[A-Za-z][A-Za-z\d_-]*")
_LIST_MARK = re.compile(r"\s*[,;]\s*")


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each text and number in nested arguments, with the name that it stands under."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, str(key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, name)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield name, value


def defaults_of(tool: Tool[..., Any]) -> dict[str, Any]:
    """Return the values with which a tool runs when a call leaves them out."""
    schemas = tool.spec.parameters.get("properties", {}).items()
    given = ((name, it) for name, it in schemas if isinstance(it, dict) and "default" in it)
    return {name: deepcopy(schema["default"]) for name, schema in given}


@lru_cache(maxsize=4096)
def role_of(name: str) -> str:
    """What a parameter is for, going by the last word of its name: `reference`, `money`..."""
    words = name_words(name)
    if has("cents", words):
        return "cents"
    for word in (words.rpartition(" ")[2], words.partition(" ")[0]):
        for role in ("reference", "money", "setting", "made_up"):
            if pattern(role).fullmatch(word) and (word == words or word != "email"):
                return role
    return "reference" if words.endswith(" email") else ""


def values_to_check(
    tool: Tool[..., Any], arguments: dict[str, Any], effect: Effect
) -> Iterator[Value]:
    """Yield the values that need a source. A look-up may try any date or number."""
    for name, leaf in leaves(arguments):
        text, role = str(leaf).strip(), role_of(name)
        if not text or len(text) > _LONGEST_VALUE or names_new_thing(tool.name, name):
            continue
        for value in _values(text, role):
            if value.kind == "identifier" or (effect != "read" and value.kind != "number"):
                yield replace(value, label=name)
            elif effect != "read" and role != "setting":
                yield from _quantity(value, role, name, tool)


def names_in(arguments: dict[str, Any]) -> Iterator[Value]:
    """Yield the short texts, and the addresses inside texts. Their source is worth knowing."""
    for name, leaf in leaves(arguments):
        if isinstance(leaf, str):
            if 2 <= len(leaf.strip()) <= _LONGEST_NAME:
                yield Value("identifier", leaf.strip(), label=name)
            for address in _ADDRESS.findall(leaf[:_LONGEST_VALUE]):
                yield Value("identifier", address, label=name)


@lru_cache(maxsize=4096)
def names_new_thing(tool: str, parameter: str) -> bool:
    """Whether the model may make the value up: `user_id` in `create_user`, but not in `refund`."""
    action, words = name_words(tool), name_words(parameter).split()
    last = words[-1] if words else ""
    if words[:1] in (["idempotency"], ["correlation"]) or (last == "key" and has("stores", action)):
        return True
    is_own = all(word in action.split() for word in words[:-1])
    return last in ("id", "username", "sku", "number", "code") and is_own and has("creates", action)


def _values(text: str, role: str) -> list[Value]:
    """Return the values that an argument consists of, or none if it has other words too."""
    if role == "reference" and text.isascii() and text.replace("_", "").isalnum():
        return [Value("identifier", text)]
    if role == "made_up" and not text.startswith("http"):
        return []
    if _PLAIN_CODE.fullmatch(text):  # the usual case, quickly
        return [Value("identifier", text)] if role == "reference" or has_serial(text) else []
    found = list(values_in(text))
    rest = text
    for value in found:
        rest = rest.replace(value.text, "", 1)
    addresses = [value for value in found if "@" in value.text or "://" in value.text]
    if addresses:
        is_list = role == "reference" or not _DISPLAY_NAME.sub("", rest).strip(" ,;/")
        return addresses if is_list else []
    is_whole = bool(found) and not rest.strip(" ,;TZ")
    if is_whole and any(value.kind in ("date", "time") for value in found):
        return found
    if role == "reference":
        parts = (part for part in _LIST_MARK.split(text) if _is_reference(part))
        return [Value("identifier", part) for part in parts]
    if is_whole and len(found) == 1 and not re.fullmatch(r"0\d+|\+\d{7,}", text):
        return found
    has_code = any(value.kind == "identifier" for value in found) or text[0] in "0+#"
    is_code = has_code and _CHECKED_BY_SHAPE.fullmatch(text) and sum(map(str.isdigit, text)) > 2
    return [Value("identifier", text)] if is_code else []


def _is_reference(text: str) -> bool:
    return bool(text) and (" " not in text or bool(_CHECKED_BY_SHAPE.fullmatch(text)))


def _quantity(value: Value, role: str, name: str, tool: Tool[..., Any]) -> Iterator[Value]:
    number = value.numbers[0]
    is_small = number.is_integer() and abs(number) <= SMALL
    if number == 0 or (is_small and role not in ("money", "cents")):
        return
    value = replace(value, tolerance=min(value.tolerance, 0.5001), label=name)
    schema = tool.parameters.get("properties", {}).get(name, "")
    if role == "cents" or (role == "money" and has("cents", fold(f"{tool.description} {schema}"))):
        yield replace(value, unit="cents")
    elif role == "money" and re.search("dollar|euro?|usd|gbp", name.lower()):
        yield replace(value, unit="money")
    else:
        yield value
