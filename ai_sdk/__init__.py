"""Agents that check their own work and get better with use."""

from importlib import import_module
from typing import TYPE_CHECKING

# A name's module is loaded on first use, so that a program pays only for what it imports.
_MODULES = {
    "agents": ["Agent", "AgentBuilder", "PlanExecuteAgentBuilder", "ReactAgentBuilder"],
    "checks": ["Proposal"],
    "core.attachments": ["Attachment"],
    "core.context": ["Decision", "PolicyRequest", "RunContext", "ToolContext"],
    "core.doubts": ["Doubt"],
    "core.errors": ["AgentError", "ConfigurationError", "ToolError"],
    "core.events": ["Event"],
    "core.execution": [
        "Execution",
        "ExecutionStatus",
        "PlanStep",
        "ReasoningTrace",
        "ReflectionResult",
    ],
    "core.messages": ["Message", "ToolCall"],
    "core.model": ["ModelBackend", "ModelReply", "ModelRequest"],
    "core.usage": ["Usage"],
    "llm": ["LLMManager", "Model"],
    "memory": ["MemoryManager", "VectorStore"],
    "reflection": ["ReflectionEngine"],
    "runtime.context_manager": ["ContextManager"],
    "runtime.interrupts": ["CancelToken", "Inbox"],
    "safety": ["Block", "Guardrail"],
    "stores": ["InMemoryStateStore", "JsonlStateStore", "PostgresStateStore", "StateStore"],
    "tools": ["Tool", "tool"],
}

if TYPE_CHECKING:
    from ai_sdk.agents import Agent, AgentBuilder, PlanExecuteAgentBuilder, ReactAgentBuilder
    from ai_sdk.checks import Proposal
    from ai_sdk.core.attachments import Attachment
    from ai_sdk.core.context import Decision, PolicyRequest, RunContext, ToolContext
    from ai_sdk.core.doubts import Doubt
    from ai_sdk.core.errors import AgentError, ConfigurationError, ToolError
    from ai_sdk.core.events import Event
    from ai_sdk.core.execution import (
        Execution,
        ExecutionStatus,
        PlanStep,
        ReasoningTrace,
        ReflectionResult,
    )
    from ai_sdk.core.messages import Message, ToolCall
    from ai_sdk.core.model import ModelBackend, ModelReply, ModelRequest
    from ai_sdk.core.usage import Usage
    from ai_sdk.llm import LLMManager, Model
    from ai_sdk.memory import MemoryManager, VectorStore
    from ai_sdk.reflection import ReflectionEngine
    from ai_sdk.runtime.context_manager import ContextManager
    from ai_sdk.runtime.interrupts import CancelToken, Inbox
    from ai_sdk.safety import Block, Guardrail
    from ai_sdk.stores import InMemoryStateStore, JsonlStateStore, PostgresStateStore, StateStore
    from ai_sdk.tools import Tool, tool
else:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"ai_sdk.{module}"), name)
        raise AttributeError(f"module 'ai_sdk' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Agent",
    "AgentBuilder",
    "AgentError",
    "Attachment",
    "Block",
    "CancelToken",
    "ConfigurationError",
    "ContextManager",
    "Decision",
    "Doubt",
    "Event",
    "Execution",
    "ExecutionStatus",
    "Guardrail",
    "InMemoryStateStore",
    "Inbox",
    "JsonlStateStore",
    "LLMManager",
    "MemoryManager",
    "Message",
    "Model",
    "ModelBackend",
    "ModelReply",
    "ModelRequest",
    "PlanExecuteAgentBuilder",
    "PlanStep",
    "PolicyRequest",
    "PostgresStateStore", "Proposal",
    "ReactAgentBuilder",
    "ReasoningTrace",
    "ReflectionEngine",
    "ReflectionResult",
    "RunContext",
    "StateStore",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolError",
    "Usage",
    "VectorStore",
    "tool",
]  # fmt: skip
