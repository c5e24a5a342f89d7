"""The command and the call that resume an interrupted run.

Both deny a call that is in doubt, so that pasting one never runs it.
"""

import shlex

from ai_sdk.display import words
from ai_sdk.display.view import RunView


def python_call(run: RunView) -> str:
    arguments = [words.as_json(run.execution.session_id)]
    if run.execution.scope is not None:
        arguments.append(f"scope={words.as_json(run.execution.scope)}")
    answers = _answers(run)
    results = ", ".join(f"{words.as_json(id)}: result" for id in answers.pop("result", ()))
    arguments += [f"{answer}={words.as_json(ids)}" for answer, ids in answers.items()]
    if results:
        arguments.append(f"results={{{results}}}")
    return f"agent.resume({', '.join(arguments)})"


def shell_command(run: RunView) -> str | None:
    """Return `None` if the command line cannot reach the run's store."""
    if run.resume_options is None:
        return None
    flags, session = list(run.resume_options), run.execution.session_id
    for answer, ids in _answers(run).items():
        flags += [f"--{answer}={id}{'=TEXT' if answer == 'result' else ''}" for id in ids]
    rest = [*flags, "--", session] if session.startswith("-") else [session, *flags]
    return shlex.join(["ai-sdk", "resume", *rest])


def _answers(run: RunView) -> dict[str, list[str]]:
    answers: dict[str, list[str]] = {}
    for pending in run.execution.pending:
        answer = "result" if pending.kind == "result" else "deny" if pending.doubts else "approve"
        answers.setdefault(answer, []).append(pending.id)
    return answers
