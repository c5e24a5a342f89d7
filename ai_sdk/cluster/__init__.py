"""Agents served by Temporal workers. Needs the `cluster` extra."""

from importlib.util import find_spec

from ai_sdk.core.errors import ConfigurationError

if not find_spec("temporalio"):
    raise ConfigurationError(
        "Workers and their services need the cluster extra: run `pip install '.[cluster]'` in "
        "ai_sdk's checkout."
    )

from ai_sdk.cluster.client import ClusterClient

__all__ = ["ClusterClient"]
