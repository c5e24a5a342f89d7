"""Tools with which an agent keeps what its user tells it."""

from typing import Any

from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import AgentError, ConfigurationError, ToolError
from ai_sdk.memory import MemoryManager
from ai_sdk.memory.notes.note import new_note
from ai_sdk.memory.notes.origin import origin_of
from ai_sdk.runtime.calls import running_call
from ai_sdk.tools import Tool, tool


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
