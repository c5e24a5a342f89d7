"""The tools by which a model starts a program: `run_code`, and one for each offered routine."""

from typing import Any

from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ToolError
from ai_sdk.core.extras import require
from ai_sdk.core.records import Program
from ai_sdk.programs.running import run_program, tools_used
from ai_sdk.programs.sandbox import LANGUAGE, MAX_CALLS
from ai_sdk.programs.signature import MAX_SOURCE, signature_of
from ai_sdk.runtime.children import Delegation
from ai_sdk.runtime.config import AgentConfig, ProgramTool
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.prompt import update_prompt
from ai_sdk.runtime.run import Hook, Run

_RUN_CODE = f"""\
Run a Python program that calls your other tools. Use it for loops, for calculations and to \
filter large results, up to {MAX_CALLS:,} calls. It returns what the program prints and its last \
expression, and keeps no variables. {LANGUAGE}"""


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
