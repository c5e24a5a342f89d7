"""The command and the call that resume an interrupted run.

Both deny the approvals whose ids are in `doubted`, so that pasting one runs no doubtful call.
"""

import shlex
from collections.abc import Sequence
from typing import Any

from ai_sdk.core.execution import Execution
from ai_sdk.display import words


def python_call(execution: Execution[Any], doubted: set[str]) -> str:
    arguments = [words.as_json(execution.session_id)]
    if execution.scope is not None:
        arguments.append(f"scope={words.as_json(execution.scope)}")
    answers = _answers(execution, doubted)
    results = ", ".join(f"{words.as_json(id)}: result" for id in answers.pop("result", ()))
    arguments += [f"{answer}={words.as_json(ids)}" for answer, ids in answers.items()]
    if results:
        arguments.append(f"results={{{results}}}")
    return f"agent.resume({', '.join(arguments)})"


def shell_command(execution: Execution[Any], doubted: set[str], options: Sequence[str]) -> str:
    """`options` tell the command line where the store and the agent are."""
    flags = list(options)
    for answer, ids in _answers(execution, doubted).items():
        flags += [f"--{answer}={id}{'=TEXT' if answer == 'result' else ''}" for id in ids]
    session = execution.session_id
    rest = [*flags, "--", session] if session.startswith("-") else [session, *flags]
    return shlex.join(["ai-sdk", "resume", *rest])


def _answers(execution: Execution[Any], doubted: set[str]) -> dict[str, list[str]]:
    answers: dict[str, list[str]] = {}
    for pending in execution.pending:
        decision = "deny" if pending.id in doubted else "approve"
        answers.setdefault("result" if pending.kind == "result" else decision, []).append(
            pending.id
        )
    return answers
