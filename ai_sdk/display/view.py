"""A run arranged for reading: its steps, why it ended, where it went wrong, and how to go on."""

from __future__ import annotations

import shlex
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, groupby, pairwise, takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from ai_sdk.core.doubts import ValueSource
from ai_sdk.core.execution import Execution
from ai_sdk.core.records import FeedbackGiven, Reach
from ai_sdk.core.state import RunState
from ai_sdk.display import endings, words
from ai_sdk.display.endings import RESUMABLE, RUNNING, UNFINISHED, UNSCORED
from ai_sdk.display.steps import CallView, StepView, since_recovery

if TYPE_CHECKING:
    from ai_sdk.memory.episode import Feedback

_EFFECTS_OF_A_KIND = 5
_NOT_WRONG = ("completed", RUNNING, "paused", "cancelled")
_SUDDEN = ("failed", UNFINISHED, "blocked")  # An earlier step is not to blame for these.


class Mark(NamedTuple):
    """Says if a run was right. `reach` says whether the note is also a rule, and for whom."""

    success: bool
    note: str = ""
    reach: Reach = "run"

    @classmethod
    def of(cls, feedback: FeedbackGiven | Feedback | None) -> Mark | None:
        if isinstance(feedback, FeedbackGiven):
            return cls(feedback.success, feedback.note, feedback.reach or "run")
        return cls(feedback.success, feedback.note, feedback.reaches) if feedback else None


@dataclass
class RunView:
    """An execution, and for a stored run also the state that its log folds into.

    Attributes:
        is_live: A process is at work on it.
        replaced_by: The later turn that took this one's place before it had finished.
        resume_options: What `ai-sdk resume` needs to find the session, if it can.
        turns: The ids of its session's runs that have no parent, oldest first.
    """

    execution: Execution[Any]
    log: RunState | None = None
    is_live: bool = False
    replaced_by: str | None = None
    resume_options: Sequence[str] | None = None
    turns: Sequence[str] = ()
    mark: Mark | None = None
    parent: RunView | None = None

    @property
    def status(self) -> str:
        if self.log and self.log.ended is None:
            return RUNNING if self.is_live else UNFINISHED
        return self.execution.status.value

    @property
    def ending(self) -> endings.Ending:
        if self.replaced_by:
            return endings.REPLACED
        kinds = {pending.kind for pending in self.execution.pending}
        if self.status == "paused" and kinds == {"result"}:
            return endings.WAITING_FOR_RESULT
        return endings.ENDINGS[self.status]

    @property
    def reason(self) -> str:
        if self.status == UNFINISHED:
            return "No process is at work on this run: its process died, or no worker took it up."
        return "" if self.status == RUNNING else self.execution.error or ""

    @property
    def task(self) -> str:
        """The task. For a plan's step, it lacks the background that the step was also told."""
        if self.log:
            return self.log.own_task
        plan = self.parent.execution.plan if self.parent else None
        own = (s.task for s in (plan.steps if plan else ()) if s.execution_id == self.execution.id)
        return next(own, self.execution.task)

    @property
    def confidence(self) -> float | None:
        return None if self.status in UNSCORED else self.execution.confidence

    @property
    def duration(self) -> float:
        if self.log and self.status == RUNNING:
            return self.execution.duration + max(0.0, time.time() - self.log.latest_at)
        return self.execution.duration

    @property
    def is_resumable(self) -> bool:
        """Whether `resume` continues it. A child is resumed through its top-level run."""
        is_child = self.parent or (self.log and self.log.parent)
        return self.status in RESUMABLE and not (self.replaced_by or is_child)

    @property
    def can_be_marked(self) -> bool:
        return self.status not in (RUNNING, UNFINISHED, "paused")

    @cached_property
    def steps(self) -> list[StepView]:
        logs = {step.number: step for step in self.log.steps} if self.log else {}
        by_step = groupby(self.execution.traces, lambda trace: trace.step)
        return [StepView(list(traces), logs.get(number)) for number, traces in by_step]

    @cached_property
    def children(self) -> list[RunView]:
        if self.log is None:
            return [RunView(child, parent=self) for child in self.execution.children]
        pairs = zip(self.execution.children, self.log.children, strict=True)
        return [RunView(child, log, self.status == RUNNING, parent=self) for child, log in pairs]

    @cached_property
    def children_by_call(self) -> dict[str | None, list[RunView]]:
        """The children, by the id of the call that began them, or by `None` without a log."""
        grouped: dict[str | None, list[RunView]] = {}
        for child in self.children:
            grouped.setdefault(child.log.started.call_id if child.log else None, []).append(child)
        return grouped

    def family(self) -> Iterator[RunView]:
        """Yield this run and all its descendants."""
        yield self
        for child in self.children:
            yield from child.family()

    def calls(self) -> Iterator[tuple[RunView, CallView]]:
        """Yield each call with the run that made it, and a child's after the one that began it."""
        for call in (call for step in self.steps for call in step.calls):
            yield self, call
            for child in self.children_by_call.get(call.id, ()) if call.id else ():
                yield from child.calls()

    @cached_property
    def effects(self) -> list[tuple[RunView, CallView]]:
        """The calls that may have changed something, or were held."""
        return [
            (run, call)
            for run, call in self.calls()
            if call.is_held or (call.had_effect and call.id not in run.children_by_call)
        ]

    @property
    def chief_effects(self) -> list[tuple[RunView, CallView]]:
        """The first few effects of each outcome, so that many that ran hide none that was held."""
        seen: Counter[str | None] = Counter()
        chosen = []
        for run, call in self.effects:
            seen[call.trace.outcome] += 1
            if seen[call.trace.outcome] <= _EFFECTS_OF_A_KIND:
                chosen.append((run, call))
        return chosen

    @cached_property
    def askers(self) -> dict[str, tuple[RunView, CallView]]:
        """The calls that asked for an approval, by the approval's id."""
        return {call.approval.id: (run, call) for run, call in self.calls() if call.approval}

    @property
    def system_prompts(self) -> dict[int, str]:
        """Each system prompt, by the first step that it was sent with."""
        return _system_prompts(self.log) if self.log else {}

    def prompt_since(self, run_id: str, step: int | None) -> int:
        """Return the first step of the system prompt that this run or an ancestor had at `step`."""
        log = self.log
        while log and log.id != run_id:
            log = log.parent
        starts = _system_prompts(log) if log else ()
        return max((start for start in starts if step is None or start <= step), default=1)

    @property
    def answer_sources(self) -> list[ValueSource]:
        ended = self.log.ended if self.log else None
        output = ended.output if ended else self.execution.final_output
        answers = (trace for trace in reversed(self.execution.traces) if trace.answer is not None)
        return next((trace.sources for trace in answers if trace.answer == output), [])

    @cached_property
    def longest_step(self) -> float:
        return max((sum(step.latency.values()) for step in self.steps), default=0.0)

    @cached_property
    def drops(self) -> list[StepView]:
        """The steps that lowered confidence for a reason."""
        scored = [step for step in self.steps if step.confidence is not None]
        levels = pairwise([1.0, *(step.confidence or 0.0 for step in scored)])
        fell = (now < before for before, now in levels)
        return [step for step, down in zip(scored, fell, strict=True) if down and step.doubts]

    @cached_property
    def wrong_step(self) -> StepView | None:
        """The step at which the last trouble began, unless the run recovered from it."""
        if self.status in _NOT_WRONG:
            return None
        backwards = since_recovery(self.steps)[::-1]
        if self.status not in _SUDDEN:
            backwards = list(dropwhile(lambda step: not step.is_troubled, backwards))
        streak = list(takewhile(lambda step: step.is_troubled, backwards))
        return streak[-1] if streak else None

    @property
    def figures(self) -> dict[str, str]:
        usage = self.execution.usage
        return {
            "Confidence": words.score(self.confidence),
            "Steps": words.count(len(self.steps)),
            "Duration": words.seconds(self.duration),
            "Model calls": words.count(usage.model_calls),
            "Tokens": words.count(usage.total_tokens),
            "Cost": words.dollars(usage.cost),
        }


