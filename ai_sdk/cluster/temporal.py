"""One Temporal workflow for each session, and the calls that steer it.

The workflow only makes sure that some worker resumes the session. The work itself is in the
session's log, so Temporal stores the id and nothing else.
"""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError, WorkflowHandle
from temporalio.common import RetryPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ActivityError, TerminatedError
from temporalio.service import RPCError, RPCStatusCode

from ai_sdk.core.errors import AgentError, describe

DEFAULT_QUEUE = "ai-sdk"
RESUME = "ai_sdk.resume"

# About eight minutes of failures in a row, which also bounds a run that kills each worker.
_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=30), maximum_attempts=20)
_REFUSALS = RPCStatusCode.NOT_FOUND, RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.UNAUTHENTICATED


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
        """Note that the log has grown, since a worker that is just finishing may miss that."""
        self._has_work = True

    @workflow.run
    async def run(self, job: Job) -> None:
        while self._has_work:
            self._has_work = False
            try:
                await workflow.execute_activity(
                    RESUME,
                    job.session_id,
                    start_to_close_timeout=timedelta(days=365),
                    heartbeat_timeout=timedelta(seconds=job.heartbeat),
                    retry_policy=_RETRIES,
                )
            except ActivityError:
                if not self._has_work:
                    raise


class Workflows:
    """The workflows on one task queue, by session id."""

    def __init__(self, address: str | None, task_queue: str, heartbeat: float) -> None:
        self._address = address
        self._task_queue = task_queue
        self._heartbeat = heartbeat
        self._client: Client | None = None

    async def connected(self) -> Client:
        self._client = self._client or await connect(self._address)
        return self._client

    async def wake(self, session_id: str) -> None:
        """Have a worker look at the session at least once more."""
        client = await self.connected()
        try:
            await client.start_workflow(
                SessionWorkflow.run,
                Job(session_id, self._heartbeat),
                id=self._id(session_id),
                task_queue=self._task_queue,
                start_signal="wake",
            )
        except RPCError as error:
            raise _failure(error, session_id) from error

    async def stop(self, session_id: str) -> None:
        """Terminate the workflow. A worker that has the run learns of it at its next heartbeat."""
        async with self._handle(session_id) as handle:
            await handle.terminate(reason="A client cancelled the run.")

    async def is_open(self, session_id: str) -> bool:
        async with self._handle(session_id) as handle:
            return (await handle.describe()).status is WorkflowExecutionStatus.RUNNING
        return False

    async def closed(self, session_id: str) -> str | None:
        """Wait until the session is not queued. Gives the reason if the workers gave up."""
        async with self._handle(session_id) as handle:
            try:
                await handle.result()
            except WorkflowFailureError as error:
                if not isinstance(error.cause, TerminatedError):
                    return str(error.cause.__cause__ or error.cause)
        return None

    def _id(self, session_id: str) -> str:
        return f"{self._task_queue}/{session_id}"

    @contextlib.asynccontextmanager
    async def _handle(self, session_id: str) -> AsyncIterator[WorkflowHandle[Any, Any]]:
        """The block is left early if the workflow has closed, or Temporal does not know it."""
        try:
            yield (await self.connected()).get_workflow_handle(self._id(session_id))
        except RPCError as error:
            if error.status is not RPCStatusCode.NOT_FOUND:
                raise _failure(error, session_id) from error


def task_queue(queue: str, agent_name: str) -> str:
    """Name an agent's own queue, so that no worker is handed an agent that it does not serve."""
    return f"{queue}/{agent_name}"


async def connect(address: str | None) -> Client:
    """Connect with the namespace, TLS and key of Temporal's own variables and settings file."""
    settings = ClientConfig.load_client_connect_config()
    settings["target_host"] = address or settings.get("target_host") or "127.0.0.1:7233"
    try:
        client = await Client.connect(**settings)
        request = DescribeNamespaceRequest(namespace=client.namespace)
        await client.workflow_service.describe_namespace(request)  # else it looks merely empty
    except RPCError as error:
        raise AgentError(
            f"Temporal at {settings['target_host']} refused: {error.message.rstrip('.')}. Check "
            "TEMPORAL_NAMESPACE and TEMPORAL_API_KEY.",
            code="cluster",
            retryable=error.status not in _REFUSALS,
        ) from error
    except (RuntimeError, ValueError) as error:
        raise AgentError(
            f"Cannot reach Temporal at {settings['target_host']}. Set TEMPORAL_ADDRESS, or start "
            "one with `ai-sdk services`.",
            code="cluster",
            retryable=True,
            metadata={"cause": describe(error)},
        ) from error
    return client


def _failure(error: RPCError, session_id: str) -> AgentError:
    return AgentError(
        f"Temporal failed: {error.message}. The session {session_id} is kept; repeat the call.",
        code="cluster",
        retryable=True,
        metadata={"session_id": session_id},
    )
