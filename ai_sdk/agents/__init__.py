"""Builders, and the agents that they assemble."""

from ai_sdk.agents.agent import Agent
from ai_sdk.agents.builder import AgentBuilder, ReactAgentBuilder
from ai_sdk.agents.plan_builder import PlanExecuteAgentBuilder

__all__ = ["Agent", "AgentBuilder", "PlanExecuteAgentBuilder", "ReactAgentBuilder"]
