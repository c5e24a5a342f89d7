"""One graded run, and the file that keeps them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.execution import Execution, ExecutionStatus
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.text import shorten, well_formed
from ai_sdk.evals.checks import answer_of

FORMAT = 1
# These say nothing about the agent, so a resumed evaluation runs them again.
BREAKDOWNS = ("error", "check_error")
_MAX_TEXT = 2_000
_LINE_BEGINS = b'{"format":'

Key = tuple[str, str, int]


class Result(BaseModel):
    """One run of one task by one configuration. This is a line of the results file.

    Attributes:
        passed: The run completed and every check held.
        correct: Every check held for its answer, even if the gate rejected that answer.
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

    def changed(self, **fields: object) -> Self:
        """Return a copy with these fields. Texts are shortened, and lose their secrets."""
        for name, value in fields.items():
            if isinstance(value, str) and value:
                fields[name] = well_formed(shorten(redact_keys(value), _MAX_TEXT))
        return self.model_copy(update=fields)

    def measured(self, run: Execution[Any]) -> Self:
        """Return a copy with the run's answer and figures."""
        has_answer = run.final_output is not None or run.status is ExecutionStatus.COMPLETED
        return self.changed(
            answer=answer_of(run) if has_answer else None,
            confidence=run.confidence,
            steps=_steps(run),
            model_calls=run.usage.model_calls,
            tokens=run.usage.total_tokens,
            cost=run.usage.cost,
            seconds=round(run.duration, 3),
            execution_id=run.id,
        )


def _steps(execution: Execution[Any]) -> int:
    return len({trace.step for trace in execution.traces}) + sum(map(_steps, execution.children))


def read_results(path: Path) -> dict[Key, Result]:
    """Read the latest result of each run. A line that a crash cut short is left out."""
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


class ResultStore:
    """The results so far. With a path, each one is on disk before the next is added."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.results = read_results(path) if path else {}
        if path:
            _end_last_line(path)

    def has(self, blank: Result) -> bool:
        """Whether the run that `blank` names is done. One with other settings is an error."""
        earlier = self.results.get(blank.key)
        if earlier is None or earlier.failure in BREAKDOWNS:
            return False
        if (earlier.digests, earlier.feedback) != (blank.digests, blank.feedback):
            raise ConfigurationError(
                f"{self.path} has a result of {earlier.configuration!r} on {earlier.task!r:.80}, "
                "but the task, the agent or the feedback setting has changed since. Use another "
                "results file, or another name for the configuration."
            )
        return True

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
def open_results(place: str | Path | None) -> Iterator[ResultStore]:
    """Open a results file, and keep other evaluations out of it meanwhile."""
    if place is None:
        yield ResultStore(None)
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
            yield ResultStore(path)
        finally:
            with suppress(OSError):
                lock.unlink()
