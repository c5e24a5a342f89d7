"""A run's events as Prometheus metrics.

Only counters and histograms, which add up across worker processes however those end.
"""

import threading
from functools import partial
from weakref import WeakKeyDictionary

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram

from ai_sdk.core import records as r
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.events import Event, RunEnded
from ai_sdk.core.execution import INTERRUPTED, Execution, ExecutionStatus, ReflectionResult
from ai_sdk.core.state import RunState
from ai_sdk.core.text import well_formed
from ai_sdk.observe.common import doubts_in, has_run, tool_name

_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600, 1800)
_SCORES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
_STEPS = (1, 2, 3, 4, 5, 7, 10, 15, 25, 50, 100)
_PURPOSES = {"model_replied": "step", "reflected": "reflection", "compacted": "summary"}
_LONGEST_LABEL = 120


class _Bounded:
    """Lets the first `limit` combinations of label values through; later ones become "other"."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._seen: set[tuple[str, ...]] = set()

    def __call__(self, *values: str) -> str:
        """What the last of the values is called."""
        if values not in self._seen:
            if len(self._seen) >= self._limit:
                return "other"
            self._seen.add(values)
        return well_formed(values[-1][:_LONGEST_LABEL])


class Metrics:
    """The metrics of one registry, shared by all its agents."""

    def __init__(self, registry: CollectorRegistry) -> None:
        counter = partial(Counter, namespace="ai_sdk", registry=registry)
        histogram = partial(Histogram, namespace="ai_sdk", registry=registry)
        seconds, scores = partial(histogram, buckets=_SECONDS), partial(histogram, buckets=_SCORES)
        agent, model, tool = ["agent"], ["agent", "model"], ["agent", "tool"]
        self._agent, self._model, self._tool = _Bounded(100), _Bounded(200), _Bounded(500)
        self._code = _Bounded(500)

        self._runs = counter("runs", "Runs that ended or paused.", [*agent, "status"])
        self._steps = histogram("run_iterations", "Steps of finished runs.", agent, buckets=_STEPS)
        self._confidence = scores("run_confidence", "Confidence of finished runs.", agent)
        self._run_time = seconds("run_duration_seconds", "Working time of finished runs.", agent)
        self._model_time = seconds(
            "model_duration_seconds", "Model calls, with their retries.", [*model, "purpose"]
        )
        self._tokens = counter("tokens", "Tokens of model calls.", [*model, "direction"])
        self._cached = counter("cached_tokens", "Input tokens that were read from a cache.", model)
        self._reasoning = counter("reasoning_tokens", "Output tokens spent on thinking.", model)
        self._cost = counter("cost_dollars", "Cost of model calls that have a price.", model)
        self._calls = counter("tool_calls", "Tool calls, refused ones included.", tool)
        self._errors = counter("tool_errors", "Calls that failed or were refused.", [*tool, "kind"])
        self._held = counter("held_calls", "Calls that were held because of a doubt.", tool)
        self._tool_time = seconds("tool_duration_seconds", "Tool calls that ran.", tool)
        self._doubts = counter("doubts", "Doubts about calls, steps and answers.", [*agent, "code"])
        self._reflections = counter("reflections", "Verdicts.", [*agent, "trigger", "quality"])
        self._scores = scores("reflection_score", "Scores of readable verdicts.", agent)
        self._recalls = counter("recalls", "Searches of memory.", [*agent, "result"])
        self._warnings = counter("warnings", "Failures that a run did without.", agent)

    def __call__(self, event: Event, run: RunState) -> None:
        agent = self._agent(run.started.agent_name)
        if isinstance(event, r.ModelCall) and event.usage.model_calls:
            self._count_model_call(agent, event, _PURPOSES[event.type])
        for doubt in doubts_in(event):
            self._doubts.labels(agent, self._code(agent, doubt.code)).inc()
        match event:
            case r.RunStarted() | r.RunResumed():
                self._start_at_zero(agent)
            case r.ToolFinished():
                self._count_tool_call(agent, event, run)
            case r.Reflected() if event.model:  # without one, it repeats an earlier verdict
                self._count_reflection(agent, event.reflection)
            case r.Recalled():
                self._recalls.labels(agent, "hit" if event.episodes else "miss").inc()
            case r.Warned():
                self._warnings.labels(agent).inc()
            case RunEnded():
                self._count_end(agent, event.execution, len(run.steps))

    def _start_at_zero(self, agent: str) -> None:
        # rate() cannot see the step with which a series appears, such as a first failure.
        self._warnings.labels(agent)
        for status in ExecutionStatus:
            self._runs.labels(agent, status)

    def _count_model_call(self, agent: str, call: r.ModelCall, purpose: str) -> None:
        model = self._model(agent, call.model)
        self._model_time.labels(agent, model, purpose).observe(call.duration)
        self._tokens.labels(agent, model, "input").inc(call.usage.input_tokens)
        self._tokens.labels(agent, model, "output").inc(call.usage.output_tokens)
        self._cached.labels(agent, model).inc(call.usage.cached_tokens)
        self._reasoning.labels(agent, model).inc(call.usage.reasoning_tokens)
        if call.usage.cost is not None:
            self._cost.labels(agent, model).inc(call.usage.cost)

    def _count_tool_call(self, agent: str, result: r.ToolFinished, run: RunState) -> None:
        tool, ran = self._tool(agent, tool_name(result, run)), has_run(result, run)
        self._calls.labels(agent, tool).inc()
        self._errors.labels(agent, tool, "failed" if ran else "refused").inc(result.is_error)
        self._held.labels(agent, tool).inc(result.outcome == "held")
        if ran:
            self._tool_time.labels(agent, tool).observe(result.duration)

    def _count_reflection(self, agent: str, verdict: ReflectionResult) -> None:
        quality = verdict.quality if verdict.readable else "unreadable"
        self._reflections.labels(agent, verdict.trigger, quality).inc()
        if verdict.readable:
            self._scores.labels(agent).observe(verdict.score)

    def _count_end(self, agent: str, execution: Execution[object], steps: int) -> None:
        self._runs.labels(agent, execution.status).inc()
        if execution.status not in INTERRUPTED:  # else it is measured when, resumed, it finishes
            self._steps.labels(agent).observe(steps)
            self._confidence.labels(agent).observe(execution.confidence)
            self._run_time.labels(agent).observe(execution.duration)


_by_registry: WeakKeyDictionary[CollectorRegistry, Metrics] = WeakKeyDictionary()
_lock = threading.Lock()


def metrics_in(registry: CollectorRegistry | None) -> Metrics:
    registry = REGISTRY if registry is None else registry
    if not isinstance(registry, CollectorRegistry):
        raise ConfigurationError(
            f"with_metrics takes a CollectorRegistry, not a {type(registry).__name__}."
        )
    with _lock:  # a registry refuses a second metric of the same name
        if registry not in _by_registry:
            _by_registry[registry] = Metrics(registry)
        return _by_registry[registry]
