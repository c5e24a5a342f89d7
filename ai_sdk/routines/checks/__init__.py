"""The checks that feedback teaches, one a file. They read the routine from the run's log."""

from ai_sdk.routines.checks.example_value import example_value
from ai_sdk.routines.checks.resembles_failures import resembles_failures
from ai_sdk.routines.checks.routine_departure import routine_departure

ROUTINE_CHECKS = (example_value, routine_departure, resembles_failures)
