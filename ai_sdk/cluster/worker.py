"""A worker: resumes the sessions that Temporal hands it."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from prometheus_client import Gauge
from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from ai_sdk.agents import Agent
from ai_sdk.agents.sessions import latest_run
from ai_sdk.cluster.commands import is_over, shared_store
from ai_sdk.cluster.temporal import RESUME, SessionWorkflow, connect, task_queue
from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.core.text import printable
from ai_sdk.runtime.interrupts import Interrupts
from ai_sdk.runtime.lifecycle import resume
from ai_sdk.runtime.session import Session

_LOG = logging.getLogger("ai_sdk.worker")
_BEATS_PER_TIMEOUT = 5  # a cancel arrives as the reply to one
_NO_TRACEBACK = ApplicationErrorCategory.BENIGN  # else Temporal prints a traceback of this file
_POLLS = PollerBehaviorSimpleMaximum(2)  # each open poll of a frozen worker swallows one attempt
_ACTIVE = Gauge("ai_sdk_worker_active_runs", "Runs that this worker holds now.", ["agent"])


async def serve(
    agents: Sequence[Agent[Any]],
    *,
    address: str | None,
    queue: str,
    concurrency: int,
    drain: float,
    deps: Any,
    stop: asyncio.Event,
    on_ready: Callable[[], None],
) -> None:
    """Work until `stop`. Runs then have `drain` seconds, after which other workers get them."""
    names = [agent.name for agent in agents]
    if len(set(names)) < len(names):
        raise ConfigurationError(f"Each agent needs a name of its own: {', '.join(names)}.")
    for agent in agents:
        await shared_store(agent).ais_running("any")  # fail now, rather than each run
    client = await connect(address)
    workers = [_worker(client, agent, queue, concurrency, drain, deps) for agent in agents]
    running = [asyncio.create_task(worker.run()) for worker in workers]
    on_ready()
    stopping = asyncio.create_task(stop.wait())
    await asyncio.wait([stopping, *running], return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
    live = [worker for worker, task in zip(workers, running, strict=True) if not task.done()]
    await asyncio.gather(*(worker.shutdown() for worker in live))
    try:
        await asyncio.gather(*running)
    except RuntimeError as error:
        raise AgentError(f"Temporal failed: {describe(error)}", code="cluster") from error


def _worker(
    client: Client, agent: Agent[Any], queue: str, concurrency: int, drain: float, deps: Any
) -> Worker:
    active = _ACTIVE.labels(agent.name)

    @activity.defn(name=RESUME)
    async def resume_session(session_id: str) -> None:
        beating = asyncio.create_task(_send_heartbeats())
        try:
            with active.track_inprogress():
                await _resume(agent, session_id, deps)
        finally:
            beating.cancel()

    return Worker(
        client,
        task_queue=task_queue(queue, agent.name),
        workflows=[SessionWorkflow],
        activities=[resume_session],
        max_concurrent_activities=concurrency,
        activity_task_poller_behavior=_POLLS,
        workflow_task_poller_behavior=_POLLS,
        graceful_shutdown_timeout=timedelta(seconds=drain),
        max_heartbeat_throttle_interval=timedelta(seconds=0.1),  # `_send_heartbeats` sets the pace
        max_cached_workflows=0,  # else a workflow waits for its last worker, which may be dead
    )


async def _resume(agent: Agent[Any], session_id: str, deps: Any) -> None:
    try:
        async with shared_store(agent).open(session_id, recent=True) as writer:
            if (latest := writer.state.latest) and not is_over(latest):
                scope, never = latest.started.scope, Interrupts(None, None)
                session = Session(session_id, writer.state, writer, scope, deps, None, never)
                await resume(latest_run(agent._config, session))
    except asyncio.CancelledError:  # by a client, by the end of a drain, or for a missed heartbeat
        raise ApplicationError("Its worker let go of it", category=_NO_TRACEBACK) from None
    except Exception as error:
        _LOG.warning("The session %s failed: %s", session_id, printable(describe(error)))
        raise _for_temporal(error) from None


def _for_temporal(error: Exception) -> ApplicationError:
    """Describe a failure without the run's own message, which may quote the conversation."""
    message, code, retryable = f"The run raised {type(error).__name__}", "internal", False
    if isinstance(error, AgentError):
        is_logged = error.execution is not None and error.code not in ("store", "session_busy")
        message = "The run failed; its log says why" if is_logged else error.message.rstrip(".")
        code, retryable = error.code, error.retryable
    return ApplicationError(message, type=code, non_retryable=not retryable, category=_NO_TRACEBACK)


async def _send_heartbeats() -> None:
    timeout = activity.info().heartbeat_timeout or timedelta.max
    while True:
        await asyncio.sleep(timeout.total_seconds() / _BEATS_PER_TIMEOUT)
        activity.heartbeat()
