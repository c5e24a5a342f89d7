"""Episodic memory: finished runs are stored, and recalled for tasks that ask the same."""

from ai_sdk.memory.chroma import ChromaStore
from ai_sdk.memory.hook import MemoryHook
from ai_sdk.memory.manager import MemoryManager
from ai_sdk.memory.notes.hook import NotesHook
from ai_sdk.memory.store import Entry, VectorStore
from ai_sdk.runtime.run import Hook

__all__ = ["ChromaStore", "Entry", "MemoryManager", "VectorStore", "memory_hooks"]


def memory_hooks(manager: MemoryManager) -> list[Hook]:
    return [MemoryHook(manager), NotesHook(manager.agent_id, manager._relevant_notes)]
