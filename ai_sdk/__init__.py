"""Agents that check their own work and get better with use."""

from importlib import import_module
from typing import Any

_MODULES = {
    "core.attachments": "Attachment",
    "core.context": "ToolContext",
    "core.errors": "AgentError ConfigurationError ToolError",
    "core.execution": "Execution ExecutionStatus ReasoningTrace ReflectionResult",
    "core.events": "Event",
    "core.messages": "Message ToolCall",
    "core.model": "ModelBackend ModelReply ModelRequest",
    "core.plan": "PlanStep",
    "core.policy": "Decision PolicyRequest",
    "core.usage": "Usage",
    "llm": "LLMManager Model",
    "tools": "Tool tool",
    "stores": "InMemoryStateStore JsonlStateStore PostgresStateStore StateStore",
    "runtime.cancel": "CancelToken",
    "runtime.compaction": "ContextManager",
    "reflection": "ReflectionEngine",
    "memory": "MemoryManager VectorStore",
    "safety": "Guardrail Block",
    "agents": "Agent AgentBuilder PlanExecuteAgentBuilder ReactAgentBuilder",
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names.split():
            return getattr(import_module(f"ai_sdk.{module}"), name)
    raise AttributeError(name)
