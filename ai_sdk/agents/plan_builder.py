"""Builds a planner: the same loop, whose one tool carries out a plan with child runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import ValidationError

from ai_sdk.agents.assembly import assemble, hooks_for_plan_steps
from ai_sdk.agents.builder import Builder
from ai_sdk.agents.plans import PlannerHook, plan_schema, plan_tool
from ai_sdk.agents.settings import Settings
from ai_sdk.core.bridge import call
from ai_sdk.core.context import Decision, Policy, PolicyRequest, RunContext
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.execution import PLAN_TOOL, PlanStep
from ai_sdk.runtime.config import AgentConfig, Budget, SystemPrompt
from ai_sdk.runtime.prompt import FIND_TOOLS
from ai_sdk.tools import Tool, ToolRegistry

if TYPE_CHECKING:
    from typing_extensions import TypeForm

T = TypeVar("T")
U = TypeVar("U")

_PLANNING = f"""\
Split the task into steps and call {PLAN_TOOL} with them. A helper carries out each step, and sees \
only the results of the steps in its depends_on. Steps that do not depend on each other run at \
the same time. When the results are in, answer the task from them."""


class PlanExecuteAgentBuilder(Builder[T]):
    """Builds an agent that writes a plan, has a child run carry out each step, and then answers."""

    def __init__(self: PlanExecuteAgentBuilder[str], name: str) -> None:
        super().__init__(name)

    def with_output_type(self, output_type: TypeForm[U]) -> PlanExecuteAgentBuilder[U]:
        """Have the answer validated as this type; what does not fit goes back to the model."""
        return self._with(output_type=output_type)  # type: ignore[return-value]

    def with_plan(self, steps: Iterable[PlanStep | Mapping[str, Any]]) -> Self:
        """Begin every run with this plan instead of asking the model for one."""
        return self._with(plan=tuple(steps))

    def with_plan_approval(self, enabled: bool = True) -> Self:
        """Pause before each plan runs, until `resume` approves or denies it."""
        return self._with(plan_approval=enabled)

    def with_max_replans(self, replans: int) -> Self:
        """How often a plan that failed may be replaced; 2 by default."""
        return self._with(max_replans=replans)

    def _assemble(self, settings: Settings) -> AgentConfig:
        base = assemble(settings, _plan_problems(settings))
        # A worker inherits the planner's policy, budget, guardrails and observers as any child.
        worker = replace(
            base, name=f"{base.name}-step", output=None, policy=None, budget=Budget(),
            hooks=tuple(hooks_for_plan_steps(base.hooks)),
        )  # fmt: skip
        supplied = plan_schema(base.tools)(steps=settings.plan).steps if settings.plan else None
        return replace(
            base,
            system_prompt=_planner_prompt(base),
            tools=ToolRegistry([plan_tool(worker)]),
            tool_filter=None,  # the filter and the search are the workers'
            kept_tools=None,
            policy=_planner_policy(settings),
            hooks=(*base.hooks, PlannerHook(supplied, settings.max_replans)),
        )


def _plan_problems(settings: Settings) -> Iterator[str]:
    if settings.plan_approval and settings.state_store is None:
        yield "Plan approval pauses the run, which needs with_state_store."
    try:
        tools = ToolRegistry(settings.tools)
    except ConfigurationError:
        return  # `assemble` reports it
    if PLAN_TOOL in tools:
        yield f"The tool name {PLAN_TOOL} is the planner's own: rename yours."
    try:
        if settings.plan is not None:
            plan_schema(tools)(steps=settings.plan).check_dependencies(finished=())
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, it['loc']))} {it['msg']}".strip() for it in error.errors())
        yield f"The plan is not valid: {'; '.join(faults).replace('Value error, ', '')}"
    except ValueError as error:
        yield f"The plan is not valid: {error}"


def _planner_prompt(base: AgentConfig) -> str | SystemPrompt:
    own, allows = base.system_prompt, base.tool_filter
    listed = [base.tools[name] for name in base.kept_tools or base.tools]

    def text(instructions: str, tools: Iterable[Tool[..., Any]]) -> str:
        lines = "\n".join(f"- {tool.name}: {tool.description}" for tool in tools)
        helpers = lines and f"The helpers' tools, which you cannot call yourself:\n{lines}"
        return "\n\n".join(filter(None, (instructions, _PLANNING, helpers)))

    async def is_allowed(context: RunContext[Any], tool: Tool[..., Any]) -> bool:
        if allows is None or (base.kept_tools and tool.name == FIND_TOOLS):
            return True
        try:
            return bool(await call(allows, context, tool))
        except Exception:  # a worker, which meets the same filter, warns of it
            return False

    async def text_for(context: RunContext[Any]) -> str:
        instructions = own if isinstance(own, str) else await call(own, context)
        return text(instructions, [tool for tool in listed if await is_allowed(context, tool)])

    return text(own, listed) if isinstance(own, str) and not allows else text_for


def _planner_policy(settings: Settings) -> Policy:
    async def policy(request: PolicyRequest) -> Decision:
        if request.tool == PLAN_TOOL and settings.plan_approval:
            return Decision.ask("Carry out this plan?")
        if request.tool == PLAN_TOOL or settings.policy is None:
            return Decision.allow()
        decision: Decision = await call(settings.policy, request)
        return decision

    return policy
