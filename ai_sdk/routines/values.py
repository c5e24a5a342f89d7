"""Tells a run's own ids and names from the constants of its kind, by their form and place.

A program must not depend on the former, and a shared one must not hold them at all.
"""

import ast
import calendar
import json
import keyword
import re
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ai_sdk.core.text import stem
from ai_sdk.core.vocabulary import common_words
from ai_sdk.routines.transcript import Call, Transcript, leaves, stands_in, whole
from ai_sdk.tools.search import words_of

Variant = tuple[Transcript, dict[str, Any]]  # a run with other values, and the arguments for it

_MOST_REPLACED = 24
_LONGEST_VALUE = 200
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_CLAUSE_END = re.compile(r"[.,;:!?](?:\s|$)|[\n\u3001\u3002\uff01\uff0c\uff1b\uff1f]")
_QUANTITY = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?|\d{4}-\d\d-\d\d.*|\d\d?:\d\d.*|True|False")
_CODE = re.compile(r"\S*[\d@]\S*")
_ID_FIELD = re.compile(r"(?:^|_)ids?$|[a-z]Ids?$")
_LETTERS = string.ascii_lowercase + string.ascii_uppercase
_SHIFTED = str.maketrans(_LETTERS, _LETTERS[1:26] + "a" + _LETTERS[27:] + "A")


def replacements(
    source: str,
    run: Transcript,
    arguments: dict[str, Any],
    fixed: str,
    others: Sequence[Transcript],
) -> Iterator[tuple[str, bool, list[Variant]]]:
    """Yield each id or name, whether a call passed it on whole, and the run with it replaced.

    A name is replaced as a whole and word by word, as a program may take it apart. `fixed` is a
    text whose words are no run's own.
    """
    sent = [(call, name, value) for call in run.path for name, value in leaves(call.arguments)]
    sent_text = "\n".join(value for _, _, value in sent)
    choices = _choices_in(source)
    names = [
        value
        for _, value in leaves(arguments)
        if not (
            _QUANTITY.fullmatch(value) or value.casefold() in choices or stands_in(value, fixed)
        )
    ]
    ids: dict[str, set[str]] = {}
    for call, name, value in sent:
        if _is_constant(value, fixed, others):
            continue
        if stands_in(value, run.task):
            names += [value] if _is_name(value, call, run) else []
        elif family := _family(value, name, run.before(call)):
            ids.setdefault(value, family)
    for value in list(dict.fromkeys(names))[:_MOST_REPLACED]:
        is_field = any(value.casefold() in call.fields for call in run.path)
        words = tuple(word for word in re.findall(r"\w+", value) if len(word) > 1)
        if is_field or any(stands_in(it, sent_text) for it in (value, *filter(str.istitle, words))):
            variants = [
                _changed(run, arguments, it, _other_name) for it in dict.fromkeys([(value,), words])
            ]
            yield value, is_field or value.casefold() in sent_text.casefold().split("\n"), variants
    for value, family in list(ids.items())[:_MOST_REPLACED]:
        yield value, True, [_changed(run, arguments, tuple(family), _other_id)]


def hard_coded(source: str, run: Transcript, fixed: str, others: Sequence[Transcript]) -> str:
    """Return a day of this run that the source spells out, or a number by which it picks a row.

    These cannot be replaced, since a right program compares them and would then act otherwise.
    """
    tree = ast.parse(source)
    recorded = " ".join(f"{call} {call.result}" for call in run.path)
    for day in _DAY.findall(" ".join(constants_in(tree))):
        if day in recorded and not _is_constant(day, "", others):
            return str(day)
    tests = (it for it in ast.walk(tree) if isinstance(it, ast.Compare))
    sides = (
        it for test in tests if type(test.ops[0]) is ast.Eq for it in ast.iter_child_nodes(test)
    )
    for value in (
        text for it in sides if isinstance(it, ast.Constant) for text in constants_in(it)
    ):
        if _NUMBER.fullmatch(value) and len(value) > 2 and not stands_in(value, fixed):
            for call in run.path:
                fields = call.fields.get(value, [])
                if len(fields) == 1 and sum(name in fields for name, _ in leaves(call.data)) > 1:
                    return value
    return ""


