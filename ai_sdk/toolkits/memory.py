"""Tools with which an agent keeps what its user tells it, and whether a note is the user's."""

import re
from collections.abc import Iterator
from typing import Any

from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import AgentError, ConfigurationError, ToolError
from ai_sdk.core.state import RunState
from ai_sdk.core.text import stem
from ai_sdk.memory import MemoryManager
from ai_sdk.memory.notes.note import Origin, new_note
from ai_sdk.runtime.calls import running_call
from ai_sdk.tools import Tool, tool
from ai_sdk.tools.search import words_of

_FROM_THE_USER = 0.6  # of a note's words, where a tool could have inspired the rest
_FRAMING = """a about always am an and are as asked at be by called customer for from had has have
    he her his i in is it its likes me my named note now of on or our prefers remember s said says
    she that the their they this to told user wants was we were with"""
_JOINED = r"(?a)\w+(?:[-.@/:+]\w+)+"  # an address or a code counts only whole
_OWN_TOOLS = ("save_note", "forget_note")


def memory_tools(memory: MemoryManager) -> list[Tool[..., Any]]:
    """`save_note(text)` and `forget_note(id)`, which reach only the scope of the run."""
    if not isinstance(memory, MemoryManager):
        raise ConfigurationError(f"memory_tools takes a MemoryManager, not {memory!r:.80}.")

    async def save_note(text: str, context: ToolContext[Any]) -> str:
        """Keep a lasting fact or preference that the user told you, for later conversations.

        Args:
            text: One fact, complete in itself, in the user's own words.
        """
        state = running_call(context).run.state
        try:
            note = await memory._run(
                lambda archive: archive.add_note(
                    new_note(text, state.started.scope, False, origin_of(text, state))
                )
            )
        except AgentError as error:  # memory that fails never costs the run
            raise ToolError(f"The note was not saved. {error.message}") from error
        return f"Saved as {note.id}."

    async def forget_note(id: str, context: ToolContext[Any]) -> str:
        """Delete a saved note that no longer holds, or that the user wants forgotten.

        Args:
            id: The note's id, which is shown in brackets after it.
        """
        id, scope = id.strip("[] "), running_call(context).run.state.started.scope
        try:
            count = await memory._run(lambda archive: archive.forget_note(id, scope))
        except AgentError as error:
            raise ToolError(f"The note was not forgotten. {error.message}") from error
        if not count:
            raise ToolError(f"This user has no note {id!r:.80}.")
        return "Forgotten."

    return [tool(save_note, builtin=True), tool(forget_note, builtin=True)]


def origin_of(text: str, run: RunState) -> Origin:
    """A sub-agent's task was written by a model, so only the outermost run has a user."""
    root = run
    while root.parent:
        root = root.parent
    words = _stems(text) - _stems(_FRAMING)
    added = words - _stems(" ".join(_user_texts(root)))
    if any(character.isdigit() or not character.isalnum() for character in "".join(added)):
        return "tool"  # a number, code or address that the user never gave
    results = " ".join(_tool_texts(run))
    if not results and run is root:
        return "user"
    is_mostly_theirs = len(added) <= (1 - _FROM_THE_USER) * len(words)
    return "user" if is_mostly_theirs and added.isdisjoint(_stems(results)) else "tool"


def _stems(text: str) -> set[str]:
    words = {stem(word) for word in words_of(re.sub(_JOINED, " ", text))}
    return words.union(re.findall(_JOINED, text.lower()))


def _user_texts(root: RunState) -> Iterator[str]:
    for turn in root.turns():
        yield turn.started.task
        yield from (message.text for message in turn.received)
        yield from (message.content for message in turn.started.history if message.role == "user")
        yield from (message.content for message in turn.inherited if message.tag == "task")


def _tool_texts(run: RunState) -> Iterator[str]:
    """Whatever the model has read that neither its user nor the application wrote."""
    if run.parent:
        yield from _tool_texts(run.parent)
    for turn in run.turns():
        yield from (message.content for message in turn.started.history if message.role != "user")
        yield from (message.content for message in turn.inherited if message.tag != "task")
        if turn.started.attachments:
            yield "attachment"
        if turn.recalled:
            yield from (it.content for it in turn.recalled.turns if it.role == "tool")
        if turn.notes:
            yield from (note.text for note in turn.notes.notes if not note.is_trusted)
        for step in turn.steps:
            yield from step.reply.provider_results
            yield from (r.observation for r in step.results.values() if r.tool not in _OWN_TOOLS)
