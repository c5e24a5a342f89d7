"""Measure agents on tasks with known answers."""

from ai_sdk.evals.checks import contains, exact, judge, number, regex, tools_used
from ai_sdk.evals.report import Report
from ai_sdk.evals.results import Result
from ai_sdk.evals.runner import aevaluate, evaluate
from ai_sdk.evals.suites.hard import hard
from ai_sdk.evals.suites.smoke import smoke
from ai_sdk.evals.summary import Summary
from ai_sdk.evals.tasks import Task, load_tasks

__all__ = [
    "Report",
    "Result",
    "Summary",
    "Task",
    "aevaluate",
    "contains",
    "evaluate",
    "exact",
    "hard",
    "judge",
    "load_tasks",
    "number",
    "regex",
    "smoke",
    "tools_used",
]
