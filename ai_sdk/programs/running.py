"""Runs a program as a child run, whose turns come from the sandbox instead of a model.

Each call is an ordinary step, so it is checked, meets the policy and is logged like any other.
No snapshot of the interpreter is kept: a resumed program runs again and is fed the logged results.
"""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from ai_sdk.checks.confidence import CLEAN, call_confidence
from ai_sdk.core.bridge import in_thread, start_thread
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ToolError, describe
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.extras import require
from ai_sdk.core.messages import Action, Message
from ai_sdk.core.records import ModelReplied, Program, ProgramCall, StepScored
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.core.text import as_json, shorten
from ai_sdk.programs.sandbox import (
    LANGUAGE,
    MAX_CALLS,
    Call,
    Finished,
    ProgramError,
    Sandbox,
    function_name,
)
from ai_sdk.programs.signature import MAX_SOURCE, names_in, signature_of
from ai_sdk.runtime.calls import running_call
from ai_sdk.runtime.children import Delegation, carry_out, child_run
from ai_sdk.runtime.config import AgentConfig, Budget, Handoff, ProgramTool
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.prompt import FIND_TOOLS, update_prompt
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.runtime.screening import screened_reply
from ai_sdk.runtime.signals import CallError, Stop
from ai_sdk.tools import Tool, ToolRegistry

_RUN_CODE = f"""\
Run a Python program that calls your other tools. Use it for loops, for calculations and to \
filter large results, up to {MAX_CALLS:,} calls. It returns what the program prints and its last \
expression, and keeps no variables. {LANGUAGE}"""
_Tool = Tool[..., Any]
_MAX_REASON = 2_000  # characters
_MAX_LISTED = 50  # calls in the account of what a program did


class _CodeTool(ProgramTool, Delegation):
    """Its argument is source code, whose values are traced where a call inside uses them."""


def code_tool() -> ProgramTool:
    require("toolkits")

    async def run_code(code: str, context: ToolContext[Any]) -> str:
        """Run a program.

        Args:
            code: Python source.
        """
        if len(code) > MAX_SOURCE:
            raise ToolError(f"A program may have {MAX_SOURCE:,} characters.")
        return await run_program(context, Program(code))

    # Called again after a pause or a crash, it goes on with the same child run.
    return _CodeTool("run_code", _RUN_CODE, run_code, idempotent=True, side_effect=False)


class OfferRoutines(Hook):
    """Makes a tool of each program that memory recalled, for this run alone."""

    async def start(self, run: Run) -> None:
        programs = run.state.recalled.programs if run.state.recalled else ()
        named = {signature_of(program.source).name: program for program in reversed(programs)}
        new = [program for name, program in named.items() if name not in run.agent.tools]
        if new:
            run.add_tools([_routine_tool(run.agent, program) for program in reversed(new)])
            await update_prompt(run, len(run.state.steps) or 1)


def _routine_tool(agent: AgentConfig, program: Program) -> ProgramTool:
    given = {"today": program.today} if program.today else {}
    signature = signature_of(program.source, without=tuple(given))
    fields = signature.parameters.model_fields

    async def routine(context: ToolContext[Any], **values: Any) -> str:
        arguments = {fields[field].alias or field: value for field, value in values.items()}
        return await run_program(context, program, signature.name, arguments | given)

    return ProgramTool(
        signature.name,
        signature.description,
        routine,
        args_schema=signature.parameters,
        idempotent=True,
        side_effect=any(effect_of(tool) != "read" for tool in tools_used(agent, program.source)),
    )


async def run_program(
    context: ToolContext[Any],
    program: Program,
    function: str = "",
    arguments: dict[str, Any] | None = None,
) -> str:
    """Return the program's output, or raise a `ToolError` that says what already took effect."""
    call = running_call(context)
    parent, earlier = call.run, call.run.state.child(call.call_id)
    logged = (earlier and earlier.started.program) or ProgramCall(
        program=program,
        function=function,
        arguments=arguments or {},
        clock=datetime.now().astimezone().isoformat(),
        seed=secrets.randbits(32),
    )
    tools = ToolRegistry(tools_used(parent.agent, logged.program.source))
    sandbox = Sandbox(tools.specs, datetime.fromisoformat(logged.clock), logged.seed)
    agent = replace(
        parent.agent,
        name=call.tool.name,
        system_prompt=parent.system_prompt,
        tools=tools,
        kept_tools=None,
        output=None,
        policy=None,  # like any child, it is under its parent's policy and budget
        budget=Budget(),
        hooks=tuple(hook for hook in parent.agent.hooks if hook.joins_programs),
        program=_Turns(sandbox, logged).take,
    )
    child = child_run(call, agent, earlier)
    started = child.starting(f"Run {call.tool.name}.", call.call_id)
    try:
        execution = await carry_out(child, replace(started, program=logged))
    finally:
        start_thread(sandbox.close)  # not awaited: a cancelled program may still be computing
    return _report(child.state, execution.error)