def other_amounts(
    source: str, run: Transcript, fixed: str, others: Sequence[Transcript]
) -> Iterator[tuple[str, str, Transcript]]:
    """Yield each number that a call took from the task or a result, and that the source also has.

    With it come the source and the run's calls with another number in its place. If that source
    makes those calls, the number was hard-coded. If not, it is in the source for another reason.
    """
    spelt = set(constants_in(ast.parse(source)))
    for call in run.path:
        for value in {value for _, value in leaves(call.arguments)} & spelt:
            is_found = len(value) > 1 and any(value in it.fields for it in run.before(call))
            is_own = (call.is_write and is_found) or value in numbers_in(run.task)
            if is_own and _NUMBER.fullmatch(value) and not _is_constant(value, fixed, others):
                tree = ast.parse(source)
                for node in ast.walk(tree):
                    if isinstance(node, ast.Constant):
                        node.value = _other_number(node.value, value)
                calls = [
                    replace(it, arguments=_other_number(it.arguments, value)) for it in run.calls
                ]
                yield value, ast.unparse(tree), replace(run, calls=calls)


def constants_in(tree: ast.AST) -> list[str]:
    """Return the constants of a program as text, without its docstrings."""
    docstrings = [it.value for it in ast.walk(tree) if isinstance(it, ast.Expr)]
    constants = (it for it in ast.walk(tree) if isinstance(it, ast.Constant))
    return [text for it in constants if it not in docstrings for _, text in leaves(it.value)]


def numbers_in(text: str) -> list[str]:
    """Return a text's numbers in one spelling: "$1,200.50" gives "1200.5"."""
    found = re.findall(r"(?<![\w.-])\d+(?:,\d{3})*(?:\.\d+)?(?![\w-])", text, re.ASCII)
    return [f"{float(number.replace(',', '')):.2f}".rstrip("0").rstrip(".") for number in found]


def _other_number(data: Any, number: str) -> Any:
    if isinstance(data, dict):
        return {key: _other_number(value, number) for key, value in data.items()}
    if isinstance(data, list):
        return [_other_number(value, number) for value in data]
    if [text for _, text in leaves(data)] != [number]:
        return data
    return f"{data}7" if isinstance(data, str) else data + 7


def private_value(
    source: str, runs: Sequence[tuple[Transcript, Mapping[str, Any], str]], public: str
) -> str:
    """Return a user's value that the source holds, in its code, comments or docstring.

    Each run comes with the program's arguments and a reviewer's note. A single word in lower case
    is taken for the application's own, unless the run was about it, and so is a category.
    """
    public = " ".join([public, *keyword.kwlist, *calendar.day_name, *calendar.month_name])
    options = " ".join(re.findall(r"Literal\[.*?\]", source, re.DOTALL))
    for run, arguments, note in runs:
        sent = " ".join(str(call) for call in run.calls)
        given = [it for _, it in leaves(arguments) if not (it.islower() and it in options)]
        subjects = [part for it in given for part in (it, *filter(str.istitle, it.split()))]
        data = [*(it.arguments for it in run.calls), *(it.data for it in run.path if _has_data(it))]
        values = [value for _, value in leaves(data)]
        prose = " ".join([run.task, run.answer, note, *values, *(it.result for it in run.calls)])
        codes = [word for word in re.findall(r"\w[\w.@+-]*\w", prose) if _CODE.fullmatch(word)]
        names = re.findall(r"(?<=[\w,] )[^\W\d_a-z][^\W\d_]{2,}", f"{run.task} {note}")
        distinct = [it for it in (*values, *codes) if not re.fullmatch(r"[a-z_]+|.{0,3}", it)]
        in_any_case = (it for it in subjects if len(it) > 2 and stands_in(it, sent))
        as_written = (it for it in dict.fromkeys([*distinct, *names]) if it in source)
        found = [
            it for it in as_written if re.search(whole(it), source) and not _is_category(it, run)
        ]
        found += [it for it in in_any_case if stands_in(it, source)]
        found += [it for it in _asides(run.task, public) if it.casefold() in source.casefold()]
        if private := [value for value in found if not stands_in(value, public)]:
            return private[0]
    return ""


def _asides(task: str, public: str) -> list[str]:
    """Return what the user said beside the request: clauses with no word of the application's."""
    known = _stems(public)
    clauses = [clause.strip() for clause in _CLAUSE_END.split(task) if clause.strip()]
    return [
        clause
        for clause in clauses
        if len(clauses) > 1 and (len(clause.split()) > 1 or not clause.isascii())
        if (own := _stems(clause)) and own.isdisjoint(known)
    ]


