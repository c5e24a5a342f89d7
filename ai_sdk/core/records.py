"""What a run writes to its log. Each record is also an event; see `events.py` for the rest.

Field names and defaults are the stored format: a released one never changes its meaning,
and a new one needs a default.
"""

from dataclasses import dataclass, fields
from typing import Any, Literal

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.doubts import Doubt, ValueSource
from ai_sdk.core.execution import ExecutionStatus, PlanStep, RecalledEpisode, ReflectionResult
from ai_sdk.core.messages import Action, Message, ToolSpec
from ai_sdk.core.model import StopReason
from ai_sdk.core.outcomes import Effect, Outcome
from ai_sdk.core.routines import Routine
from ai_sdk.core.usage import Usage

ProtocolName = Literal["native", "text", "json"]
Reach = Literal["run", "scope", "shared"]
WITHHELD = "[withheld by a guardrail]"  # stands in a record for the text that was blocked


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Stamped:
    """Whose event this is, and when it happened in Unix seconds. The run fills these in."""

    run_id: str = ""
    parent_id: str | None = None
    at: float = 0.0

    # Written once here: having `dataclass` compile them for each event would slow every start.
    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        shown = (f"{field.name}={getattr(self, field.name)!r}" for field in fields(self))
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HandedOff(Stamped):
    """Another agent goes on with the conversation, by a call of `tool`.

    With `stay`, the session's next turn begins with that agent too.
    """

    type: Literal["handed_off"] = "handed_off"
    step: int
    tool: str
    agent_name: str
    confidence_threshold: float = 0.0
    stay: bool = False


@dataclass(frozen=True)
class Program:
    """Python source that calls tools. `routine` is its id in memory; the model's own has none.

    `today` is the date that the run, and not its model, passes to the parameter of that name.
    """

    source: str
    routine: str | None = None
    today: str | None = None


@dataclass(frozen=True, kw_only=True)
class ProgramCall:
    """All that a program needs to make the same calls again. `clock` is its "now", in ISO form."""

    program: Program
    function: str = ""
    arguments: dict[str, Any]
    clock: str
    seed: int


@dataclass(frozen=True)
class ChatCursor:
    """How far a front end's own copy of the conversation went when it sent a message.

    `count` is the number of the user's messages in it, and `digest` a hash of their ids and
    contents. `taken` has the id and the hash of each that was new, and `follows` the id of the run
    that they came after. `context` is a hash of what the front end showed.
    """

    count: int
    digest: str
    context: str = ""
    taken: tuple[tuple[str, str], ...] = ()
    follows: str = ""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunStarted(Stamped):
    """A task was taken up. A child names the parent's call, and plan step, that began it.

    `own_task` is a plan step's task without the background that `task` adds to it. A child with
    a `program` takes its turns from the sandbox, and calls no model. A run that `restarts` sees its
    `history` in place of the session's earlier runs. One that `is_anonymous` has no user: its
    `scope` only keeps its memories from other visitors.
    """

    type: Literal["run_started"] = "run_started"
    agent_id: str
    agent_name: str
    task: str
    attachments: tuple[Attachment, ...] = ()
    history: tuple[Message, ...] = ()
    scope: str | None = None
    confidence_threshold: float = 0.0
    call_id: str | None = None
    plan_step: str | None = None
    own_task: str | None = None
    memory: str | None = None  # the folder of the agent's memory, by which the viewer finds it
    program: ProgramCall | None = None
    handoffs: tuple[HandedOff, ...] = ()  # those of earlier turns that still hold, at step 0
    cursor: ChatCursor | None = None
    restarts: bool = False
    is_anonymous: bool = False

    @property
    def owner(self) -> str | None:
        """The scope that may use the session."""
        return None if self.is_anonymous else self.scope


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunResumed(Stamped):
    """An interrupted run goes on."""

    type: Literal["run_resumed"] = "run_resumed"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PromptSet(Stamped):
    """What stands before the conversation in each request from here on.

    `instructions` is the part of `system` that the application's function wrote, if one did.
    `found` names the tools that a search has added.
    """

    type: Literal["prompt_set"] = "prompt_set"
    protocol: ProtocolName
    system: str
    tools: tuple[ToolSpec, ...] = ()
    instructions: str | None = None
    found: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Recalled(Stamped):
    """Memory was searched; `messages` go just before the task, and `programs` become tools."""

    type: Literal["recalled"] = "recalled"
    episodes: tuple[RecalledEpisode, ...] = ()
    messages: tuple[Message, ...] = ()
    routine: Routine | None = None
    programs: tuple[Program, ...] = ()
    quoted: tuple[Message, ...] = ()  # the example's turns, if `messages` only quote them

    @property
    def turns(self) -> tuple[Message, ...]:
        """What was recalled, with the example as calls and results however it was shown."""
        return self.quoted or self.messages


