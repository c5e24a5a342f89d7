"""The tasks of an evaluation, and how they are read from JSON, JSONL and CSV."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.evals import checks as c
from ai_sdk.evals.checks import as_date
from ai_sdk.tools import Tool

if TYPE_CHECKING:
    from ai_sdk.llm import ModelLike

MAX_BYTES = 100_000_000
_CHECKS = ("expected", "exact", "contains", "number", "regex", "tools_used", "judge")
_FIELDS = ("id", "input", "kind", "tolerance", *_CHECKS)
_SYNONYMS = {"task": "input", "question": "input", "prompt": "input", "answer": "expected"}
_NEXT_VALUE = re.compile(r"[^\s,]")
_TITLE_ROWS = 20
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+|,\d\d?)?")  # not a code such as 007

_Row = tuple[int, list[tuple[str, Any]]]  # its line, and its fields with their names as written


@dataclass(frozen=True)
class Task:
    """One thing to ask. It is passed when the run completes and every check holds.

    Attributes:
        checks: One check or several. Any function from an `Execution` to a bool is one.
        id: Names the task in the results; by default, the input does.
        kind: Tasks of one kind are also reported together.
        tools: Given to the agent for this task, beside its own.
    """

    input: str
    checks: c.Check | Sequence[c.Check]
    _: KW_ONLY
    id: str = ""
    kind: str = ""
    tools: Sequence[Tool[..., Any]] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.input, str) or not self.input.strip():
            raise ConfigurationError("A task needs an input: the text that the agent is given.")
        checks = checks_of(self)
        if not checks or not all(map(callable, checks)):
            raise ConfigurationError(
                f"The task {self.input!r:.80} needs a check, such as contains('Paris')."
            )
        object.__setattr__(self, "id", str(self.id) or self.input)


def checks_of(task: Task) -> Sequence[c.Check]:
    return task.checks if isinstance(task.checks, Sequence) else [task.checks]


def load_tasks(
    path: str | Path, *, checks: Sequence[c.Check] = (), judge_model: ModelLike | None = None
) -> list[Task]:
    """Read the tasks in a JSON, JSONL or CSV file.

    Args:
        checks: Added to every task.
        judge_model: Grades the tasks that have a `judge` field.
    """
    text = _read(Path(path))
    is_named_json = Path(path).suffix.lower() in (".json", ".jsonl")
    is_json = is_named_json or text.lstrip().startswith(("{", "["))
    tasks = []
    try:
        for line, fields in _json_rows(text) if is_json else _csv_rows(text):
            try:
                tasks.append(_task(_named(fields), checks, judge_model))
            except ConfigurationError as error:
                raise ConfigurationError(f"line {line}: {error}") from None
        if not tasks:
            raise ConfigurationError("line 1: There are no tasks.")
    except ConfigurationError as error:
        raise ConfigurationError(f"{path}, {error}") from None
    return tasks


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigurationError(f"{path} is larger than {MAX_BYTES:,} bytes; split it.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise ConfigurationError(f"{path} is not UTF-8 text. Save it as JSONL or CSV in UTF-8.")
    return text


def _json_rows(text: str) -> Iterator[_Row]:
    """Read objects that follow one another, or that stand in one array."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple)
    in_array = text.lstrip().startswith("[")
    position, line, counted = text.index("[") + 1 if in_array else 0, 1, 0
    while (start := _NEXT_VALUE.search(text, position)) and not (in_array and start[0] == "]"):
        position = start.start()
        line, counted = line + text.count("\n", counted, position), position
        try:
            row, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too large or too deep")
            raise ConfigurationError(f"line {line}: This is not JSON ({cause}).") from None
        if not isinstance(row, tuple):
            raise ConfigurationError(f"line {line}: Write each task as a JSON object.")
        yield line, list(row)
    if in_array and text[position:].replace(",", "").strip() != "]":
        raise ConfigurationError(f"line {line}: The file must end with the array's closing ].")


