"""A write or an answer has a trait that mostly the runs marked wrong had.

    This run answered after search found nothing, like 6 runs marked wrong and 0 marked right.

Short of that, an answer loses a little confidence by how often runs like it were wrong.
"""

from statistics import fmean
from typing import Any

from ai_sdk.checks import Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.routines import Tally
from ai_sdk.routines.checks.case import Case
from ai_sdk.routines.traits import traits_of_run

_DAMNING = 0.85  # three runs marked wrong and none right, or nine and one
_UNUSUAL = 0.25  # what more of the confirmed runs did is not why the others failed
_WORTH_SAYING = 0.2
_MOST_LOST = 0.12


def resembles_failures(proposal: Proposal[Any]) -> Doubt | None:
    case = Case.of(proposal)
    if case is None or not case.routine.failed or not case.stands_alone:
        return None
    if not (case.write or case.history.calls or case.routine.confirmed):
        return None  # only its words tell it from the failed runs
    if not (own := case.traits()):
        return None
    whole = own if case.write else _whole_run(case)
    if confirmed := case.routine.confirmed:
        unusual = (tally for tally in own if tally.confirmed <= _UNUSUAL * confirmed)
        worst = max(unusual, key=_risk, default=None)
    else:  # no one trait can be blamed, so anything new gets its chance
        worst = min(whole, key=_risk)
    if worst and _risk(worst) > _DAMNING:
        return Doubt("resembles_failures", _reason(worst), 1.35 - _risk(worst))
    risks = [_risk(tally, caution=2) for tally in whole]
    risk = (max(risks) + fmean(risks)) / 2
    riskiest = max((tally for tally in whole if tally.failed), key=_risk, default=None)
    if case.write or riskiest is None or risk < _WORTH_SAYING:
        return None
    return Doubt("resembles_failures", _reason(riskiest), 1 - _MOST_LOST * risk)


def _whole_run(case: Case) -> list[Tally]:
    return list(map(case.tally, sorted(traits_of_run(case.as_run, case.filler.condition))))


def _risk(tally: Tally, caution: int = 1) -> float:
    """The share of its runs that were wrong, after `caution` runs that were half wrong."""
    return (tally.failed + caution / 2) / (tally.failed + tally.confirmed + caution)


def _reason(tally: Tally) -> str:
    return (
        f"This run {tally.trait}, like {tally.failed} of its kind that were marked wrong "
        f"and {tally.confirmed} marked right."
    )
