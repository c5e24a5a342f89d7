"""Goes with its last caller."""

from collections.abc import Sequence

from ai_sdk.core.routines import Routine
from ai_sdk.memory.episode import Episode
from ai_sdk.memory.routines import taught_by


def routines_in(marked: Sequence[Episode]) -> list[Routine]:
    return [routine for routine in [taught_by(marked)] if routine]
