"""A session's records, folded into what the loop, the hooks and the viewer read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from ai_sdk.core import records as r
from ai_sdk.core.execution import INTERRUPTED
from ai_sdk.core.ids import session_of
from ai_sdk.core.messages import Message, estimate_tokens
from ai_sdk.core.step import Step
from ai_sdk.core.usage import Usage


@dataclass(eq=False)
class Conversation:
    """What the model sees. A session's own runs share one; each child has another."""

    messages: list[Message] = field(default_factory=list)
    call_ids: set[str] = field(default_factory=set)
    prompt: r.PromptSet | None = None
    estimated_tokens: int = 0
    learnt_window: int | None = None  # set once the provider has refused a request as too long
    counted: tuple[int, int] = (0, 0)  # the provider's last token count, and for how many messages

    def add(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.messages.append(message)
            self.call_ids.update(call.id for call in message.tool_calls)
            self.estimated_tokens += estimate_tokens((message,))

    def add_before_task(self, messages: Iterable[Message]) -> None:
        since_task = [self.messages.pop()]
        while since_task[-1].tag != "task":
            since_task.append(self.messages.pop())
        self.add(messages)
        self.messages.extend(reversed(since_task))

    def replace(self, record: r.Compacted, steps: Iterable[Step]) -> None:
        """`steps` are those of the run under way, whose call ids stay taken."""
        self.call_ids = {call.id for step in steps for call in step.reply.message.tool_calls}
        self.messages, self.estimated_tokens, self.counted = [], 0, (0, 0)
        self.learnt_window = record.window or self.learnt_window
        self.add(record.messages)


@dataclass(eq=False)
class RunState:
    """One run. `previous` is the run before it in the same conversation, unless that was dropped.

    Attributes:
        inherited: What the model still sees of the dropped runs, as far as it counts as evidence.
    """

    started: r.RunStarted
    conversation: Conversation
    parent: RunState | None = None
    previous: RunState | None = None
    children: list[RunState] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    prompt: r.PromptSet | None = None  # the conversation's, as this run left it
    prompts: dict[int, r.PromptSet] = field(default_factory=dict)  # by the first step of each
    recalled: r.Recalled | None = None
    notes: r.NotesRecalled | None = None
    opening_advice: r.Advised | None = None  # given before the first step
    received: list[r.MessageReceived] = field(default_factory=list)
    handoffs: list[r.HandedOff] = field(default_factory=list)
    plans: list[r.Planned] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    duration: float = 0.0
    ended: r.Ended | None = None
    feedback: r.FeedbackGiven | None = None
    marked_at: float = 0.0  # when feedback was last given or withdrawn
    latest_at: float = 0.0
    compacted: r.Compacted | None = None
    inherited: tuple[Message, ...] = ()
    _seen_calls: set[tuple[str, str, str]] = field(default_factory=set)

    @property
    def id(self) -> str:
        return self.started.run_id

    @property
    def session_id(self) -> str:
        return session_of(self.id)

    @property
    def caller(self) -> RunState:
        """The run whose model is at work: the parent of a program, and otherwise this one."""
        return self.parent if self.parent and self.started.program else self

    @property
    def own_task(self) -> str:
        """The task without the background that a plan's step is also told."""
        return self.started.own_task or self.started.task

    @property
    def history(self) -> tuple[Message, ...]:
        """The messages before its task that stand in no `previous` run."""
        return self.inherited + self.started.history

    @property
    def is_finished(self) -> bool:
        """Whether it ended in a way that leaves nothing to resume."""
        return self.ended is not None and self.ended.status not in INTERRUPTED

    def transcript(self) -> Iterator[Message]:
        """The messages of this run, once each call has a result.

        It leaves out advice and rejected answers, since advice would pass for the user's words.
        """
        started = self.started
        if started.task == r.WITHHELD:
            return
        yield from started.history
        yield Message("user", started.task, attachments=started.attachments)
        early = len(self.received) - sum(len(step.received) for step in self.steps)
        yield from (Message("user", each.text) for each in self.received[:early])
        for step in self.steps:
            if step.reply.actions or step.output is not None:
                yield step.reply.message
                yield from step.result_messages()
            yield from (Message("user", each.text) for each in step.received)

    def turns(self) -> list[RunState]:
        """The runs of its conversation, oldest first, ending with this one."""
        runs = [self]
        while earlier := runs[-1].previous:
            runs.append(earlier)
        return runs[::-1]

    def earlier_turns(self) -> list[Message]:
        """The session's messages before this run's task, or before that of its top-level run."""
        if self.parent:
            return [*self.parent.earlier_turns(), *self.started.history]
        runs = self.turns()
        said = (message for run in runs[:-1] for message in run.transcript())
        return [*runs[0].inherited, *said, *self.started.history]

    def child(self, call_id: str, plan_step: str | None = None) -> RunState | None:
        for child in reversed(self.children):
            if (child.started.call_id, child.started.plan_step) == (call_id, plan_step):
                return child
        return None

    def pending(self) -> Iterator[r.ApprovalRequested]:
        """The approvals that this run and its descendants wait for."""
        for step in self.steps[-1:]:
            for action in step.unfinished:
                if request := step.pending(action.id):
                    yield request
                for child in self.children:
                    if child.started.call_id == action.id:
                        yield from child.pending()

    def apply(self, record: r.RunRecord | r.Ended) -> None:
        self._keep_time(record)
        if isinstance(record, r.ModelCall):
            self._charge(record.usage)
        match record:
            case r.RunStarted():
                task = Message("user", record.task, attachments=record.attachments, tag="task")
                self.conversation.add((*record.history, task))
                self.handoffs.extend(record.handoffs)
                self.prompt = self.conversation.prompt
                self.prompts = {1: self.prompt} if self.prompt else {}
            case r.RunResumed():
                self.ended = None
            case r.PromptSet():
                self.conversation.prompt = self.prompt = self.prompts[len(self.steps) + 1] = record
            case r.Recalled():
                self.recalled = record
                self.conversation.add_before_task(record.messages)
            case r.NotesRecalled():
                self.notes = record
                self.conversation.add_before_task(record.messages)
            case r.MessageReceived():
                self._receive(record)
            case r.HandedOff():
                self.handoffs.append(record)
            case r.ModelReplied():
                self._begin_step(record)
            case r.ToolFinished():
                self._finish_call(record)
            case r.Advised():
                if self.steps:
                    self.steps[-1].advice = record
                else:
                    self.opening_advice = record
                self.conversation.add([Message("user", record.text)])
            case r.Compacted():
                self.compacted, self.inherited = record, ()
                self.conversation.replace(record, self.steps)
            case r.Planned():
                self.plans.append(record)
            case r.Warned():
                self.warnings.append(record.message)
                for step in self.steps[-1:]:
                    step.unjudged.update(record.call_ids)
            case r.Ended():
                self.ended = record
            case _:
                self.steps[-1].apply(record)

    def _keep_time(self, record: r.Stamped) -> None:
        was_waiting = self.ended or isinstance(record, r.RunStarted | r.RunResumed)
        if not was_waiting:
            self.duration += max(0.0, record.at - self.latest_at)
        self.latest_at = record.at

    def _charge(self, usage: Usage) -> None:
        self.usage += usage
        if self.parent:
            self.parent._charge(usage)

    def _receive(self, record: r.MessageReceived) -> None:
        self.received.append(record)
        for step in self.steps[-1:]:
            step.received.append(record)
        self.conversation.add([Message("user", record.text, tag="received")])

    def _begin_step(self, reply: r.ModelReplied) -> None:
        self.steps.append(Step(reply))
        self.conversation.counted = (reply.usage.input_tokens, len(self.conversation.messages))
        self.conversation.add([reply.message])
        if reply.problem:
            self.conversation.add([Message("user", reply.problem)])

    def _finish_call(self, result: r.ToolFinished) -> None:
        step = self.steps[-1]
        step.finish(result)
        if len(step.results) < len(step.reply.actions):
            return
        self.conversation.add(step.result_messages())
        results = [(action, step.results[action.id]) for action in step.actions]
        calls = {(a.tool, repr(sorted(a.arguments.items())), it.observation) for a, it in results}
        step.is_repeat = calls <= self._seen_calls
        self._seen_calls |= calls


class SessionState:
    """A session's runs, children included, by id: all of them, until `drop_old_runs`."""

    def __init__(self, records: Iterable[r.Record] = ()) -> None:
        self.runs: dict[str, RunState] = {}
        self.latest: RunState | None = None  # the last run that has no parent
        self.last_compacted: RunState | None = None  # the last of those that holds a compaction
        for record in records:
            self.apply(record)

    def apply(self, record: r.Record) -> None:
        if isinstance(record, r.ApplicationRecord):
            return
        if isinstance(record, r.RunStarted):
            self._add_run(record)
        if isinstance(record, r.FeedbackGiven | r.FeedbackWithdrawn):
            run = self.runs[record.run_id]
            run.feedback = record if isinstance(record, r.FeedbackGiven) else None
            run.marked_at = record.at
        else:
            self.runs[record.run_id].apply(record)
        if isinstance(record, r.Compacted) and record.parent_id is None:
            self.last_compacted = self.runs[record.run_id]

    def drop_old_runs(self) -> None:
        """Keep the runs from the last compaction on, so that a turn's cost has a bound."""
        oldest = self.last_compacted
        if oldest and oldest.compacted:
            oldest.previous = None
            oldest.inherited = oldest.inherited or _evidence_in(oldest.compacted.messages)
            for id in list(takewhile(oldest.id.__ne__, self.runs)):
                del self.runs[id]

    def _add_run(self, started: r.RunStarted) -> None:
        if started.parent_id is None:
            previous = None if started.restarts else self.latest
            conversation = previous.conversation if previous else Conversation()
            run = self.latest = RunState(started, conversation, previous=previous)
        else:
            parent = self.runs[started.parent_id]
            run = RunState(started, Conversation(), parent)
            parent.children.append(run)
        self.runs[run.id] = run


def _evidence_in(kept: tuple[Message, ...]) -> tuple[Message, ...]:
    """What a compaction kept from before its run's task, and a summary that it put after."""
    task = max((n for n, message in enumerate(kept) if message.tag == "task"), default=len(kept))
    summary = [message for message in kept[task + 1 : task + 2] if message.role == "user"]
    return tuple(
        replace(message, content="") if message.tool_calls and message.content else message
        for message in (*kept[:task], *summary)
        if message.tag in (None, "task", "received")
    )
