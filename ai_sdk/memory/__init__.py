"""Episodic memory: finished runs are stored, and recalled for tasks that ask the same."""

from ai_sdk.memory.hook import MemoryHook
from ai_sdk.memory.manager import MemoryManager
from ai_sdk.memory.store import Entry, VectorStore

__all__ = ["Entry", "MemoryHook", "MemoryManager", "VectorStore"]
