"""One model turn and all that followed from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import assert_never

from ai_sdk.core import records as r
from ai_sdk.core.messages import Action, Message
from ai_sdk.core.outcomes import Outcome, outcome_of
from ai_sdk.core.text import as_json

_StepRecord = (
    r.CallChecked
    | r.ApprovalRequested
    | r.ApprovalDecided
    | r.ToolStarted
    | r.StepScored
    | r.Reflected
)


@dataclass(eq=False)
class Step:
    """A reply, and the records about it. The mappings go by call id."""

    reply: r.ModelReplied
    checks: dict[str, r.CallChecked] = field(default_factory=dict)
    call_reviews: dict[str, r.Reflected] = field(default_factory=dict)
    unjudged: set[str] = field(default_factory=set)  # the judge could not be reached
    approvals: dict[str, r.ApprovalRequested] = field(default_factory=dict)
    decisions: dict[str, r.ApprovalDecided] = field(default_factory=dict)
    started: dict[str, r.ToolStarted] = field(default_factory=dict)
    awaited: dict[str, r.ApprovalRequested] = field(default_factory=dict)  # external results
    supplied: dict[str, r.ApprovalDecided] = field(default_factory=dict)
    results: dict[str, r.ToolFinished] = field(default_factory=dict)
    score: r.StepScored | None = None
    reflected: r.Reflected | None = None
    advice: r.Advised | None = None
    received: list[r.MessageReceived] = field(default_factory=list)  # after this step
    reviews: list[r.Reflected] = field(default_factory=list)  # every verdict, in order
    plain_reads: set[str] = field(default_factory=set)  # the ids of finished look-ups
    is_repeat: bool = False  # every call was made before in this run, with the same result

    @property
    def number(self) -> int:
        return self.reply.step

    @property
    def actions(self) -> Sequence[Action]:
        """The reply's calls, with the arguments that a person put in their place."""
        if not self.decisions:
            return self.reply.actions
        return [self._as_edited(action) for action in self.reply.actions]

    def _as_edited(self, action: Action) -> Action:
        decision = self.decisions.get(action.id)
        if decision is None or decision.arguments is None:
            return action
        return replace(action, arguments=decision.arguments)

    @property
    def unfinished(self) -> list[Action]:
        return [action for action in self.actions if action.id not in self.results]

    def pending(self, call_id: str) -> r.ApprovalRequested | None:
        """What an unfinished call waits for."""
        if call_id in self.awaited:
            return None if call_id in self.supplied else self.awaited[call_id]
        return None if call_id in self.decisions else self.approvals.get(call_id)

    def result_messages(self) -> Iterator[Message]:
        """The results as the model sees them: in call order, however they finished."""
        for proposed, action in zip(self.reply.actions, self.actions, strict=True):
            result = self.results[action.id]
            text = result.observation
            if action is not proposed:
                edited = as_json(action.arguments)
                text = f"[The user changed the arguments of this call to {edited}]\n{text}"
            yield Message("tool", text, tool_call_id=action.id, attachments=result.attachments)

    @property
    def effects(self) -> list[r.ToolStarted]:
        """The calls that began and may have changed something. A plain look-up is none."""
        reads = {id for id, checked in self.checks.items() if checked.effect == "read"}
        reads |= self.plain_reads
        return [call for id, call in self.started.items() if call.side_effect and id not in reads]

    @property
    def confidence(self) -> float:
        latest = self.reflected or self.score
        return latest.confidence if latest else 0.0

    @property
    def blocked(self) -> str | None:
        """The reason why a guardrail blocked one of the results."""
        return next((it.blocked for it in self.results.values() if it.blocked), None)

    @property
    def replan_reason(self) -> str | None:
        verdict = self.reflected.reflection if self.reflected else None
        if verdict is None or not verdict.should_replan:
            return None
        return " ".join((*verdict.issues, *verdict.suggestions)) or "The judge asked for it."

    @property
    def proposed_output(self) -> str | None:
        """The answer, or a terminating tool's result."""
        if self.reply.answer is not None:
            return self.reply.answer
        return next((it.output for it in self.results.values() if it.output is not None), None)

    @property
    def output(self) -> str | None:
        """The proposed output, unless it was rejected or the user has spoken since."""
        return None if self.advice or self.received else self.proposed_output

    def apply(self, record: _StepRecord) -> None:
        match record:
            case r.CallChecked():
                self._take_check(record)
            case r.ApprovalRequested(kind="result"):
                self.awaited[record.call_id] = record
            case r.ApprovalDecided() if record.call_id in self.awaited:
                self.supplied[record.call_id] = record
            case r.ApprovalRequested():
                self.approvals[record.call_id] = record
            case r.ApprovalDecided():
                self.decisions[record.call_id] = record
                if record.arguments is not None:  # they are checked anew
                    self.checks.pop(record.call_id, None)
            case r.ToolStarted():
                self.started[record.call_id] = record
            case r.StepScored():
                self.score = record
            case r.Reflected(call_id=str(call_id)):
                self.call_reviews[call_id] = record
                self.reviews += [record] if record.model else []
                self._add_objection(call_id, record)
            case r.Reflected():
                self.reflected = record
                self.reviews.append(record)
            case _:
                assert_never(record)

    def _take_check(self, checked: r.CallChecked) -> None:
        """A call can be judged before its turn to be checked. A new doubt voids an approval."""
        self.checks[checked.call_id] = checked
        review = self.call_reviews.get(checked.call_id)
        if review is None or checked.call_id in self.decisions:
            return
        if review.objection:
            self._add_objection(checked.call_id, review)
        elif not set(checked.doubts) <= set(review.doubts):
            del self.call_reviews[checked.call_id]

    def _add_objection(self, call_id: str, review: r.Reflected) -> None:
        """The policy, a person and the traces find the judge's objection among the doubts."""
        if review.objection and (checked := self.checks.get(call_id)):
            doubts = (*checked.doubts, review.objection)
            confidence = min(checked.confidence, review.confidence)
            self.checks[call_id] = replace(checked, doubts=doubts, confidence=confidence)

    def finish(self, result: r.ToolFinished) -> None:
        if result.outcome is None:
            result = replace(result, outcome=self._format_1_outcome(result))
        elif result.call_id not in self.checks:  # From format 2 on, all other calls have a check.
            self.plain_reads.add(result.call_id)
        self.results[result.call_id] = result

    def _format_1_outcome(self, result: r.ToolFinished) -> Outcome:
        """Format 1 kept what became of a call only as a sentence."""
        if not result.is_error:
            return outcome_of(result.observation)
        if result.call_id in self.started:
            return "unknown" if "outcome is unknown" in result.observation else "failed"
        return "denied" if result.observation.startswith("Error: Denied") else "invalid"
