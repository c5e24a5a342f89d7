"""Goes with its last caller."""

from ai_sdk.memory.routines import routines_in

__all__ = ["routines_in"]
