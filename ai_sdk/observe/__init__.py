"""Logs, metrics and spans. Each loads its library only when it is asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ai_sdk.core.extras import require

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider
    from prometheus_client import CollectorRegistry

    from ai_sdk.runtime.signals import Observer

__all__ = ["log_observer", "metrics_observer", "tracing_observer"]


def log_observer(logger: Any = None, include_content: bool = False) -> Observer:
    """Writes a run's events to a structlog or standard library logger."""
    require("observe")
    from ai_sdk.observe.logs import LogObserver

    return LogObserver(logger, include_content)


def metrics_observer(registry: CollectorRegistry | None = None) -> Observer:
    """Counts runs in a Prometheus registry, by default the global one."""
    require("observe")
    from ai_sdk.observe.metrics import metrics_in

    return metrics_in(registry)


def tracing_observer(
    tracer_provider: TracerProvider | None = None, include_content: bool = False
) -> Observer:
    """Makes OpenTelemetry spans, by default with the global provider."""
    require("observe")
    from ai_sdk.observe.spans import SpanObserver

    return SpanObserver(tracer_provider, include_content)