def _system_prompts(log: RunState) -> dict[int, str]:
    unchanged = groupby(log.prompts.items(), lambda each: each[1].system)
    return {next(same)[0]: system for system, same in unchanged if system}


def python_call(run: RunView) -> str:
    arguments = [words.as_json(run.execution.session_id)]
    if run.execution.scope is not None:
        arguments.append(f"scope={words.as_json(run.execution.scope)}")
    answers = _answers(run)
    results = ", ".join(f"{words.as_json(id)}: result" for id in answers.pop("result", ()))
    arguments += [f"{answer}={words.as_json(ids)}" for answer, ids in answers.items()]
    if results:
        arguments.append(f"results={{{results}}}")
    return f"agent.resume({', '.join(arguments)})"


def shell_command(run: RunView) -> str | None:
    """Return `None` if the command line cannot reach the run's store."""
    if run.resume_options is None:
        return None
    flags, session = list(run.resume_options), run.execution.session_id
    for answer, ids in _answers(run).items():
        flags += [f"--{answer}={id}{'=TEXT' if answer == 'result' else ''}" for id in ids]
    rest = [*flags, "--", session] if session.startswith("-") else [session, *flags]
    return shlex.join(["ai-sdk", "resume", *rest])


def _answers(run: RunView) -> dict[str, list[str]]:
    """A call in doubt is denied, so that pasting the command or the call never runs it."""
    answers: dict[str, list[str]] = {}
    for pending in run.execution.pending:
        answer = "result" if pending.kind == "result" else "deny" if pending.doubts else "approve"
        answers.setdefault(answer, []).append(pending.id)
    return answers
