"""Facts and rules, which are recalled for any task that they bear on."""

from ai_sdk.memory.notes.note import Note

__all__ = ["Note"]
