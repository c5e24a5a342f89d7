"""Spells out the next step of a confirmed routine, with this task's values filled in."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from ai_sdk.core.records import Advised
from ai_sdk.core.step import Step
from ai_sdk.routines.filled_call import FilledCall
from ai_sdk.routines.history import History
from ai_sdk.routines.progress import Next, next_move
from ai_sdk.routines.toolset import Toolset
from ai_sdk.runtime.run import Hook, Run

_CALL = {
    "native": "call {tool} with {arguments}.",
    "text": "reply with these lines:\nAction: {tool}\nAction Input: {arguments}",
    "json": 'reply with {{"thought": "...", "action": "{tool}", "action_input": {arguments}}}',
}
_ANSWER = {
    "native": "Reply in plain words, without a tool call.",
    "text": 'Begin your reply with "Final Answer:".',
    "json": 'Reply with "thought" and "final_answer".',
}
_ENDINGS = {
    "answer": "Those were all the steps. Unless the task asks for more, say what you did.",
    "nothing": "Unless the task covers this case, say that nothing was changed, and why.",
}
_BLANK = "..."
_QUOTED_TASK = 300  # characters; a longer task is not repeated


@dataclass(eq=False)
class RoutineSteering(Hook):
    """Speaks where the gate does not: before the first step, and on an answer that comes early."""

    is_on: Callable[[Run], bool]

    async def start(self, run: Run) -> None:
        is_new = not (run.state.steps or run.state.opening_advice)
        if is_new and self.is_on(run) and (text := next_step(run)):
            await run.record(Advised(step=0, text=text))

    async def after_step(self, run: Run, step: Step) -> None:
        if step.reply.answer is None or step.advice or not self.is_on(run):
            return
        was_told = any(earlier.reply.answer is not None for earlier in run.state.steps[:-1])
        move = _next_move(run)
        has_room = step.number + 2 <= run.agent.max_iterations
        # The routine may be a neighbouring kind's, so it never urges a write on top of another.
        has_written = bool(move.call and History.of_run(run).writes)
        if move.call and has_room and not (was_told or has_written or move.is_conditional):
            await run.advise(step, f"The task is not done yet.\n{_call(run, move, move.call)}")


def next_step(run: Run) -> str | None:
    """What to tell the model now. `None` if no routine applies."""
    move = _next_move(run)
    if move.move == "unknown":
        return move.facts or None
    text = _call(run, move, move.call) if move.call else _ending(run, move)
    advice = [run.state.opening_advice, *(step.advice for step in run.state.steps)]
    times_told = sum(told.text.endswith(text) for told in advice if told)
    return text if times_told < 2 else ""  # a model that twice went another way may know better


def _next_move(run: Run) -> Next:
    routine = run.state.recalled.routine if run.state.recalled else None
    if routine is None or not routine.steps or run.state.received:
        return Next("unknown")
    tools = Toolset.of(run)
    move = next_move(routine, History.of_run(run), tools)
    return Next("unknown") if move.call and move.call.tool not in tools.specs else move


def _call(run: Run, move: Next, call: FilledCall) -> str:
    arguments = json.dumps(call.arguments | dict.fromkeys(call.open, _BLANK), ensure_ascii=False)
    phrase = _CALL[run.prompt.protocol].format(tool=call.tool, arguments=arguments)
    if move.is_conditional:
        opening = "If the results show that the task asks for no change, say so. Otherwise"
    else:
        opening = f"{move.facts} Now".lstrip()
    return f"{_blanks(run, call)}{opening} {phrase}"


def _blanks(run: Run, call: FilledCall) -> str:
    if not call.open:
        return ""
    task = run.state.own_task
    reminder = f"The task is: {task}\n" if len(task) <= _QUOTED_TASK else ""
    meanings = "; ".join(f'"{name}" is {call.meaning_of(name)}' for name in call.open)
    return f'{reminder}Put this task\'s value in place of "{_BLANK}": {meanings}.\n'


def _ending(run: Run, move: Next) -> str:
    return f"{move.facts} {_ENDINGS[move.move]} {_ANSWER[run.prompt.protocol]}".lstrip()
