"""What the judge is shown: all that the model saw, cut to fit, and what the checks found."""

from collections.abc import Iterator, Sequence

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.messages import Action, Message
from ai_sdk.core.step import Step
from ai_sdk.core.text import shorten
from ai_sdk.runtime.run import Run

_EARLIER_MESSAGES = 40
_MAX_ATTACHMENTS = 4


def case_for(run: Run, call: Action | None, doubts: Sequence[Doubt], room: int) -> str:
    """The case in about `room` characters. With a `call`, that is what is to be judged."""
    state = run.state
    tools = "; ".join(f"{spec.name}: {spec.description[:120]}" for spec in run.prompt.tools)
    each = max(room // (2 * len(state.steps)), 200)
    transcript = "\n".join(line for step in state.steps for line in _step_lines(step, each))
    notes = state.notes.notes if state.notes else ()
    recalled = _lines(state.recalled.messages if state.recalled else (), room // 16)
    sections = {
        "The agent's instructions": shorten(run.system_prompt, room // 6),
        "Its tools": shorten(tools, room // 16),
        "Notes": shorten("\n".join(note.text for note in notes if note.is_trusted), room // 12),
        "Recalled from past runs (guidance, and no evidence for this task's facts)": shorten(
            "\n".join(recalled), room // 8
        ),
        "Earlier turns": shorten("\n".join(_lines(_earlier_turns(run), room // 16)), room // 4),
        "The task of the agent that delegated this one": shorten(
            state.parent.started.task if state.parent and not state.started.own_task else "",
            room // 12,
        ),
        "Task": shorten(state.started.task, room // 8),
        "Transcript": shorten(transcript, room // 2),
        "Judge this call, which has not run yet": (
            f"{call.tool} {shorten(str(call.arguments), room // 8)}" if call else ""
        ),
        "Automatic checks could not confirm": " ".join(doubt.reason for doubt in doubts),
    }
    return "\n\n".join(f"{title}:\n{text}" for title, text in sections.items() if text)


def attachments_for(run: Run) -> tuple[Attachment, ...]:
    messages = run.state.conversation.messages
    return tuple(each for message in messages for each in message.attachments)[-_MAX_ATTACHMENTS:]


def _earlier_turns(run: Run) -> list[Message]:
    messages = [each for each in run.state.conversation.messages if each.tag != "recalled"]
    task = max(position for position, each in enumerate(messages) if each.tag == "task")
    return messages[:task][-_EARLIER_MESSAGES:]


def _lines(messages: Sequence[Message], limit: int) -> Iterator[str]:
    for message in messages:
        calls = "".join(f" {call.name} {call.arguments}" for call in message.tool_calls)
        if message.content or calls:
            yield f"{message.role}: {shorten(message.content + calls, limit)}"


def _step_lines(step: Step, limit: int) -> Iterator[str]:
    reply = step.reply
    yield f"Step {step.number}. {shorten(reply.thought, limit)}".rstrip()
    yield from (f"Observation: {shorten(text, limit)}" for text in reply.provider_results)
    for action in step.actions:
        yield f"Call: {action.tool} {shorten(str(action.arguments), limit)}"
        if result := step.results.get(action.id):
            yield f"Observation: {shorten(result.observation, limit)}"
    if reply.answer is not None:
        yield f"Proposed answer: {shorten(reply.answer, limit)}"
    if reply.problem:
        yield "The reply could not be used."
    yield from (f"The user added: {shorten(message.text, limit)}" for message in step.received)
