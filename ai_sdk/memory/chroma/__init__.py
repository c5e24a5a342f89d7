"""Chroma as a `VectorStore`: embedded in a folder, or behind `chroma run`."""

from ai_sdk.memory.chroma.folder import ChromaFolder
from ai_sdk.memory.chroma.server import ChromaServer

__all__ = ["ChromaFolder", "ChromaServer"]
