"""The pieces of evidence in one run, each with its place and what the model itself put into it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain
from operator import attrgetter
from typing import Any

from ai_sdk.checks.arguments import leaves, names_new_thing, role_of
from ai_sdk.checks.matching import Span, holds, spans_of
from ai_sdk.checks.values import Value
from ai_sdk.core.doubts import Place, ValueSource
from ai_sdk.core.messages import Action
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step

_ORIGINS = {"user": "user", "system": "system", "tool": "result", "assistant": "derived"}
_PROGRAM_STEPS = 8
_LONGEST_RESULT = 200_000  # Only a program is given longer ones.


@dataclass(slots=True)
class Source:
    """One piece of evidence.

    Attributes:
        origin: `system`, `user`, `note`, `result`, or `derived` for the model's accepted words.
        place: Its `start` is where `text` begins in the record's own text, if it stands there.
        echo: What the model itself put in. The text is no source for the values there.
        is_lookup: A result of a read, whose dates are its own even if the call named them.
        is_secondhand: The output of a sub-agent or a program, which hides where it was found.
    """

    text: str
    origin: str
    place: Place
    echo: Any = None
    tool: str | None = None
    is_lookup: bool = False
    is_secondhand: bool = False

    def spans(self, value: Value) -> Iterator[Span]:
        for span in spans_of(self.text, value):
            if self._only_echoes(value):
                return
            yield span

    def place_of(self, span: Span) -> Place:
        if (offset := self.place.start) is None:
            return self.place
        return replace(self.place, start=offset + span[0], end=offset + span[1])

    def _only_echoes(self, value: Value) -> bool:
        if not self.echo or (self.is_lookup and value.kind in ("date", "time")):
            return False
        given = [leaf for name, leaf in leaves(self.echo) if role_of(name) != "setting"]
        if value.kind == "number":  # a date's day is not the count that a result gives
            given = [leaf for leaf in given if not _is_date(leaf)]
        return holds("\n".join(map(str, given)), value)


def sources_of(state: RunState) -> Iterator[Source]:
    return chain(words_of_user(state), findings_of(state), history_of(state))


def words_of_user(state: RunState) -> Iterator[Source]:
    """Yield what the run was told, newest first. A brief that a model wrote is not the user's."""
    if state.started.program:
        return
    for index, message in reversed(list(enumerate(state.received))):
        yield Source(message.text, "user", Place("message", state.id, index=index, start=0))
    brief, place = _brief_of(state), Place("task", state.id, start=0)
    yield Source(state.started.task, "user" if brief is None else "derived", place, brief)
    for step in filter(attrgetter("decisions"), state.steps):
        for call_id, decision in step.decisions.items():
            if decision.arguments is not None:
                place = Place("edit", state.id, step.number, call_id)
                yield Source(repr(decision.arguments), "user", place)


def findings_of(state: RunState) -> Iterator[Source]:
    """Yield the run's results, what its writes established, and its notes."""
    steps = state.steps
    if state.started.program and not state.ended:  # Each of its many calls searches these.
        steps = steps[:_PROGRAM_STEPS] + steps[_PROGRAM_STEPS:][-_PROGRAM_STEPS:]
    for step in reversed(steps):
        for index, text in enumerate(step.reply.provider_results):
            place = Place("provider_result", state.id, step.number, index=index, start=0)
            yield Source(text, "result", place)
        is_under_way = step is state.steps[-1] and step.score is None
        for action in step.actions:
            if action.id in step.results and not is_under_way:
                yield from _result(state, step, action)
            yield from _established(state, step, action)
    for note in state.notes.notes if state.notes else ():
        if note.is_trusted:
            yield Source(note.text, "note", Place("note", state.id, id=note.id, start=0))
            if note.at:  # The prompt shows a note with its day.
                day = date.fromtimestamp(note.at).isoformat()
                yield Source(day, "note", Place("note", state.id, id=note.id))
        yield Source(note.id, "note", Place("note", state.id, id=note.id))


def inner_findings_of(state: RunState) -> Iterator[Source]:
    """Yield what the run's finished sub-agents and programs found."""
    for child in reversed(state.children):
        if child.is_finished:
            yield from chain(findings_of(child), inner_findings_of(child))


