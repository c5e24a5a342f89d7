"""Routines: programs that are verified against confirmed runs, and the check that those teach."""

from ai_sdk.routines.origins import routine_departure

__all__ = ["routine_departure"]
