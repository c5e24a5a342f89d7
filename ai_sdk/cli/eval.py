"""`ai-sdk eval`: measure agents on tasks."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from ai_sdk.agents import Agent, ReactAgentBuilder
from ai_sdk.cli import options
from ai_sdk.cli.loading import load_agent, model_name
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.evals import Report, Task, evaluate, hard, load_tasks, smoke
from ai_sdk.evals.results import BREAKDOWNS
from ai_sdk.llm import Model

app = typer.Typer()

Agents = Annotated[
    list[str] | None,
    typer.Option("--agent", metavar="MODULE:NAME", help="Repeat it to compare agents."),
]
Models = Annotated[
    list[str] | None, typer.Option("--model", metavar="NAME", help="Repeat it to compare models.")
]
Reports = Annotated[
    list[Path] | None, typer.Option("--report", metavar="FILE", help="Write a .md or .html report.")
]
MinPassRate = Annotated[
    float | None, typer.Option(min=0, max=1, help="Exit with 1 if a configuration is below this.")
]


@app.command("eval")
def eval_(
    tasks: Annotated[str, typer.Argument(help="A JSONL or CSV file, 'smoke' or 'hard'.")],
    agents: Agents = None,
    models: Models = None,
    base_url: options.BaseUrl = None,
    judge: Annotated[str | None, typer.Option(help="The model for `judge` checks.")] = None,
    seed: Annotated[int, typer.Option(help="Of the hard suite.")] = 0,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of each task.")] = 1,
    concurrency: Annotated[int, typer.Option(min=1, help="Runs at a time.")] = 1,
    timeout: options.Timeout = None,
    results: Annotated[Path | None, typer.Option(help="A JSONL file to keep and resume.")] = None,
    feedback: Annotated[
        bool, typer.Option("--feedback", help="Teach memory each verdict.")
    ] = False,
    reports: Reports = None,
    min_pass_rate: MinPassRate = None,
) -> None:
    """Run agents on tasks with known answers, and report how they did."""
    for path in reports or ():
        _check_report(path)
    report = evaluate(
        _configurations(agents or [], models or [], base_url),
        _tasks(tasks, seed, Model(judge, base_url=base_url) if judge else None),
        repeats=repeats,
        concurrency=concurrency,
        timeout=timeout,
        results=results,
        feedback=feedback,
    )
    for path in reports or ():
        text = report.markdown() if path.suffix.lower() == ".md" else report.html()
        path.write_text(text, encoding="utf-8")
    Console().print(report)
    if faults := _faults(report, min_pass_rate or 0):
        typer.echo("\n".join(faults), err=True)
        raise typer.Exit(1)


def _check_report(path: Path) -> None:
    if path.suffix.lower() not in (".md", ".html"):
        raise ConfigurationError(f"A report's name ends in .md or .html; {path} does not.")
    if path.is_dir():
        raise ConfigurationError(f"{path} is a folder; name a file for the report.")
    path.parent.mkdir(parents=True, exist_ok=True)


def _tasks(source: str, seed: int, judge: Model | None) -> list[Task]:
    if source == "smoke":
        return smoke()
    if source == "hard":
        return hard(seed)
    return load_tasks(source, judge_model=judge)


def _configurations(
    agents: list[str], models: list[str], base_url: str | None
) -> dict[str, Agent[Any]]:
    """Each agent on each model. The built-in agent has only the tools that the tasks bring."""
    if base_url and not models:
        raise ConfigurationError("--base-url needs --model, the model's name on that server.")
    if agents and not models:
        return {it: load_agent(it) for it in agents}
    builders = {f"{it} on ": load_agent(it).to_builder() for it in agents}
    return {
        prefix + model: builder.with_model(Model(model, base_url=base_url)).build()
        for prefix, builder in (builders or {"": ReactAgentBuilder("assistant")}).items()
        for model in models or [model_name(None)]
    }


def _faults(report: Report, least: float) -> list[str]:
    faults = []
    if broken := sum(result.failure in BREAKDOWNS for result in report.results):
        faults.append(f"{broken} of {len(report.results)} runs broke down.")
    for name, summary in report.summaries.items():
        if summary.pass_rate < least - 1e-9:
            faults.append(f"{name} passed {summary.pass_rate:.1%}, below {least:.1%}.")
    return faults
