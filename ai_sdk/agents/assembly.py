"""Turns settings into the config that the loop runs, with its hooks in their order."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ai_sdk.agents.plans import WorkerHook
from ai_sdk.agents.settings import Settings
from ai_sdk.checks import Check, ChecksHook
from ai_sdk.checks.confidence import PROGRESS_CODES
from ai_sdk.checks.rules import BUILT_IN_CHECKS
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.llm import LLMManager, ModelRoute
from ai_sdk.protocols import check_reasoning_prompt
from ai_sdk.reflection import GateHook, Judge, ReflectionEngine, ReviewHook
from ai_sdk.runtime.config import AgentConfig
from ai_sdk.runtime.output import OutputType
from ai_sdk.runtime.prompt import FIND_TOOLS, find_tools
from ai_sdk.runtime.run import Hook
from ai_sdk.safety import Guardrail, GuardrailHook
from ai_sdk.steering import Steering
from ai_sdk.tools import Tool, ToolRegistry

if TYPE_CHECKING:
    from ai_sdk.memory import MemoryManager


def assemble(settings: Settings, other_problems: Iterable[str]) -> AgentConfig:
    """Raises one `ConfigurationError` that names every invalid setting."""
    problems = [*settings.problems(), *other_problems]
    with _noting(problems):
        settings = _with_built_in_tools(settings)
    with _noting(problems):
        tools, kept_tools = _tools(settings)
    with _noting(problems):
        model, judge = _routes(settings)
    with _noting(problems):
        output = None if settings.output_type is str else OutputType[Any](settings.output_type)
    with _noting(problems):
        if isinstance(settings.reasoning_prompt, str):
            check_reasoning_prompt(settings.reasoning_prompt)
    with _noting(problems):
        guardrails = (g if isinstance(g, Guardrail) else Guardrail(g) for g in settings.guardrails)
        settings = replace(settings, guardrails=tuple(guardrails))
    with _noting(problems):
        makers = settings.logger, settings.metrics, settings.tracing
        observers = tuple(make() for make in makers if make)
    if problems:
        listed = problems[0] if len(problems) == 1 else "".join(f"\n- {line}" for line in problems)
        raise ConfigurationError(f"Cannot build the agent {settings.name!r:.80}: {listed}")
    memory = settings.memory_manager
    return AgentConfig(
        id=settings.id or settings.name,
        name=settings.name,
        model=model,
        temperature=settings.temperature,
        model_params=settings.model_params,
        protocol=settings.protocol,
        system_prompt=settings.system_prompt,
        reasoning_prompt=settings.reasoning_prompt,
        tools=tools,
        tool_filter=settings.tool_filter,
        kept_tools=kept_tools,
        output=output,
        max_iterations=settings.max_iterations,
        confidence_threshold=settings.confidence_threshold,
        budget=settings.budget,
        policy=settings.policy,
        context_manager=settings.context_manager,
        hooks=tuple(hooks_for(settings, judge)),
        observers=observers,
        memory_folder=str(memory.folder) if memory is not None and memory.folder else None,
    )


@contextlib.contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except ConfigurationError as error:
        problems.append(error.message)


def _with_built_in_tools(settings: Settings) -> Settings:
    """Add `run_code` and `load_skill`. They are on offer from the start, also with tool search."""
    added: list[Tool[..., Any]] = []
    if settings.code_mode:
        from ai_sdk.programs.running import code_tool

        added.append(code_tool())
    if settings.skills:
        from ai_sdk.toolkits.skills import Skills

        skills = Skills(settings.skills)
        added.append(skills.tool())
        settings = replace(settings, system_prompt=skills.listed_after(settings.system_prompt))
    kept = None if settings.kept_tools is None else (*settings.kept_tools, *added)
    return replace(settings, tools=(*settings.tools, *added), kept_tools=kept)


def _tools(settings: Settings) -> tuple[ToolRegistry, tuple[str, ...] | None]:
    """All tools and, with tool search, the names of those that are offered from the start."""
    tools = ToolRegistry(settings.tools)
    if settings.kept_tools is None:
        return tools, None
    kept = [getattr(item, "__name__", item) for item in settings.kept_tools]
    if unknown := [name for name in kept if not (isinstance(name, str) and name in tools)]:
        raise ConfigurationError(f"keep names what is no tool of this agent: {unknown!r:.200}.")
    if FIND_TOOLS in tools:
        raise ConfigurationError(f"The tool name {FIND_TOOLS} is tool search's own: rename yours.")
    return ToolRegistry((*tools.values(), find_tools())), (*kept, FIND_TOOLS)


def _routes(settings: Settings) -> tuple[ModelRoute, Judge]:
    if settings.model is None:
        raise ConfigurationError(
            'No model is set: call with_model("openai/gpt-6.2-sol") or the like.'
        )
    # A value of the wrong kind is already among the problems; the default stands in for it.
    manager, engine = settings.llm_manager, settings.reflection_engine
    manager = manager if isinstance(manager, LLMManager) else LLMManager()
    engine = engine if isinstance(engine, ReflectionEngine) else ReflectionEngine()
    model = manager.route(settings.model, settings.provider, params=settings.model_params)
    judge = model if engine.model is None else manager.route(engine.model, beside=model)
    if settings.budget.cost is not None:
        for route in (model, judge):
            if problem := route.missing_prices():
                raise ConfigurationError(problem)
    return model, Judge(judge, engine.criteria)


def hooks_for(settings: Settings, judge: Judge) -> Iterator[Hook]:
    steering, interval = Steering(settings.steering), settings.reflection_interval
    if settings.guardrails:
        yield GuardrailHook.of(settings.guardrails)
    built_in: tuple[Check, ...] = (*BUILT_IN_CHECKS, *steering.checks)
    if settings.disabled_checks:
        _require_known_codes(settings, built_in)
    if settings.memory_manager is not None:  # loaded only now, as it is a tenth of the start
        from ai_sdk.memory import memory_hooks
        from ai_sdk.programs.running import OfferRoutines
        from ai_sdk.routines import routine_departure

        yield from memory_hooks(settings.memory_manager)
        yield OfferRoutines()
        built_in += (routine_departure,)
    checks = ChecksHook(built_in, settings.checks, frozenset(settings.disabled_checks))
    yield checks
    if interval != 0:
        memory = settings.memory_manager
        yield ReviewHook(
            judge=judge,
            interval=interval,
            has_triggers=settings.reflection_triggers,
            direction=steering.direction,
            checks=checks,
            call_review=False if _judges_own_script(settings) else settings.call_review,
            notes=None if memory is None else partial(_notes_for_the_judge, memory),
        )
    yield GateHook(stop_after=settings.stop_after, direction=steering.direction)


async def _notes_for_the_judge(
    memory: "MemoryManager", tools: Sequence[str], scope: str | None
) -> list[str]:
    """Return the notes that hold for every user, and what reviewers said of runs with `tools`."""
    shared = [note.text for note in await memory._shared_notes()]
    given = [it.feedback for it in await memory._review_notes(tools, scope) if it.feedback]
    return shared + [
        f"A reviewer said of a {'right' if it.success else 'wrong'} run: {it.note}" for it in given
    ]


def _judges_own_script(settings: Settings) -> bool:
    """A script that was written for the agent has no turns for reviews of undoubted calls."""
    judge = getattr(settings.reflection_engine, "model", None)
    is_own = judge is None or judge is settings.model
    return is_own and getattr(settings.model, "is_scripted", False)


def hooks_for_plan_steps(planner_hooks: Iterable[Hook]) -> Iterator[Hook]:
    """A step inherits the application's checks for its calls; its answer is not the planner's."""
    for hook in planner_hooks:
        if isinstance(hook, ChecksHook):
            yield replace(hook, own=())
        elif isinstance(hook, ReviewHook) or hook.joins_plan_steps:
            yield hook
        elif isinstance(hook, GateHook):
            yield from (hook, WorkerHook(hook.direction))


def _require_known_codes(settings: Settings, built_in: Iterable[Check]) -> None:
    """An application's own checks may give any code, so with those every code is accepted."""
    from ai_sdk.routines import routine_departure

    known = [*(check.__name__ for check in (*built_in, routine_departure)), *PROGRESS_CODES]
    unknown = [code for code in settings.disabled_checks if code not in known]
    if unknown and not settings.checks:
        raise ConfigurationError(
            f"No check has the code {unknown[0]!r:.80}. The codes are: {', '.join(known)}."
        )