def tools_used(agent: AgentConfig, source: str) -> list[_Tool]:
    """The agent's tools that the source names, without those that steer the conversation."""
    names = names_in(source)
    return [
        tool
        for name, tool in agent.tools.items()
        if function_name(name) in names and name != FIND_TOOLS
        if not (tool.terminate or isinstance(tool, ProgramTool) or isinstance(tool.func, Handoff))
    ]


class _Turns:
    """Keeps the sandbox level with the log, and turns its next call into a reply."""

    def __init__(self, sandbox: Sandbox, logged: ProgramCall) -> None:
        self._sandbox, self._logged = sandbox, logged
        self._latest: Call | Finished | None = None
        self._answered = 0

    async def take(self, run: Run) -> None:
        steps = run.state.steps
        if steps and not steps[-1].score:
            await run.record(_score_of(steps[-1]))
        try:
            latest = await in_thread(self._catch_up, steps)
        except ProgramError as error:
            # A model that did not write the source can do nothing with its traceback.
            cause = error.__cause__ if self._logged.program.routine else None
            reason = shorten(describe(cause), _MAX_REASON) if cause else str(error)
            raise Stop(ExecutionStatus.FAILED, await run.screen_aside(reason)) from None
        number = len(steps) + 1
        if isinstance(latest, Finished):
            message = Message("assistant", latest.output)
            reply = ModelReplied(step=number, message=message, answer=latest.output)
        else:
            action = Action(f"{run.state.started.call_id}.{number}", latest.tool, latest.arguments)
            message = Message("assistant", tool_calls=(action.as_tool_call(),))
            reply = ModelReplied(step=number, message=message, actions=(action,))
        await run.record(await screened_reply(run, reply))
        if isinstance(latest, Finished):
            await run.record(_score_of(steps[-1]))

    def _catch_up(self, steps: list[Step]) -> Call | Finished:
        logged = self._logged
        latest = self._latest or self._sandbox.start(
            logged.program.source, logged.function, logged.arguments
        )
        for step in steps[self._answered :]:
            (result,) = step.results.values()
            if not isinstance(latest, Call) or latest.tool != result.tool:
                raise ProgramError("It cannot go on, as its tools have changed since it began.")
            if result.outcome in ("denied", "held", "unknown"):  # no `except` may swallow these
                raise Stop(ExecutionStatus.BLOCKED, f"{result.tool}: {result.observation}")
            latest = self._sandbox.resume(result.observation, result.is_error)
        self._latest, self._answered = latest, len(steps)
        return latest


def _score_of(step: Step) -> StepScored:
    """A program's step is as sure as its call. Its output is data, so no check reads that."""
    confidence = min((call_confidence(step, id) for id in step.checks), default=CLEAN)
    return StepScored(step=step.number, confidence=confidence)


def _report(run: RunState, error: str | None) -> str:
    results = [result for step in run.steps for result in step.results.values()]
    if error is None:
        output = (run.ended and run.ended.output) or "The program ended and gave no result."
        # A program may pass over a failed write, and knows nothing of a person's edit.
        surprises = _listed([line for line, is_as_asked in _writes(run) if not is_as_asked])
        return f"{output}\n\nThese calls did not go as written:{surprises}" if surprises else output
    writes = _listed([line for line, _ in _writes(run)])
    account = f"These calls were already made; repeat none that took effect:{writes}"
    message = f"The program stopped. {error}\n{account if writes else 'It changed nothing.'}"
    outcome = results[-1].outcome if results else None
    if outcome == "unknown" or (outcome in ("denied", "held") and not writes):
        raise CallError(outcome, message)
    raise ToolError(message)


def _writes(run: RunState) -> Iterator[tuple[str, bool]]:
    """A line for each call that may have changed something, and whether it went as written."""
    for step in run.steps:
        delegated = [call for id, call in step.started.items() if run.child(id)]
        for call in step.effects or delegated:
            result = step.results[call.call_id]
            arguments = shorten(as_json(call.arguments), 200)
            is_edited = step.actions[0].arguments != step.reply.actions[0].arguments
            edit = " (as the user changed it)" if is_edited else ""
            line = f"{call.tool} {arguments}{edit}: {shorten(result.observation, 200)}"
            yield line, result.outcome in ("ok", "empty") and not is_edited


def _listed(lines: list[str]) -> str:
    if len(lines) > _MAX_LISTED:
        half = _MAX_LISTED // 2
        lines = [*lines[:half], f"... and {len(lines) - _MAX_LISTED} more ...", *lines[-half:]]
    return "".join(f"\n- {line}" for line in lines)
