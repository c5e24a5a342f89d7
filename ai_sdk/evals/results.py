"""One graded run, and the file that keeps them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from ai_sdk.core.errors import AgentError, ConfigurationError

FORMAT = 1
# These say nothing about the agent, so a resumed evaluation runs them again.
BREAKDOWNS = ("error", "check_error")
_LINE_BEGINS = b'{"format":'

Key = tuple[str, str, int]


class Result(BaseModel):
    """One run of one task by one configuration. This is a line of the results file.

    Attributes:
        passed: The run completed and every check held.
        correct: Every check held for its answer, even if the gate turned that answer away.
        failure: Why it did not pass: `wrong`, `error`, `timeout`, `check_error`, or its status.
        detail: The check that failed, or the error.
        feedback: Whether the agent was told the verdict.
        digests: Of the task and of the configuration, so that a change is noticed.
    """

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    configuration: str
    task: str
    repeat: int = 1
    kind: str = ""
    passed: bool
    correct: bool
    failure: str | None = None
    detail: str = ""
    answer: str | None = None
    confidence: float = 0.0
    steps: int = 0
    model_calls: int = 0
    tokens: int = 0
    cost: float | None = None
    seconds: float = 0.0
    execution_id: str | None = None
    feedback: bool = False
    digests: tuple[str, str] = ("", "")

    @property
    def key(self) -> Key:
        return self.configuration, self.task, self.repeat


def read_results(path: Path) -> dict[Key, Result]:
    """Of two lines for one run the later holds. A line that a crash cut short is left out."""
    try:
        *lines, last = path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n")
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}.") from None
    results = {}
    for number, line in enumerate(lines if _is_torn(last) else [*lines, last], 1):
        if not line.strip():
            continue
        try:
            result = Result.model_validate_json(line)
        except ValidationError:
            raise ConfigurationError(
                f"Line {number} of {path} is no evaluation result. Mend it, or use another file."
            ) from None
        if result.format > FORMAT:
            raise AgentError(f"A newer ai_sdk wrote {path}; upgrade.", code="newer_format")
        results[result.key] = result
    return results


def _is_torn(line: bytes) -> bool:
    return _LINE_BEGINS.startswith(line[: len(_LINE_BEGINS)]) and not line.rstrip().endswith(b"]}")


class ResultLog:
    """The results so far. With a path, each one is on disk before the next is added."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.results = read_results(path) if path else {}
        if path:
            _end_last_line(path)

    def add(self, result: Result) -> None:
        self.results[result.key] = result
        if self.path:
            with self.path.open("ab") as file:
                file.write(result.model_dump_json().encode() + b"\n")


def _end_last_line(path: Path) -> None:
    with path.open("r+b") as file:
        last = file.read().rpartition(b"\n")[2]
        if _is_torn(last):
            file.truncate(file.tell() - len(last))
        else:
            file.write(b"\n")


@contextmanager
def open_log(place: str | Path | None) -> Iterator[ResultLog]:
    if place is None:
        yield ResultLog(None)
        return
    from filelock import FileLock, Timeout

    path, lock = Path(place), Path(f"{place}.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
        held = FileLock(lock).acquire(timeout=0)
    except Timeout:
        raise ConfigurationError(f"Another evaluation is writing to {path}.") from None
    except OSError as error:
        raise ConfigurationError(f"Cannot keep results in {path}: {error.strerror}.") from None
    with held:
        try:
            yield ResultLog(path)
        finally:
            with suppress(OSError):
                lock.unlink()
