"""The pieces of evidence in one run, each with what the model itself put into it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ai_sdk.checks.arguments import leaves, names_new_thing, role_of
from ai_sdk.checks.matching import holds
from ai_sdk.checks.values import Value
from ai_sdk.core.doubts import ValueSource
from ai_sdk.core.messages import Action, Message
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step


@dataclass(slots=True)
class Source:
    """One piece of evidence.

    Attributes:
        origin: `system`, `user`, `note`, `result`, or `derived` for the model's accepted words.
        echo: What the model itself put in. The text is no source for the values there.
        is_lookup: A result of a read, whose dates are its own even if the call named them.
    """

    text: str
    origin: str
    step: int | None = None
    echo: Any = None
    is_lookup: bool = False

    def has(self, value: Value) -> bool:
        return holds(self.text, value) and not self.only_echoes(value)

    def only_echoes(self, value: Value) -> bool:
        if not self.echo or (self.is_lookup and value.kind in ("date", "time")):
            return False
        given = [leaf for name, leaf in leaves(self.echo) if role_of(name) != "setting"]
        if value.kind == "number":  # a date's day is not the count that a result gives
            given = [leaf for leaf in given if not _is_date(leaf)]
        return holds("\n".join(map(str, given)), value)


def runs_before(state: RunState) -> Iterator[RunState]:
    while state.previous:
        state = state.previous
        yield state


def was_settled(state: RunState, step: Step, call_id: str) -> bool:
    """Whether a person or the judge vouched for the call."""
    decision, review = step.decisions.get(call_id), step.call_reviews.get(call_id)
    is_approved = bool(decision and decision.approved and decision.result is None)
    return is_approved or bool(review and review.confidence >= state.started.confidence_threshold)


def sources_of(state: RunState, is_own: bool) -> Iterator[Source]:
    for message in reversed(state.received):
        yield Source(message.text, "user")
    yield Source(state.started.task, "user", echo=state.parent and _brief_of(state))
    for step in reversed(state.steps):
        number = step.number if is_own else None
        for text in step.reply.provider_results:
            yield Source(text, "result", number)
        is_under_way = step is state.steps[-1] and step.score is None
        for action in step.actions:
            if step.decisions or _is_write(step, action):
                yield from _of_arguments(state, step, action)
            if action.id in step.results and not is_under_way:
                yield from _of_result(state, step, action, number)
    for note in state.notes.notes if state.notes else ():
        yield Source(f"{note.id}\n{note.text}" if note.is_trusted else note.id, "note")
    yield from _of_messages(state.history)


def _is_write(step: Step, action: Action) -> bool:
    return action.id in step.checks and step.checks[action.id].effect == "write"


def _of_arguments(state: RunState, step: Step, action: Action) -> Iterator[Source]:
    """A person's edit, or what a write established: its new names and its accepted values."""
    checked, decision = step.checks.get(action.id), step.decisions.get(action.id)
    if decision and decision.arguments is not None:
        yield Source(repr(decision.arguments), "user")
    elif checked and checked.effect == "write" and action.id in step.started:
        is_settled = was_settled(state, step, action.id)
        accepted = [
            each.value for each in checked.sources if is_settled or each.origin == "derived"
        ]
        new_names = [
            str(leaf)
            for name, leaf in leaves(action.arguments)
            if names_new_thing(action.tool, name) or role_of(name) == "made_up"
            if " " not in str(leaf)[:200] and step.results.get(action.id)
        ]
        yield Source("\n".join(accepted + new_names), "derived")


def _of_result(state: RunState, step: Step, action: Action, number: int | None) -> Iterator[Source]:
    result, checked = step.results[action.id], step.checks.get(action.id)
    if checked and any(doubt.code == "copied_example" for doubt in checked.doubts):
        return  # true facts about the wrong subject
    children = [child for child in state.children if child.started.call_id == action.id]
    echo = [action.arguments if step.reply.model else None, *map(invented_in, children)]
    is_lookup = (
        result.outcome == "ok" and not children and (not checked or checked.effect == "read")
    )
    yield Source(result.observation, "result", number, echo, is_lookup)


def _of_messages(messages: tuple[Message, ...]) -> Iterator[Source]:
    calls = {call.id: call.arguments for message in messages for call in message.tool_calls}
    origins = {"user": "user", "system": "system", "tool": "result", "assistant": "derived"}
    for message in reversed(messages):
        yield Source(
            message.content, origins[message.role], echo=calls.get(message.tool_call_id or "")
        )


def _brief_of(state: RunState) -> Any:
    """The arguments of the parent's call, if a model wrote them and nobody vouched for them."""
    for step in reversed(state.parent.steps) if state.parent else ():
        for action in step.actions:
            if action.id == state.started.call_id and state.parent:
                is_trusted = not step.reply.model or was_settled(state.parent, step, action.id)
                return None if is_trusted else action.arguments
    return None


def invented_in(state: RunState) -> list[str]:
    """A run's answer, or the reason why it gave none, may quote values that had no source."""
    invented = []
    for step in state.steps:
        is_vouched_for = step.reflected and step.output is not None and accepted_answer(state)
        if step.score and step.score.sources and not is_vouched_for and not has_attachments(state):
            invented += unsourced(step.score.sources)
        for call_id, checked in step.checks.items():
            invented += () if was_settled(state, step, call_id) else unsourced(checked.sources)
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
