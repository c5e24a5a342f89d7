"""Agents served by Temporal workers. Needs `pip install 'ai-sdk[cluster]'`."""

from importlib.util import find_spec

from ai_sdk.core.errors import ConfigurationError

if not find_spec("temporalio"):
    raise ConfigurationError("Workers and their services need `pip install 'ai-sdk[cluster]'`.")

from ai_sdk.cluster.client import ClusterClient

__all__ = ["ClusterClient"]
