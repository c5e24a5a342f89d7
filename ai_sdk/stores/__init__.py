"""Where sessions are kept: in memory, in a folder, or in PostgreSQL."""

from ai_sdk.stores.base import StateStore
from ai_sdk.stores.in_memory import InMemoryStateStore
from ai_sdk.stores.jsonl import JsonlStateStore
from ai_sdk.stores.log import SessionLog
from ai_sdk.stores.postgres import PostgresStateStore
from ai_sdk.stores.snapshot import RunSummary, SessionSummary

__all__ = [
    "InMemoryStateStore",
    "JsonlStateStore",
    "PostgresStateStore",
    "RunSummary",
    "SessionLog",
    "SessionSummary",
    "StateStore",
]
