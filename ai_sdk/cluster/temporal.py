"""What client and worker share: the connection, and one workflow for each session.

The workflow only sees to it that some worker resumes the session. What is to be done stands in
the session's log, so Temporal holds its id and nothing else of it.
"""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.envconfig import ClientConfig

from ai_sdk.core.errors import AgentError, describe

DEFAULT_QUEUE = "ai-sdk"
RESUME = "ai_sdk.resume"

# About eight minutes of failures in a row, which also bounds a run that kills each worker.
_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=30), maximum_attempts=20)


@dataclass(frozen=True)
class Job:
    session_id: str
    heartbeat: float


@workflow.defn(name="ai_sdk.session", sandboxed=False)
class SessionWorkflow:
    """Ends when the run ends or pauses, so that a paused run holds nothing."""

    def __init__(self) -> None:
        self._has_work = True

    @workflow.signal
    def wake(self) -> None:
        """The log has something new, which a worker that is just finishing may have missed."""
        self._has_work = True

    @workflow.run
    async def run(self, job: Job) -> None:
        while self._has_work:
            self._has_work = False
            await workflow.execute_activity(
                RESUME,
                job.session_id,
                start_to_close_timeout=timedelta(days=365),
                heartbeat_timeout=timedelta(seconds=job.heartbeat),
                retry_policy=_RETRIES,
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            )


def task_queue(queue: str, agent_name: str) -> str:
    """Each agent has its own, so that no worker is handed an agent that it does not serve."""
    return f"{queue}/{agent_name}"


async def connect(address: str | None) -> Client:
    """Namespace, TLS and key come from Temporal's own variables and configuration file."""
    settings = ClientConfig.load_client_connect_config()
    settings["target_host"] = address or settings.get("target_host") or "127.0.0.1:7233"
    try:
        return await Client.connect(**settings)
    except (RuntimeError, ValueError) as error:
        raise AgentError(
            f"Cannot reach Temporal at {settings['target_host']}. Set TEMPORAL_ADDRESS, or start "
            "one with `ai-sdk services`.",
            code="cluster",
            retryable=True,
            metadata={"cause": describe(error)},
        ) from error
