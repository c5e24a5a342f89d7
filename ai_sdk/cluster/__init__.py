"""Agents served by Temporal workers. Needs the `cluster` extra."""

from ai_sdk.core.extras import require

require("cluster")

from ai_sdk.cluster.client import ClusterClient  # noqa: E402

__all__ = ["ClusterClient"]
