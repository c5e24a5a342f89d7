"""`ai-sdk learn`: has a strong model write programs for an agent's confirmed runs."""

from typing import Annotated

import typer

from ai_sdk.cli import browsing
from ai_sdk.cli.loading import load_agent
from ai_sdk.core.bridge import wait
from ai_sdk.core.text import printable
from ai_sdk.core.usage import Usage
from ai_sdk.display import words

app = typer.Typer()


@app.command()
def learn(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="An agent, as module:name.")],
    teacher: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Who writes; by default the judge's model.")
    ] = None,
    scope: Annotated[str | None, typer.Option(metavar="NAME", help="Learn in this scope.")] = None,
    all_scopes: Annotated[
        bool, typer.Option("--all-scopes", help="Learn from every scope, for the shared one.")
    ] = False,
) -> None:
    """Turn confirmed runs into verified programs. Exits with 1 if a kind got none."""
    from ai_sdk.agents.learning import Lesson, lessons

    learner = load_agent(agent)
    done: list[Lesson] = []

    async def report_each() -> None:
        async for it in lessons(learner._config, learner._settings, teacher, scope, all_scopes):
            done.append(it)
            outcome = f"learnt {it.routine.name}" if it.routine else f"not learnt: {it.problem}"
            line = f"{len(done)}. {words.line(it.task, 80)}\n   {words.line(outcome, 400)}"
            print(printable(f"{line} ({_spent(it.usage)})"), flush=True)

    wait(report_each())
    if not done:
        browsing.note("Nothing to learn: no confirmed run that called a tool lacks a program.")
        return
    learnt = sum(lesson.routine is not None for lesson in done)
    total = _spent(sum((lesson.usage for lesson in done), Usage()))
    print(f"Learnt {learnt} of {words.count(len(done), 'kind')} ({total}).")
    raise typer.Exit(0 if learnt == len(done) else 1)


def _spent(usage: Usage) -> str:
    counts = words.count(usage.model_calls, "model call"), words.count(usage.total_tokens, "token")
    return ", ".join(
        [*counts, "price unknown" if usage.cost is None else words.dollars(usage.cost)]
    )