def history_of(state: RunState) -> Iterator[Source]:
    """Yield the messages before its task that stand in no earlier run, newest first."""
    history, kept = state.history, len(state.inherited)
    calls = {call.id: call for message in history for call in message.tool_calls}
    for index, message in reversed(list(enumerate(history, -kept))):
        place = Place("history", state.id, index=index, start=0)
        call = calls.get(message.tool_call_id or "")
        yield Source(
            message.content,
            _ORIGINS[message.role],
            place if index >= 0 else Place("summary", state.id),
            call and call.arguments,
            call.name if call else None,
        )


def _established(state: RunState, step: Step, action: Action) -> Iterator[Source]:
    """A write establishes the names that it gives to new things, and its accepted values."""
    checked = step.checks.get(action.id)
    if checked and checked.effect == "write" and action.id in step.started:
        is_settled = _was_settled(state, step, action.id)
        accepted = [
            each.value for each in checked.sources if is_settled or each.origin == "derived"
        ]
        new_names = [
            str(leaf)
            for name, leaf in leaves(action.arguments)
            if names_new_thing(action.tool, name) or role_of(name) == "made_up"
            if " " not in str(leaf)[:200] and action.id in step.results
        ]
        place = Place("call", state.id, step.number, action.id)
        yield Source("\n".join(accepted + new_names), "derived", place)


def _result(state: RunState, step: Step, action: Action) -> Iterator[Source]:
    result, checked = step.results[action.id], step.checks.get(action.id)
    if checked and any(doubt.code == "copied_example" for doubt in checked.doubts):
        return  # It has true facts about the wrong subject.
    children = [child for child in state.children if child.started.call_id == action.id]
    is_trusted = not (step.reply.model or state.started.program)
    echo = [None if is_trusted else action.arguments, *map(invented_in, children)]
    is_read = not children and (not checked or checked.effect == "read")
    place = Place("result", state.id, step.number, action.id, start=0)
    is_lookup = is_read and result.outcome == "ok"
    text = result.observation[: _LONGEST_RESULT if state.started.program else None]
    yield Source(text, "result", place, echo, action.tool, is_lookup, bool(children))


def _was_settled(state: RunState, step: Step, call_id: str) -> bool:
    """Whether a person or the judge vouched for the call."""
    decision, review = step.decisions.get(call_id), step.call_reviews.get(call_id)
    is_approved = bool(decision and decision.approved and decision.result is None)
    return is_approved or bool(review and review.confidence >= state.started.confidence_threshold)


def _brief_of(state: RunState) -> dict[str, Any] | None:
    """The arguments of the parent's call, if a model wrote them and no person approved them."""
    for step in reversed(state.parent.steps) if state.parent else ():
        for action in step.actions:
            if action.id == state.started.call_id:
                is_trusted = not step.reply.model or action.id in step.decisions
                return None if is_trusted else action.arguments
    return None


def invented_in(state: RunState) -> list[str]:
    """Return the values without a source, which the run's answer or its error may quote."""
    invented = []
    for step in state.steps:
        is_vouched_for = step.reflected and step.output is not None and accepted_answer(state)
        if step.score and step.score.sources and not is_vouched_for and not has_attachments(state):
            invented += unsourced(step.score.sources)
        for call_id, checked in step.checks.items():
            invented += () if _was_settled(state, step, call_id) else unsourced(checked.sources)
    scores = (step.score for step in state.steps if step.score and invented)
    found_later = {source.value for score in scores for source in score.sources if source.origin}
    return [value for value in invented if value not in found_later]


def has_attachments(state: RunState) -> bool:
    results = (result for step in state.steps for result in step.results.values())
    return bool(state.started.attachments) or any(result.attachments for result in results)


def unsourced(sources: tuple[ValueSource, ...]) -> list[str]:
    return [source.value for source in sources if source.origin is None]


def accepted_answer(state: RunState) -> str:
    ended = state.ended
    return ended.output or "" if ended and ended.status == "completed" else ""


def _is_date(leaf: object) -> bool:
    return isinstance(leaf, str) and leaf[4:5] == leaf[7:8] == "-" and leaf[:4].isdigit()
