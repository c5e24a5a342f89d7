"""The command and the call that go on with an interrupted run."""

import shlex
from collections.abc import Sequence
from typing import Any

from ai_sdk.core.execution import Execution
from ai_sdk.display import words


def python_call(execution: Execution[Any]) -> str:
    arguments = [words.as_json(execution.session_id)]
    if execution.scope is not None:
        arguments.append(f"scope={words.as_json(execution.scope)}")
    if approvals := _waiting(execution, "approval"):
        arguments.append(f"approve={words.as_json(approvals)}")
    if calls := _waiting(execution, "result"):
        results = ", ".join(f"{words.as_json(id)}: result" for id in calls)
        arguments.append(f"results={{{results}}}")
    return f"agent.resume({', '.join(arguments)})"


def shell_command(execution: Execution[Any], options: Sequence[str]) -> str:
    """`options` tell the command line where the store and the agent are."""
    flags = [*options, *(f"--approve={id}" for id in _waiting(execution, "approval"))]
    flags += [f"--result={id}=TEXT" for id in _waiting(execution, "result")]
    session = execution.session_id
    rest = [*flags, "--", session] if session.startswith("-") else [session, *flags]
    return shlex.join(["ai-sdk", "resume", *rest])


def _waiting(execution: Execution[Any], kind: str) -> list[str]:
    return [pending.id for pending in execution.pending if pending.kind == kind]