def _csv_rows(text: str) -> Iterator[_Row]:
    delimiter, first = _find_header(text)
    lines = io.StringIO(text).readlines()[first:]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        for cells in reader:
            line = first + reader.line_num
            if not any(map(str.strip, cells)) or cells == header:
                continue
            if any(map(str.strip, cells[len(header) :])):
                raise ConfigurationError(
                    f"line {line}: There are more cells than columns. "
                    f"Put a text that has {delimiter!r} in double quotes."
                )
            yield line, [(name, cell.strip()) for name, cell in zip(header, cells, strict=False)]
    except csv.Error as error:
        raise ConfigurationError(
            f"line {first + reader.line_num}: This is not CSV ({error}). Check the quotes."
        ) from None


def _find_header(text: str) -> tuple[str, int]:
    """Return the delimiter, and how many lines stand above the names of the columns."""
    for above, line in enumerate(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS]):
        for delimiter in ",;\t|":
            if "input" in [_field(cell.strip().strip('"')) for cell in line.split(delimiter)]:
                return delimiter, above
    raise ConfigurationError("line 1: No column is named input. Begin with: input,expected")


def _field(name: str) -> str:
    name = "_".join(name.casefold().replace("-", " ").split())
    return _SYNONYMS.get(name, name)


def _named(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Key the fields by their standard names. Others are notes, unless they misspell a check."""
    row = [(_field(name), value) for name, value in fields if value not in ("", None, [])]
    for name, count in Counter(name for name, _ in row).items():
        if name in _FIELDS and count > 1:
            raise ConfigurationError(f"The {name} is given twice.")
        if name not in _FIELDS and (near := get_close_matches(name, _CHECKS, 1, cutoff=0.8)):
            raise ConfigurationError(f"There is no check {name!r}. Did you mean {near[0]!r}?")
    return dict(row)


def _task(row: dict[str, Any], shared: Sequence[c.Check], judge_model: ModelLike | None) -> Task:
    checks = [it for name in _CHECKS if name in row for it in _checks(name, row, judge_model)]
    if not checks and not shared:
        raise ConfigurationError(f"The task has no check. Give one of {', '.join(_CHECKS)}.")
    input, id, kind = (_text(row.get(name, "")) for name in ("input", "id", "kind"))
    return Task(input, [*checks, *shared], id=id, kind=kind)


def _checks(name: str, row: dict[str, Any], judge_model: ModelLike | None) -> list[c.Check]:
    """Make the checks that one field of a row asks for."""
    texts = _texts(row[name])
    match name:
        case "expected" if len(texts) == 1 and _PLAIN_NUMBER.fullmatch(texts[0]):
            return [c.number(_number(texts[0]), _number(row.get("tolerance", 0)))]
        case "expected":
            dates = {text: as_date(text) for text in texts}
            words = [text for text in texts if not dates[text]]
            checks = [c.contains(*words)] if words else []
            return checks + [c.on_date(date) for date in dates.values() if date]
        case "number":
            return [c.number(_number(row[name]), _number(row.get("tolerance", 0)))]
        case "contains":
            return [c.contains(*texts)]
        case "tools_used":
            return [c.tools_used(*re.findall(r"[^\s,;|]+", " ".join(texts)))]
        case "exact":
            return [c.exact(_text(row[name]))]
        case "regex":
            return [c.regex(_text(row[name]))]
    if judge_model is None:
        raise ConfigurationError("A judge needs a model: give judge_model, or --judge.")
    return [c.judge(_text(row[name]), judge_model)]


def _texts(value: object) -> list[str]:
    return [_text(item) for item in (value if isinstance(value, list) else [value])]


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        raise ConfigurationError("A list or an object stands where a text belongs.")
    return value if isinstance(value, str) else json.dumps(value)


def _number(value: object) -> float:
    text = _text(value).strip().replace("\u2212", "-")
    if re.fullmatch(r"[-+]?\d+,(\d{1,2}|\d{4,})|[-+]?0,\d+", text):
        text = text.replace(",", ".")
    if not re.fullmatch(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", text):
        raise ConfigurationError(
            f"{text!r:.40} is no plain number. Write it as 1234.5, without units or grouping."
        )
    return float(text)