def _stems(text: str) -> set[str]:
    return set(map(stem, set(words_of(text.replace("_", " "))) - common_words()))


def _is_category(value: str, run: Transcript) -> bool:
    """Whether a call sent it for a plain word of the task, or to select rows, as with "Backlog"."""
    for call in run.path:
        if value.isalpha() and value not in run.task and value in call.arguments.values():
            is_found = any(value.casefold() in it.fields for it in run.before(call))
            selects_rows = len(call.fields.get(value.casefold(), ())) > 1 and not is_found
            return selects_rows or stands_in(value, run.task)
    return False


def _has_data(call: Call) -> bool:
    """Whether a result is more than the tool's own "Done" or "Nothing was found"."""
    return not isinstance(call.data, str) or (call.outcome == "ok" and not call.is_write)


def _choices_in(source: str) -> set[str]:
    """Return the texts that stand among others in a `Literal`, a list or a table's keys."""
    choices: set[str] = set()
    for node in ast.walk(ast.parse(source)):
        items = node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", ())
        constants = [item.value for item in items if isinstance(item, ast.Constant)]
        choices.update(str(value).casefold() for value in constants if len(constants) > 1)
    return choices


def _is_constant(value: str, fixed: str, others: Sequence[Transcript]) -> bool:
    """Whether the application states the value, or every other run of the kind also sent it."""
    sent = (" ".join(map(str, run.path)) for run in others)
    return stands_in(value, fixed) or (bool(others) and all(stands_in(value, it) for it in sent))


def _is_name(value: str, call: Call, run: Transcript) -> bool:
    """Whether a value from the task is a name, a code or a search term, and not a category."""
    if _QUANTITY.fullmatch(value) or len(value) > _LONGEST_VALUE:
        return False
    is_proper = value.istitle() and value in run.task
    is_found_whole = any(value.casefold() in each.fields for each in run.path)
    is_search_term = not (call.is_write or is_found_whole) and stands_in(value, call.result)
    return is_proper or is_search_term or bool(_CODE.fullmatch(value))


def _family(value: str, argument: str, earlier: Sequence[Call]) -> set[str]:
    """If a result gave `value` as an id, return all ids in its field, which keep their order."""
    for call in earlier:
        fields = call.fields.get(value.casefold(), [])
        is_named_id = any(map(_ID_FIELD.search, [argument, *fields]))
        is_code = _CODE.fullmatch(value) and not _QUANTITY.fullmatch(value)
        if fields and (is_code or is_named_id or (len(fields) == 1 and value.istitle())):
            return {text for name, text in leaves(call.data) if name in fields and text}
        if is_code and stands_in(value, call.result):
            return {value}
    return set()


def _other_name(text: str) -> str:
    shifted = text.translate(_SHIFTED)
    return shifted if shifted != text else f"{text}7"


def _other_id(text: str) -> str:
    user, at, domain = text.partition("@")
    return f"{user}7{at}{domain}"


def _changed(
    run: Transcript, arguments: dict[str, Any], values: Sequence[str], other: Callable[[str], str]
) -> Variant:
    longest_first = sorted(values, key=len, reverse=True)
    pattern = re.compile("|".join(map(whole, longest_first)) or "(?!)", re.IGNORECASE)
    change = partial(_in_data, change=partial(pattern.sub, lambda match: other(match[0])))

    def changed(call: Call) -> Call:
        data = change(call.data)
        result = data if isinstance(data, str) else json.dumps(data)
        return replace(call, arguments=change(call.arguments), result=result)

    return replace(run, calls=list(map(changed, run.calls))), change(arguments)


def _in_data(data: Any, change: Callable[[str], str], name: str = "") -> Any:
    """Change texts and numeric ids. A key is changed only where it is data, and not a field."""
    if isinstance(data, dict):
        keys = {key: key if re.fullmatch(r"[a-z][A-Za-z_]*", key) else change(key) for key in data}
        return {keys[key]: _in_data(value, change, key) for key, value in data.items()}
    if isinstance(data, list):
        return [_in_data(value, change, name) for value in data]
    if type(data) is int and _ID_FIELD.search(name):
        return int(change(str(data)))
    return change(data) if isinstance(data, str) else data
