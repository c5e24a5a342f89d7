"""Routines: how a kind of task is done, learnt from runs with feedback.

A run is taken apart in `demonstration.py`, and several make a routine in `learning.py`. The
routine is filled in for a new task in `filling.py`, followed in `progress.py`, and compared with
each proposal in `checks/`.
"""

from ai_sdk.routines.checks import ROUTINE_CHECKS

__all__ = ["ROUTINE_CHECKS"]
