"""Notices a short answer that was given instead of the look-up that is due."""

from ai_sdk.reflection.leads import Trail, own_task
from ai_sdk.reflection.mentions import in_result, is_open_question, sought_in, stems, union
from ai_sdk.reflection.setbacks import admits_setback, claims_absence, setback_in
from ai_sdk.runtime.run import Run

HASTY = "It answered before looking up what the task asks."
_WORDS_OF_A_CALL = stems("action input arguments")


def is_hasty(run: Run, answer: str) -> bool:
    gives_up = admits_setback(answer)
    if not (claims_absence(answer) if gives_up else is_open_question(own_task(run))):
        return False
    trail = Trail(run)
    if gives_up:
        is_early = not any(setback_in(result) for _, result in trail.calls)
    else:
        is_early = _stops_at_a_key(trail, answer) or _only_echoes(trail, answer)
    return is_early and trail.next_lead() is not None


def _stops_at_a_key(trail: Trail, answer: str) -> bool:
    """As "The order is A17" does, when the task asks which city the order is in."""
    sought = stems(sought_in(trail.task))
    if not sought or sought & (trail.told | stems(answer)):
        return False
    onward = union(it.takes for it in trail.look_ups.values() if it.name not in trail.used)
    keys = {it.value for it in trail.found if it.label & (onward - sought)}
    return bool(keys) and _new_values(trail, answer) <= keys


def _only_echoes(trail: Trail, answer: str) -> bool:
    """Whether it gives back the task's subject, in the words of the task and of a call."""
    known = stems(trail.task) | _WORDS_OF_A_CALL | union(it.words for it in trail.look_ups.values())
    is_echo = any(it.value in answer for it in trail.given) and stems(answer) <= known
    return is_echo and not _new_values(trail, answer)


def _new_values(trail: Trail, answer: str) -> set[str]:
    stated = {it.value for it in in_result(answer)}
    return stated - {it.value for it in trail.given} - trail.look_ups.keys()