@dataclass(frozen=True)
class RecalledNote:
    """A note in the prompt. One that is not trusted is no evidence and no rule."""

    id: str
    text: str
    is_trusted: bool = True
    at: float = 0.0  # when it was last stated
    agent_id: str = ""  # whose memory holds it


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NotesRecalled(Stamped):
    """Notes bear on the task; `messages` go just before it."""

    type: Literal["notes_recalled"] = "notes_recalled"
    notes: tuple[RecalledNote, ...] = ()
    withdrawn: tuple[str, ...] = ()  # the ids of notes that an earlier turn saw, now deleted
    messages: tuple[Message, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MessageReceived(Stamped):
    """The user said something while the agent worked. After an answer, it sets that aside."""

    type: Literal["message_received"] = "message_received"
    text: str
    cursor: ChatCursor | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ModelCall(Stamped):
    """The fields of every record that paid for a model call."""

    model: str = ""
    usage: Usage = Usage()
    duration: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ModelReplied(ModelCall):
    """A step began with this reply: actions, an answer, or a problem that the model is told."""

    type: Literal["model_replied"] = "model_replied"
    step: int
    message: Message
    thought: str = ""
    actions: tuple[Action, ...] = ()
    answer: str | None = None
    problem: str | None = None
    stop_reason: StopReason | Literal["guardrail"] = "end"
    provider_results: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CallChecked(Stamped):
    """What the checks found in a call that has not run yet. A clean read may have none."""

    type: Literal["call_checked"] = "call_checked"
    step: int
    call_id: str
    tool: str
    confidence: float
    effect: Effect = "undeclared"
    doubts: tuple[Doubt, ...] = ()
    sources: tuple[ValueSource, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ApprovalRequested(Stamped):
    """A call waits: for a person's word, as a policy asked, or for an external tool's result."""

    type: Literal["approval_requested"] = "approval_requested"
    id: str
    call_id: str
    tool: str
    arguments: dict[str, Any]
    message: str = ""
    kind: Literal["approval", "result"] = "approval"
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ApprovalDecided(Stamped):
    """A person denied or approved a call, perhaps with other `arguments`, or gave its `result`.

    `blocked` is a guardrail's reason for withholding that result.
    """

    type: Literal["approval_decided"] = "approval_decided"
    call_id: str
    approved: bool
    reason: str = ""
    arguments: dict[str, Any] | None = None
    result: str | None = None
    blocked: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ToolStarted(Stamped):
    """A tool is about to run. It is in the log before the tool can have any effect."""

    type: Literal["tool_started"] = "tool_started"
    step: int
    call_id: str
    tool: str
    arguments: dict[str, Any]
    side_effect: bool = True


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ToolFinished(Stamped):
    """A call has its result. One that was refused finishes without having started.

    `output` is a terminating tool's whole result, and `blocked` a guardrail's reason.
    `outcome` is `None` only in a log of format 1; a run's state always has it.
    """

    type: Literal["tool_finished"] = "tool_finished"
    step: int
    call_id: str
    tool: str
    observation: str
    is_error: bool = False
    outcome: Outcome | None = None
    attachments: tuple[Attachment, ...] = ()
    output: str | None = None
    blocked: str | None = None
    duration: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StepScored(Stamped):
    """A step's confidence from evidence alone, and what lowered it.

    `doubts` are the reasons; `findings` are the same doubts whole, which format 1 lacks.
    """

    type: Literal["step_scored"] = "step_scored"
    step: int
    confidence: float
    doubts: tuple[str, ...] = ()
    findings: tuple[Doubt, ...] = ()
    sources: tuple[ValueSource, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Reflected(ModelCall):
    """The judge gave a verdict on a step or, with `call_id`, on a call that has not run yet.

    Calls that were judged together each have a record, and the first has the `usage` and the
    `question`. One without a `model` carries an earlier verdict over to a repeat of a held call.

    Attributes:
        confidence: The step's or call's, with the verdict weighed in.
        question: What the judge was asked after the transcript, with the notes that it was shown.
        doubts: Those of the checks about the call, when it was judged.
        objection: Why the judge would hold the call.
    """

    type: Literal["reflected"] = "reflected"
    reflection: ReflectionResult
    confidence: float
    call_id: str | None = None
    question: str = ""
    doubts: tuple[Doubt, ...] = ()
    objection: Doubt | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Advised(Stamped):
    """Text was added to the conversation after a step. After an answer, it rejects that."""

    type: Literal["advised"] = "advised"
    step: int
    text: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Compacted(ModelCall):
    """From here on the model sees `messages` in place of the conversation so far.

    `window` is set when the provider refused a request as too long: the size to keep to now.
    """

    type: Literal["compacted"] = "compacted"
    messages: tuple[Message, ...]
    window: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Planned(Stamped):
    """A plan was accepted, and the call `call_id` carries it out."""

    type: Literal["planned"] = "planned"
    call_id: str
    steps: tuple[PlanStep, ...]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Warned(Stamped):
    """Something failed that the run can do without. `call_ids` are calls left unjudged by it."""

    type: Literal["warned"] = "warned"
    message: str
    call_ids: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Ended(Stamped):
    """The run ended. Listeners get `RunEnded`, with the whole execution, in its place."""

    type: Literal["ended"] = "ended"
    status: ExecutionStatus
    output: str | None = None
    confidence: float = 0.0
    error: str | None = None
    error_code: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FeedbackGiven(Stamped):
    """Someone said whether the run was right. `reach` is whom the note is meant for."""

    type: Literal["feedback_given"] = "feedback_given"
    success: bool
    note: str = ""
    reach: Reach | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FeedbackWithdrawn(Stamped):
    """The run's feedback was taken back."""

    type: Literal["feedback_withdrawn"] = "feedback_withdrawn"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ApplicationRecord(Stamped):
    """The application's own JSON data. It belongs to no run, and no model sees it."""

    type: Literal["application"] = "application"
    name: str
    data: Any = None


RunRecord = (
    RunStarted
    | RunResumed
    | PromptSet
    | Recalled
    | NotesRecalled
    | MessageReceived
    | HandedOff
    | ModelReplied
    | CallChecked
    | ApprovalRequested
    | ApprovalDecided
    | ToolStarted
    | ToolFinished
    | StepScored
    | Reflected
    | Advised
    | Compacted
    | Planned
    | Warned
)
Record = RunRecord | Ended | FeedbackGiven | FeedbackWithdrawn | ApplicationRecord
