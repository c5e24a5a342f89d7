"""Agents that check their own work and get better with use."""

from ai_sdk.agents import Agent, AgentBuilder, PlanExecuteAgentBuilder, ReactAgentBuilder
from ai_sdk.core.attachments import Attachment
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import AgentError, ConfigurationError, ToolError
from ai_sdk.core.events import Event
from ai_sdk.core.execution import Execution, ExecutionStatus, ReasoningTrace, ReflectionResult
from ai_sdk.core.messages import Message, ToolCall
from ai_sdk.core.model import ModelBackend, ModelReply, ModelRequest
from ai_sdk.core.plan import PlanStep
from ai_sdk.core.policy import Decision, PolicyRequest
from ai_sdk.core.usage import Usage
from ai_sdk.llm import LLMManager, Model
from ai_sdk.memory import MemoryManager, VectorStore
from ai_sdk.reflection import ReflectionEngine
from ai_sdk.runtime.cancel import CancelToken
from ai_sdk.runtime.compaction import ContextManager
from ai_sdk.safety import Block, Guardrail
from ai_sdk.stores import InMemoryStateStore, JsonlStateStore, PostgresStateStore, StateStore
from ai_sdk.tools import Tool, tool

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
    "Event",
    "Execution",
    "ExecutionStatus",
    "Guardrail",
    "InMemoryStateStore",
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
    "PostgresStateStore",
    "ReactAgentBuilder",
    "ReasoningTrace",
    "ReflectionEngine",
    "ReflectionResult",
    "StateStore",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolError",
    "Usage",
    "VectorStore",
    "tool",
]
