"""Reaching models: names, back ends, retries, fallbacks and cost."""

from ai_sdk.llm.manager import LLMManager
from ai_sdk.llm.model import Model, ModelLike
from ai_sdk.llm.route import ModelRoute

__all__ = ["LLMManager", "Model", "ModelLike", "ModelRoute"]
