"""What the judge reads: the agent's instructions, the session as a transcript, and a question.

The transcript comes from the log, so it is whole even where the agent's own view was compacted.
Earlier questions stay in it, each at the end of a message. A session's requests therefore grow
only at the end, and a provider's cache serves all but the newest part.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.messages import Message, text_tokens
from ai_sdk.core.records import WITHHELD, Reflected
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.core.text import as_json, shorten
from ai_sdk.runtime.run import Run

_MAX_ATTACHMENTS = 4
_PROGRAM_RESULT = 30_000  # characters; a program's results are logged whole
# Some chat templates demand alternating roles. The verdict itself would sway the next one.
_BETWEEN_QUESTIONS = Message("assistant", "(That review is closed.)")
_PASSED_ON = (
    "The instructions of an agent that passed the work on. Its rules hold, its role does not"
)
_SPEAKERS = {"user": "User", "assistant": "Agent", "tool": "Result", "system": "Instructions"}


@dataclass(frozen=True)
class _Entry:
    text: str
    kind: Literal["user", "question", "other"] = "other"
    attachments: tuple[Attachment, ...] = ()


def case_for(run: Run, instructions: str, question: str, room: int) -> list[Message]:
    """Return the judge's messages, in about `room` tokens."""
    system = _within("\n\n".join((instructions, *_briefings(run))), room // 2)
    asked = _Entry(_within(question, room // 4), "question")
    room -= text_tokens(system) + text_tokens(asked.text)
    return [Message("system", system), *_messages([*_fitted(list(_entries(run)), room), asked])]


def quoted(label: str, text: str) -> str:
    """Return a labelled text whose further lines are indented, so none can pass for a label."""
    return f"{label}: " + "\n  ".join(text.splitlines())


def _briefings(run: Run) -> Iterator[str]:
    """Yield the instructions of each agent that has a say in the run, and the tools on offer."""
    runs = [each for each in run.lineage() if not each.agent.program][::-1]
    working = runs[-1]
    fixed = [agent.system_prompt for each in runs for agent in each.agents]
    written = [prompt.instructions for each in runs for prompt in each.state.prompts.values()]
    for text in dict.fromkeys([*fixed, *written]):
        if isinstance(text, str) and text not in working.system_prompt:
            yield _fenced(_PASSED_ON, text)
    if working.system_prompt:
        yield _fenced("The agent's instructions", working.system_prompt)
    if tools := working.prompt.tools:
        yield "\n".join(["Its tools:", *(f"- {it.name}: {it.description}" for it in tools)])


def _fenced(label: str, instructions: str) -> str:
    return f"{label}:\n<instructions>\n{instructions}\n</instructions>"


def _entries(run: Run) -> Iterator[_Entry]:
    *nested, root = (each.state for each in run.lineage())
    states = [*root.turns(), *reversed(nested)]
    skipped_notes = {id for state in states if state.notes for id in state.notes.withdrawn}
    for state in states:
        if state.started.task == WITHHELD:
            continue
        yield from _opening(state, skipped_notes)
        for step in state.steps:
            yield from _step_entries(step)


def _opening(state: RunState, skipped_notes: set[str]) -> Iterator[_Entry]:
    """Yield what stands before a run's first step, and add its notes to `skipped_notes`."""
    started = state.started
    yield from _of_messages(state.history)
    if state.recalled and state.recalled.messages:
        recalled = "\n".join(entry.text for entry in _of_messages(state.recalled.messages))
        yield _Entry(quoted("Recalled from other runs (no evidence for this one)", recalled))
    for note in state.notes.notes if state.notes else ():
        if note.is_trusted and note.id not in skipped_notes:
            skipped_notes.add(note.id)
            label = f"Note, written on {date.fromtimestamp(note.at)}" if note.at else "Note"
            yield _Entry(quoted(label, note.text), "user")
    if call := started.program:
        given = f"\nCalled as {call.function} with {as_json(call.arguments)}" * bool(call.function)
        label = "The calls below are made by this program"
        yield _Entry(quoted(label, call.program.source + given), "user")
    else:
        label = "Task for a sub-agent, from the agent above" if state.parent else "User"
        yield _Entry(quoted(label, started.task), "user", started.attachments)
    early = len(state.received) - sum(len(step.received) for step in state.steps)
    yield from (_Entry(quoted("User", each.text), "user") for each in state.received[:early])


def _of_messages(messages: Iterable[Message]) -> Iterator[_Entry]:
    numbers: dict[str | None, int] = {}
    for message in messages:
        label = _SPEAKERS[message.role]
        if message.role == "tool":
            label += f" {numbers.get(message.tool_call_id, 1)}"
        if message.content or not message.tool_calls:
            kind: Literal["user", "other"] = "user" if message.role == "user" else "other"
            yield _Entry(quoted(label, message.content), kind, message.attachments)
        for number, call in enumerate(message.tool_calls, 1):
            numbers[call.id] = number
            yield _Entry(quoted(f"Call {number}", f"{call.name} {call.arguments}"))


def _step_entries(step: Step) -> Iterator[_Entry]:
    reply = step.reply
    yield from (_Entry(quoted("Result of a search", text)) for text in reply.provider_results)
    if reply.thought:
        yield _Entry(quoted("Agent" if reply.actions else "Agent's reasoning", reply.thought))
    for number, action in enumerate(reply.actions, 1):
        yield _Entry(quoted(f"Call {number}", f"{action.tool} {as_json(action.arguments)}"))
    yield from _questions(review for review in step.reviews if review.call_id)
    if not step.unfinished:
        yield from _results(step)
    if reply.answer is not None:
        yield _Entry(quoted("Agent", reply.answer))
    if reply.problem:
        yield _Entry("The agent's reply could not be used.")
    yield from _questions(review for review in step.reviews if not review.call_id)
    if reply.answer is not None and step.output is None:
        yield _Entry("That answer was taken back, and the user did not get it.")
    yield from (_Entry(quoted("User", each.text), "user") for each in step.received)


def _results(step: Step) -> Iterator[_Entry]:
    for number, action in enumerate(step.actions, 1):
        decision, result = step.decisions.get(action.id), step.results[action.id]
        if decision and decision.arguments is not None:
            edit = f"A person changed the arguments of call {number} to"
            yield _Entry(quoted(edit, as_json(action.arguments)), "user")
        elif decision and decision.approved and action.id in step.approvals:
            yield _Entry(f"A person approved call {number}.", "user")
        text = result.observation
        text = text if step.reply.model else shorten(text, _PROGRAM_RESULT)
        yield _Entry(quoted(f"Result {number}", text), attachments=result.attachments)


def _questions(reviews: Iterable[Reflected]) -> Iterator[_Entry]:
    return (_Entry(review.question, "question") for review in reviews if review.question)


def _fitted(entries: list[_Entry], room: int) -> list[_Entry]:
    """Leave out the oldest entries, the user's last, until the rest fit in `room` tokens."""
    if _size(entries) <= room:
        return entries
    entries = [replace(entry, text=_within(entry.text, room // 4)) for entry in entries]
    stride = room // 4 or 1  # by leaving out this much at a time, a request stays cached for long
    excess = -(-(_size(entries) - room) // stride) * stride
    recent = len(entries) - 3
    left_out = set()
    for position in sorted(range(recent), key=lambda at: entries[at].kind == "user"):
        if excess > 0:
            left_out.add(position)
            excess -= text_tokens(entries[position].text)
    return [
        _Entry("(Entries are left out here for lack of room.)") if at in left_out else entry
        for at, entry in enumerate(entries)
        if not (at in left_out and at - 1 in left_out)
    ]


def _size(entries: Sequence[_Entry]) -> int:
    return sum(text_tokens(entry.text) for entry in entries)


def _within(text: str, tokens: int) -> str:
    return shorten(text, len(text) * tokens // (text_tokens(text) or 1))


def _messages(entries: Sequence[_Entry]) -> list[Message]:
    """Return a user message for each question, with the entries that lead up to it."""
    messages: list[Message] = []
    lines: list[str] = []
    files: list[Attachment] = []
    surplus = sum(len(entry.attachments) for entry in entries) - _MAX_ATTACHMENTS
    for entry in entries:
        files += entry.attachments[max(surplus, 0) :]
        surplus -= len(entry.attachments)
        if entry.kind != "question":
            lines.append(entry.text)
            continue
        text = "\n".join([*lines, "", entry.text]).lstrip()
        messages += [Message("user", text, attachments=tuple(files)), _BETWEEN_QUESTIONS]
        lines, files = [], []
    return messages[:-1]
