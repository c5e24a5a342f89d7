"""Whether a run is struggling with a look-up, and on which of its questions."""

from ai_sdk.checks.confidence import doubts_of, got_nowhere
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.stall import is_idle
from ai_sdk.steering.mentions import is_look_up_task, questions_in
from ai_sdk.steering.trail import Trail

_REMEMBERED_STEPS = 16
_SIGNS = ("early_answer", "copied_example")


def trail_if_struggling(run: Run) -> Trail | None:
    """The trail, if the run has made a mistake that capable models seldom make."""
    steps = run.state.steps[-_REMEMBERED_STEPS:]
    if not is_look_up_task(run.state.own_task):
        return None
    began_badly = run.state.steps[0].reply.problem and not run.agent.output
    if began_badly or any(doubt.code in _SIGNS for step in steps for doubt in doubts_of(step)):
        return open_trail(run)
    troubled = [step for step in steps if is_idle(step) or got_nowhere(step)]
    if troubled and any(map((whole := Trail(run)).went_astray, troubled)):
        return _open_question(run) or whole
    return None


def open_trail(run: Run) -> Trail:
    return _open_question(run) or Trail(run)


def _open_question(run: Run) -> Trail | None:
    """Of several questions, each about its own subject, the first that is still open."""
    trails = [Trail(run, question) for question in questions_in(run.state.own_task)]
    if not trails:
        return None
    return next((trail for trail in trails[:-1] if trail.is_open(run.state.steps[-1])), trails[-1])
