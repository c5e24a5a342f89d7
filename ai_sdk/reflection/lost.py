"""Whether a run has lost its way, and on which of its questions."""

from ai_sdk.core.step import Step
from ai_sdk.reflection.haste import HASTY
from ai_sdk.reflection.leads import Trail, borrowed_calls, own_task
from ai_sdk.reflection.mentions import questions_in
from ai_sdk.reflection.setbacks import setback_in
from ai_sdk.runtime.run import Run

_HASTE_COUNTS_FOR = 8  # steps


def trail_if_lost(run: Run) -> Trail | None:
    """The trail, if the run has made a mistake that capable models seldom make."""
    steps = run.state.steps
    if (steps[0].reply.problem and not run.agent.output) or borrowed_calls(run):
        return open_trail(run)
    if any(it.score and HASTY in it.score.doubts for it in steps[-_HASTE_COUNTS_FOR:]):
        return open_trail(run)
    troubled = _troubled_steps(run)
    if troubled and any(map((whole := Trail(run)).went_astray, troubled)):
        return _open_question(run) or whole
    return None


def open_trail(run: Run) -> Trail:
    return _open_question(run) or Trail(run)


def _open_question(run: Run) -> Trail | None:
    """Of several questions, each about its own subject, the first that is still open."""
    trails = [Trail(run, it) for it in questions_in(own_task(run))]
    if not trails:
        return None
    return next((it for it in trails[:-1] if it.is_open(run.state.steps[-1])), trails[-1])


def _troubled_steps(run: Run) -> list[Step]:
    """Each step is read once, so that a long run costs no more for a step than a short one."""
    known: tuple[list[Step], int] = run.derived.get(Trail, ([], 0))
    troubled, count = known
    unread = run.state.steps[count:]
    troubled += [it for it in unread if it.is_repeat or any(map(setback_in, it.results.values()))]
    run.derived[Trail] = troubled, len(run.state.steps)
    return troubled
